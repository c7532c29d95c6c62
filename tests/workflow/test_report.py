import json
import os
import re
import shutil
import sys
import zipfile
from importlib.resources import files
from pathlib import Path

import pytest


def test_the_page_is_self_contained_and_its_links_resolve(built):
    page = (built.results / "report.html").read_text()
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)', page))
    assert page.count("<figure>") >= 8
    links = set(re.findall(r'href="(?!data:)([^"]*)"', page))
    anchors = {f"#{name}" for name in re.findall(r' id="([^"]*)"', page)}
    assert all((built.results / link).is_file() for link in links - anchors)
    assert {"generate", "noise", "claims"} <= set(re.findall(r">(\w+)</text>", page))


def test_the_crate_has_an_action_for_each_job(built):
    crate = json.loads((built.results / "ro-crate-metadata.json").read_bytes())
    entities = {entity["@id"]: entity for entity in crate["@graph"]}
    jobs = {record["job"] for record in built.records().values()} - {"crate"}
    assert {name[5:] for name in entities if name.startswith("#job/")} == jobs
    noise = entities["#job/noise/generated"]
    used = [entities[link["@id"]] for link in noise["object"]]
    assert {(item["name"], item.get("value")) for item in used} >= {
        ("collections/generated.nc", None),
        ("seed", "20250909"),
    }
    assert noise["result"] == [{"@id": "experiments/generated/noise.nc"}]


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (chromium and (driver := shutil.which("chromedriver"))):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync" + " no-sandbox" * (os.geteuid() == 0)
    for flag in flags.split():
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.mark.slow
@pytest.mark.parametrize("width", [1366, 375])
def test_the_page_in_a_browser(built, browser, tmp_path, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get(f"file://{shutil.copy(built.results / 'report.html', tmp_path)}")
    assert browser.execute_script("return [...document.images].every(i => i.naturalWidth > 0)")
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert len(browser.find_elements("css selector", "#claims tbody tr")) == 116

    browser.find_element("partial link text", "figure4_noise.png").click()
    browser.find_element("css selector", "dl:target a").click()
    assert "seed = 20250909" in browser.find_element("css selector", "dl:target").text
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.get_log("browser") == []


@pytest.mark.slow
@pytest.mark.parametrize("width", [1366, 375])
def test_a_studys_page_in_a_browser(built, browser, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get((built.results / "report.html").as_uri())
    browser.find_element("link text", "The whole report on patches").click()
    assert browser.execute_script("return [...document.images].filter(i => i.width).length") == 5
    gate = browser.find_element("css selector", ".descriptor")
    gate.find_element("tag name", "summary").click()
    assert "row/column permutation invariant 0 of 3" in " ".join(gate.text.split())
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.get_log("browser") == []


@pytest.mark.slow
def test_snakemakes_own_report_has_the_captions(checkout):
    checkout.snakemake("--report", "snakemake.zip")
    with zipfile.ZipFile(checkout.root / "snakemake.zip") as archive:
        page = archive.read("snakemake/report.html").decode()
    assert "Figure 4. Additive noise" in page
    assert "a guarantee, not a fit" in page


@pytest.mark.slow
def test_the_crate_passes_the_workflow_run_profile(checkout):
    # The validator would fetch the JSON-LD context, so the test inlines this package's copy of it.
    context = json.loads(
        (files(pytest.importorskip("rocrate")) / "data/ro-crate.jsonld").read_bytes()
    )
    metadata = checkout.results / "ro-crate-metadata.json"
    crate = json.loads(metadata.read_bytes())
    assert crate["@context"][0] == context["@id"]
    crate["@context"].insert(1, context["@context"])
    del crate["@context"][0]

    def issues():
        metadata.write_text(json.dumps(crate))
        validator = [Path(sys.executable).with_name("rocrate-validator"), "validate", "results"]
        options = "--offline --cache-path cache -p workflow-run-crate -f json -o found.json"
        checkout.run([*validator, *options.split()], check=False)
        found = json.loads((checkout.root / "found.json").read_bytes())
        return [issue["message"] for issue in found["issues"]]

    assert issues() == []
    del next(entity for entity in crate["@graph"] if entity["@id"] == "#job/claims")["instrument"]
    assert issues() != []

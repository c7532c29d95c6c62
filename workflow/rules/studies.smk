# Studies: descriptors audited on the bundled maps, or on a user's images, arrays or network.

from specgate.pipeline.studies import BUILT_IN_PANEL, plan_studies

STUDIES = plan_studies(settings)
STUDY_FIGURES = {
    name: caption_of(f"specgate.report.study.figures.{name}")
    for name in ("matrix", "curves", "collisions", "agreement", "layers")
}
COLLECTION = "specgate.pipeline.drivers.collections:collection"


wildcard_constraints:
    study="[^/]+",
    maps="maps|sample|relit",
    panel="[^/]+",


def in_study(name, study="{study}"):
    return result(f"studies/{study}/{name}")


def stored(maps, study="{study}"):
    """The pixels and the index of a study's maps."""
    return [in_study(f"data/{maps}.{suffix}", study) for suffix in ("npz", "nc")]


def any_study(*, network):
    return "|".join(n for n, plan in STUDIES.items() if bool(plan.study.model) == network) or "/"


def study_experiment(name, driver, maps, threads):
    """Measure each panel of descriptors. Returns the patterns of the dataset and its shards."""

    def measuring(w):
        return STUDIES[w.study].measuring(w.panel)

    return in_shards(
        f"study_{name}",
        in_study(f"data/{maps}.{name}/{{panel}}.nc"),
        f"studies/{{study}}/{maps}.{name}/{{panel}}",
        lambda w: "specgate.descriptors."
        + ("builtin:BuiltIn" if w.panel == BUILT_IN_PANEL else "custom:load"),
        options=lambda w: measuring(w).options,
        # A user's descriptor need not be thread-safe.
        cores=lambda w: threads if w.panel == BUILT_IN_PANEL else 1,
        megabytes=4000,
        minutes=240,
        driver=f"specgate.pipeline.drivers.audit:{driver}",
        reads={"maps": stored(maps)},
        settings=lambda w: measuring(w).settings,
        files=lambda w: measuring(w).files,
    )


def measured(study):
    """The datasets that a study's findings come from, each followed by its shards."""
    kinds = {"values": (VALUES, "maps"), "responses": (RESPONSES, "sample")}
    if STUDIES[study].study.model:
        kinds["relit_values"] = VALUES, "relit"
    return {
        kind: [
            expand(patterns, study=study, maps=maps, panel=panel) for panel in STUDIES[study].panels
        ]
        for kind, (patterns, maps) in kinds.items()
    }


def evidence(study):
    collections = ["maps", "sample", *(["relit"] if STUDIES[study].study.model else [])]
    return {name: stored(name, study) for name in collections} | {
        kind: [files[0] for files in panels] for kind, panels in measured(study).items()
    }


def study_outputs(study):
    """All but the page."""
    shards = [f for panels in measured(study).values() for files in panels for f in files[1:]]
    made = expand([*rules.study_findings.output, *rules.study_figures.output], study=study)
    return [*(path for paths in evidence(study).values() for path in paths), *shards, *made]


rule study_maps:
    """Decode the images and read the arrays, once for all descriptors."""
    input:
        step(
            lambda w: "specgate.sources."
            + (
                "adopted:from_collection"
                if STUDIES[w.study].study.collection
                else "study:from_files"
            ),
            driver=COLLECTION,
            reads=lambda w: (name := STUDIES[w.study].study.collection)
            and {"collection": result(f"collections/{name}.nc")},
            settings=lambda w: STUDIES[w.study].collecting.settings,
            files=lambda w: STUDIES[w.study].collecting.files,
        ),
    output:
        maps=stored("maps"),
    log:
        log_file("studies/{study}/maps"),
    wildcard_constraints:
        study=any_study(network=False),
    threads: 1
    resources:
        mem_mb=4000,
        runtime=120,
    shell:
        RUN


rule study_network:
    """Run the network on the images, and on some of them with another gain and offset."""
    input:
        step(
            "specgate.sources.networks.features:from_network",
            driver=COLLECTION,
            settings=lambda w: STUDIES[w.study].collecting.settings,
            files=lambda w: STUDIES[w.study].collecting.files,
        ),
    output:
        maps=stored("maps"),
        relit=stored("relit"),
    log:
        log_file("studies/{study}/network"),
    wildcard_constraints:
        study=any_study(network=True),
    threads: 1
    resources:
        mem_mb=4000,
        runtime=240,
    shell:
        RUN


rule study_sample:
    """Choose the maps and crops to transform."""
    input:
        step(
            "specgate.sources.sample:draw",
            driver=COLLECTION,
            reads={"maps": stored("maps")},
            settings=lambda w: STUDIES[w.study].sampling,
        ),
    output:
        sample=stored("sample"),
    log:
        log_file("studies/{study}/sample"),
    threads: 1
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        RUN


VALUES = study_experiment("values", "measure", "{maps}", threads=1)
RESPONSES = study_experiment("responses", "transform", "sample", threads=2)


rule study_findings:
    """Reach the verdicts, find the collisions, and write the tables."""
    input:
        step(
            "specgate.experiments.audit.findings:summarize",
            driver="specgate.pipeline.drivers.findings:with_tables",
            reads=lambda w: evidence(w.study),
        ),
    output:
        findings=in_study("findings.nc"),
        table=in_study("maps.csv"),
        blind_spots=in_study("blind_spots.csv"),
        summary=in_study("summary.txt"),
    log:
        log_file("studies/{study}/findings"),
    threads: 1
    resources:
        mem_mb=4000,
        runtime=60,
    shell:
        RUN


rule study_figures:
    """Draw all of a study's figures."""
    input:
        step(
            "specgate.report.study.figures:drawings",
            driver="specgate.pipeline.drivers.figures:figures",
            reads={"findings": in_study("findings.nc")},
            options={"dpi": settings.figures.dpi},
        ),
    output:
        **{
            name: [in_study(f"figures/{name}.{suffix}") for suffix in settings.figures.formats]
            for name in STUDY_FIGURES
        },
    log:
        log_file("studies/{study}/figures"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    shell:
        RUN


rule study_report:
    """Write one self-contained page on a study."""
    input:
        step(
            "specgate.report.study.page:write_page",
            driver=WITH_RECORDS,
            reads=lambda w: {"outputs": study_outputs(w.study)},
            settings=lambda w: {
                "study": w.study,
                "skipped": STUDIES[w.study].listing.skipped,
                "figures": {
                    name: {
                        "output": f"studies/{w.study}/figures/{name}.png",
                        "title": title,
                        "caption": caption,
                    }
                    for name, (title, caption) in STUDY_FIGURES.items()
                },
            },
            files=page_templates("study.html"),
        ),
    output:
        page=in_study("report.html"),
    log:
        log_file("studies/{study}/report"),
    threads: 1
    resources:
        mem_mb=1000,
        runtime=5,
    shell:
        RUN


AUDITS = section(
    "What descriptors cannot see",
    "The paper asks of one descriptor what it ignores. A study asks that of many, such as those of "
    "channel attention and pruning; specgate audit runs one on your own images, arrays or network.",
)
for name in STUDIES:
    AUDITS.add([*study_outputs(name), in_study("report.html", name)])
    title, caption = STUDY_FIGURES["matrix"]
    AUDITS.show(in_study("figures/matrix.png", name), f"{title} of the study {name}", caption)
    AUDITS.show(in_study("report.html", name), f"The whole report on {name}")

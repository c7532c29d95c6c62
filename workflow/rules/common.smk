# The settings, and the words that the other rule files are written in.

import os
import sys
from pathlib import Path

HOME = Path(workflow.basedir)

# In a checkout the workflow runs the code beside it, wherever the folder has been moved or copied.
if (HOME / "src" / "specgate").is_dir():
    sys.path.insert(0, str(HOME / "src"))
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(HOME / "src"), os.environ.get("PYTHONPATH")])
    )

from specgate.pipeline import warm
from specgate.pipeline.configuration import departures_from_the_paper, load_settings
from specgate.pipeline.planner import Planner
from specgate.pipeline.sections import Section, caption_of, page_templates
from specgate.report.verdicts import judge

settings = load_settings(workflow)
planner = Planner(workflow, settings.results_dir)
step, result = planner.step, planner.path

PYTHON, RESULTS = sys.executable, settings.results_dir
RUN = "{PYTHON:q} -P -m specgate.pipeline.runner {RESULTS:q} {input[0]:q} {log:q} {threads}"

DATASET = "specgate.pipeline.drivers.datasets:dataset"
EXPERIMENT = "specgate.pipeline.drivers.datasets:experiment"
FIGURE = "specgate.pipeline.drivers.figures:figure"
WITH_RECORDS = "specgate.pipeline.drivers.records:with_records"

# The parts of the default target, in the order of the report.
SECTIONS = []


wildcard_constraints:
    collection="[a-z]+",
    shard=r"\d+",


def section(title, introduction):
    SECTIONS.append(Section(title, introduction, planner.results.root))
    return SECTIONS[-1]


def log_file(name):
    return result(f"logs/{name}.log")


def table_files(name):
    return [result(f"tables/{name}.{suffix}") for suffix in ("csv", "md", "tex")]


def warm_up_for_local_jobs():
    if workflow.local_exec and len(workflow.dag) > 3:  # fewer would not repay it
        workflow.globals["WARM_PROCESS"] = warm.start()  # which lives while it is referred to


def judge_the_ledger():
    """Judging is kept apart from building, since Snakemake deletes a failed job's outputs."""
    targets = {job.rule.name for job in workflow.dag.targetjobs}
    if targets & {"all", "paper"}:
        # `specgate run` works inside the results folder, where the user's shell is not.
        folder = Path.cwd() if RESULTS == "." else Path(RESULTS)
        see_also = folder / ("report.html" if "all" in targets else "figures")
        if planner.is_behind("report.html"):
            print(f"{folder / 'report.html'} shows an earlier run; the default target renews it.")
        if status := judge(folder / "claims.csv", see_also):
            sys.exit(status)

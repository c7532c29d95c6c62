"""What Snakemake's `--filegraph` and `--report` show of a step: its files, function and settings.

Left alone, they would show the planner's input function and the runner's command for every rule.
"""

import json
import os
from collections.abc import Iterator
from itertools import groupby

from specgate.pipeline.snakemake_internals import RuleJob
from specgate.pipeline.steps import Steps
from specgate.provenance.spec import flatten

MAX_FILES = 12  # a study may have thousands
MAX_JOBS = 6


def display_rules(steps: Steps) -> None:
    jobs = sorted(filter(steps.of, steps.engine.jobs()), key=lambda job: (job.rule_name, job.name))
    by_rule = [list(same) for _, same in groupby(jobs, key=lambda job: job.rule_name)]
    shown = [(same[0], _inputs(steps, same), "\n".join(_code(steps, same))) for same in by_rule]
    for job, inputs, code in shown:
        job.display(inputs, code)
    steps.engine.show_configfile(steps.engine.home / "config" / "config.yaml")


def _inputs(steps: Steps, jobs: list[RuleJob]) -> list[str]:
    made = [str(path) for job in jobs for path in flatten(steps.given(job, "reads"))]
    made += [path for job in jobs for path in steps.leaves(steps.describes(job))]
    outside = sorted({os.path.relpath(p) for job in jobs for p in steps.locations(job).values()})
    if len(outside) > MAX_FILES:
        folder = os.path.commonpath(outside) or "."
        outside = [*outside[:3], f"{folder}/… ({len(outside) - 3:,} more files)"]
    # A name that is not UTF-8 cannot be printed as it is.
    return [name.encode(errors="backslashreplace").decode() for name in sorted({*made, *outside})]


def _code(steps: Steps, jobs: list[RuleJob]) -> Iterator[str]:
    """Snakemake colours this as a shell script, which has Python's comments and strings."""
    for job in jobs[:MAX_JOBS]:
        spec = steps.quick_spec(job)
        if job.wildcards:
            yield "# " + ", ".join(f"{key} = {value}" for key, value in job.wildcards.items())
        yield f"{spec.step}("
        for key, value in (spec.options | spec.settings).items():
            yield f"    {key}={json.dumps(value)},"
        yield f")  # called by {spec.driver}" if spec.driver else ")"
    if jobs[MAX_JOBS:]:
        yield f"# and {len(jobs) - MAX_JOBS} more jobs; specgate trace FILE shows any of them"

"""Today's spec of each job that has left something in a results folder, for `specgate verify`."""

from functools import cache

from specgate.errors import UserError
from specgate.pipeline.snakemake_internals import RuleJob
from specgate.pipeline.steps import Steps
from specgate.provenance.spec import Spec


def todays_specs(steps: Steps) -> list[Spec]:
    """Those of the default target, and of any other recorded output that can still be made."""
    specs = []
    recorded = steps.results.recorded_outputs()

    @cache
    def can_run(job: RuleJob) -> bool:
        try:
            inputs = [*steps.reads(job), *steps.describes(job)]
            lacking = [path for path in inputs if not can_be_had(path)]
            if not lacking:
                specs.append(steps.spec(job))
        except (KeyError, IndexError):  # its wildcards name what the config no longer has
            return False
        return not lacking

    def can_be_had(path: str) -> bool:
        if job := steps.engine.producer(path):
            return can_run(job)
        try:
            return bool(steps.results.record(steps.name(path)).get("ordinary"))
        except UserError:  # so it is a file of the user's
            return True

    for path in [*steps.engine.default_inputs(), *map(steps.path, recorded)]:
        can_be_had(path)
    return specs

"""Snakemake's side of a job: decide from its records whether it is stale, and hand it a spec.

Snakemake reruns a job whose input is newer than its output. So a stale job gets a freshly written
spec as an input, and a current job gets nothing newer than its outputs.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
from snakemake.io import ancient, apply_wildcards

from specgate.errors import UserError
from specgate.pipeline.invocation import SURVEY_VARIABLE, Invocation
from specgate.provenance.files import HashCache, write_json
from specgate.provenance.fingerprint import fingerprint, locate
from specgate.provenance.records import Record, Results
from specgate.provenance.spec import Named, Spec, flatten
from specgate.provenance.status import Fault, check_bytes, why_stale
from specgate.provenance.verify import replaced_input


class Planner:
    def __init__(self, workflow: Any, results_dir: str) -> None:
        self.workflow = workflow
        self.results = Results(Path(results_dir))
        self.hash_of = HashCache(self.results.hash_cache)
        self._checked: Callable[[str], Record | Fault] = cache(
            lambda output: check_bytes(self.results, output, self.hash_of)
        )

    def path(self, name: str) -> str:
        """Where Snakemake finds something that is named within the results folder."""
        return (self.results.root / name).as_posix()

    def remember_run(self) -> None:
        """Note the config in use, for `specgate verify`, and the hashes taken, for the jobs."""
        self.hash_of.save()
        try:
            Invocation.of(self.workflow, self.results).save(self.results)
        except OSError as error:
            sys.exit(f"specgate: cannot write to {self.results.root}: {error.strerror}")

    def is_behind(self, output: str) -> bool:
        """Whether `output` exists, and one of its inputs has been remade since."""
        with suppress(UserError):
            return bool(replaced_input(self.results.record(output), self.results))
        return False

    def step(
        self,
        function: Any,
        *,
        driver: str | None = None,
        reads: Any = None,
        settings: Any = None,
        files: Any = None,
        options: Any = None,
    ) -> Callable[[Any], list[str]]:
        """A rule's whole `input:`: its spec first, and then what it reads.

        All but `driver` may also be functions of the wildcards.

        function  "module:function". Without a driver it is called with the rule's named inputs and
                  outputs as paths, its settings, and `files` if it has any.
        driver    "module:function" that calls it instead, and writes what it returns.
        reads     {argument: path or paths} of other rules' outputs; wildcards are filled in.
        settings  The slice of the config that it needs, as a model or a dict.
        files     {label: path} of files outside the results. They count by label and content.
        options   Keyword arguments for the driver.
        """
        planned: dict[tuple[Any, ...], list[str]] = {}

        def inputs(wildcards: Any) -> list[str]:
            def given(value: Any) -> Any:
                return (value(wildcards) if callable(value) else value) or {}

            if (key := tuple(wildcards)) not in planned:
                rule = next(rule for rule in self.workflow.rules if inputs in rule.input)
                try:
                    step = given(function)
                    locations = {label: Path(path) for label, path in given(files).items()}
                    modules = [name.partition(":")[0] for name in (step, driver) if name]
                    if absent := [module for module in modules if not locate(module)]:
                        raise UserError(f"rule {rule.name} needs {absent[0]}, which does not exist")
                    spec = Spec(
                        rule.name,
                        "/".join([rule.name, *key]),
                        step,
                        driver,
                        _as_json(given(options)),
                        _as_json(given(settings)),
                        self._named(given(reads), wildcards),
                        self._named(dict(rule.output.items()), wildcards),
                        {label: self.hash_of(path) for label, path in locations.items()},
                        *fingerprint(modules),
                    )
                    planned[key] = self._plan(
                        spec, locations, rule.log[0].apply_wildcards(wildcards)
                    )
                except (UserError, OSError) as error:
                    sys.exit(f"specgate: {error}")
            return planned[key]

        return inputs

    def _named(self, paths: Mapping[str, Any], wildcards: Any) -> Named:
        def name(pattern: str) -> str:
            path = Path(apply_wildcards(str(pattern), wildcards))
            return path.relative_to(self.results.root).as_posix()

        return {
            key: name(item) if isinstance(item, str) else [name(path) for path in item]
            for key, item in paths.items()
        }

    def _plan(self, spec: Spec, locations: dict[str, Path], log: str) -> list[str]:
        inputs = [self.path(name) for name in flatten(spec.inputs)]
        if survey := os.environ.get(SURVEY_VARIABLE):
            with Path(survey).open("a", encoding="utf-8") as file:
                print(json.dumps(spec.as_json()), file=file)
            return [ancient(survey), *inputs]
        spec_file = self.results.scratch / "specs" / spec.job / f"{spec.sha256[:16]}.json"
        order = {"spec": spec.as_json(), "locations": {k: str(v) for k, v in locations.items()}}
        found = [self._checked(output) for output in flatten(spec.outputs)]
        outputs = [self.results.root / output for output in flatten(spec.outputs)]
        if all(not isinstance(r, Fault) and not why_stale(r, spec, self._checked) for r in found):
            if _read_json(spec_file).get("locations") != order["locations"]:
                self._issue(spec_file, order)  # for a forced run
            oldest = min(output.stat().st_mtime_ns for output in outputs)
            for name in flatten(spec.inputs):
                self._backdate(name, oldest)
            return [ancient(spec_file.as_posix()), *inputs]
        self._refuse_foreign_files(found, Path(log))
        for output in outputs:
            _no_later_than(output, time.time_ns() - 10**9, only_from_the_future=True)
        self._issue(spec_file, order)
        return [spec_file.as_posix(), *inputs]

    def _issue(self, spec_file: Path, order: dict[str, Any]) -> None:
        try:
            # Snakemake overlooks a newer input that has the checksum it remembers.
            write_json(spec_file, order | {"issued": time.time_ns()})
        except OSError as error:
            raise UserError(f"cannot write to {self.results.root}: {error.strerror}") from None

    def _backdate(self, output: str, limit: int) -> None:
        """Undo a copy or a touch that made an unchanged input look newer than what it made."""
        record = self._checked(output)
        if not isinstance(record, Fault) and _no_later_than(self.results.root / output, limit):
            for name in record["inputs"]:
                self._backdate(name, limit)

    def _refuse_foreign_files(self, found: list[Record | Fault], log: Path) -> None:
        for fault in found:
            if isinstance(fault, Fault) and fault.kind == "unrecorded":
                # A job that was killed before its record still named the file in its log.
                logged = log.exists() and f"writes {fault.output}\n".encode() in log.read_bytes()
                if not (logged or self.results.record_path(fault.output).exists()):
                    raise UserError(
                        f"{self.path(fault.output)} was not made by specgate and will not be "
                        "overwritten; move it, or choose another folder"
                    )


def _no_later_than(path: Path, limit: int, *, only_from_the_future: bool = False) -> bool:
    """Move the file's mtime back to `limit`, and say whether that was needed."""
    with suppress(OSError):
        if path.stat().st_mtime_ns > (time.time_ns() if only_from_the_future else limit):
            os.utime(path, ns=(limit, limit))
            return True
    return False


def _as_json(value: Any) -> dict[str, Any]:
    return json.loads(json.dumps(to_jsonable_python(value), sort_keys=True))


def _read_json(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    return {}

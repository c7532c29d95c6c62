"""The results folder: its outputs, and the record that says how each was made."""

import json
from pathlib import Path
from typing import Any, TypedDict

from specgate.errors import UserError
from specgate.provenance.files import write_json

RECORD_VERSION = 1


class Origin(TypedDict):
    """An input as a job found it."""

    sha256: str
    spec: str


class Record(TypedDict):
    """docs/provenance.md describes each field."""

    version: int
    output: str
    sha256: str
    size: int
    rule: str
    job: str
    step: str
    spec: str
    settings: dict[str, Any]
    seeds: dict[str, int]
    inputs: dict[str, Origin]
    files: dict[str, str]
    code: dict[str, str]
    libraries: dict[str, str]
    specgate: str
    commit: str | None
    dirty: bool | None
    started: str
    seconds: float
    peak_memory_mb: int


class Results:
    """A results folder. Outputs are named by their POSIX path within it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.record_folder = root / "records"
        self.invocation = self.record_folder / ".invocation.json"
        self.scratch = root / ".specgate"
        self.hash_cache = self.scratch / "hashes.json"

    @classmethod
    def holding(cls, path: Path) -> tuple["Results", str]:
        """The results folder that has a record of `path`, and the output's name in it."""
        path = path.resolve()
        for root in path.parents:
            results, output = cls(root), path.relative_to(root).as_posix()
            if results.record_path(output).is_file():
                return results, output
        raise UserError(f"{path} has no record: it is no output in a specgate results folder")

    def record_path(self, output: str) -> Path:
        return self.record_folder / f"{output}.json"

    def recorded_outputs(self) -> list[str]:
        return sorted(
            path.relative_to(self.record_folder).as_posix().removesuffix(".json")
            for path in self.record_folder.rglob("*.json")
            if not path.name.startswith(".")
        )

    def record(self, output: str) -> Record:
        """The record of `output`, or a `UserError` that says why there is none."""
        try:
            record = json.loads(self.record_path(output).read_bytes())
            if record["version"] > RECORD_VERSION:
                raise UserError(f"the record of {output} was written by a newer specgate")
            if Record.__required_keys__ <= record.keys():
                return record
        except (FileNotFoundError, NotADirectoryError):
            raise UserError(f"{output} has no record") from None
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
            pass
        raise UserError(f"the record of {output} is damaged")

    def write_record(self, record: Record) -> None:
        write_json(self.record_path(record["output"]), record)


def seeds_in(settings: Any, prefix: str = "") -> dict[str, int]:
    """Every seed and seed stride among nested settings, by dotted key."""
    seeds = {}
    for key, value in settings.items() if isinstance(settings, dict) else ():
        if "seed" in key.split("_") and isinstance(value, int):
            seeds[prefix + key] = value
        seeds.update(seeds_in(value, f"{prefix}{key}."))
    return seeds

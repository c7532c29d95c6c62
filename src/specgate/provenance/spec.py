"""A job's spec: everything that decides its outputs' bytes, apart from its inputs' bytes."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

# Arguments of a step: one output's name, or a list of them.
Named: TypeAlias = Mapping[str, str | list[str]]


@dataclass(frozen=True)
class Spec:
    """Paths are relative to the results folder, so a spec stays the same when that is moved."""

    rule: str
    job: str
    step: str  # module:function
    driver: str | None  # module:function that calls the step and writes what it returns
    options: dict[str, Any]  # for the driver
    settings: dict[str, Any]  # for the step
    inputs: Named
    outputs: Named
    files: dict[str, str]  # label → hash, of the files that it reads from outside the results
    code: dict[str, str]  # module → hash
    libraries: dict[str, str]  # name → version
    # The inputs that no step makes: name → the ordinary rule that does, or "" if none does.
    ordinary: dict[str, str] = field(default_factory=dict)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(json.dumps(self.as_json(), sort_keys=True).encode()).hexdigest()

    def with_all_hashes(self, paths: Mapping[str, Path], hash_of: Callable[[Path], str]) -> "Spec":
        """A large file's hash may be left empty until its step has accepted the file."""
        if all(self.files.values()):
            return self
        return replace(
            self, files={k: known or hash_of(paths[k]) for k, known in self.files.items()}
        )

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def flatten(named: Named) -> list[str]:
    return [path for item in named.values() for path in ([item] if isinstance(item, str) else item)]

"""What the runner hands to a driver."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from specgate.provenance.files import HashCache
from specgate.provenance.records import Origin, Results
from specgate.provenance.spec import Spec


@dataclass(frozen=True)
class Job:
    spec: Spec
    results: Results
    inputs: dict[str, Any]  # name → a path or a list of paths, checked against their records
    outputs: dict[str, Any]  # likewise, in a scratch folder until the step has finished
    files: dict[str, Path]  # label → an outside file, checked against its hash in the spec
    threads: int
    origins: dict[str, Origin] = field(default_factory=dict)  # of its inputs, by their names
    hash_of: HashCache = field(default_factory=HashCache)

    @property
    def file_hashes(self) -> dict[str, str]:
        """Large files are hashed only now, so ask after the step has checked their sizes."""
        return self.spec.with_all_hashes(self.files, self.hash_of).files

    @property
    def arguments(self) -> dict[str, Any]:
        """The step's settings, with `files` if it has any."""
        return self.spec.settings | ({"files": self.files} if self.files else {})

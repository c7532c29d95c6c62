"""What the runner hands to a driver."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from specgate.provenance.records import Results
from specgate.provenance.spec import Spec


@dataclass(frozen=True)
class Job:
    spec: Spec
    results: Results
    inputs: dict[str, Any]  # name → a path or a list of paths, checked against their records
    outputs: dict[str, Any]  # likewise, in a scratch folder until the step has finished
    files: dict[str, Path]  # label → an outside file, checked against its hash in the spec
    threads: int

    @property
    def arguments(self) -> dict[str, Any]:
        """The step's settings, with `files` if it has any."""
        return self.spec.settings | ({"files": self.files} if self.files else {})

"""A results folder that the `specgate` command runs the workflow in, with its own config."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from specgate.errors import UserError
from specgate.pipeline.configuration import layered_settings, read_yaml
from specgate.pipeline.invocation import SNAKEMAKE, failure_in, packaged_snakefile

HEADER = "# Written by specgate. Its keys override the default config; values you edit are kept.\n"


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config_file = folder / "config.yaml"
        self._saved: dict[str, Any] | None = None
        if folder.exists() and not folder.is_dir():
            raise UserError(f"{folder} is a file, not a folder")
        if self.config_file.exists():
            if b"Written by specgate" not in self.config_file.read_bytes()[:100]:
                raise UserError(
                    f"{self.config_file} was not made by specgate and will not be overwritten; "
                    "choose another folder"
                )
            self._saved = read_yaml(self.config_file)
        here = Path.cwd()
        inside = folder.resolve().is_relative_to(here)  # then the two can move together
        base = os.path.relpath(here, folder.resolve()) if inside else str(here)
        self.config: dict[str, Any] = {"version": 1, "results_dir": ".", "base_dir": base}
        self.config |= self._saved or {}

    def config_path(self, path: str | Path) -> str:
        """A path that the user typed, as the config must spell it."""
        if Path(path).is_absolute():
            return str(path)
        return os.path.relpath(path, (self.folder / self.config["base_dir"]).resolve())

    def define(self, kind: str, name: str, entry: dict[str, Any]) -> None:
        """Add or replace one of the config's `studies` or `comparisons`."""
        self.config[kind] = {**(self.config.get(kind) or {}), name: entry}

    def run(self, arguments: Sequence[str], configfiles: Sequence[Path] = ()) -> int:
        """Run Snakemake as it is, and return its exit status."""
        return subprocess.call([*self._prepare(configfiles), *arguments])

    def build(self, targets: Sequence[str], cores: int | None = None) -> None:
        """Make these outputs, showing progress in brief. A failure is a one-line `UserError`."""
        before = self.config_file.read_bytes() if self.config_file.exists() else None
        command = [*self._prepare(), "--cores", str(cores or "all"), "--", *targets]
        lines, rule = [], ""
        # Jobs draw progress bars on their standard output, which must not mix with our own.
        with subprocess.Popen(
            command, stdout=sys.__stderr__, stderr=subprocess.PIPE, text=True, errors="replace"
        ) as snakemake:
            for line in snakemake.stderr or ():
                lines.append(line)
                if finished := re.match(r"Finished jobid: \d+ \(Rule: (\w+)\)", line):
                    rule = finished[1]
                elif count := re.match(r"\d+ of \d+ steps", line):
                    print(f"{count[0]} done ({rule})", file=sys.stderr)
        if snakemake.returncode:
            # An entry that cannot be built would stop every later `run` and `verify` here.
            if before is None:
                self.config_file.unlink()
            else:
                self.config_file.write_bytes(before)
            raise UserError(self._explain("".join(lines)))

    def _prepare(self, configfiles: Sequence[Path] = ()) -> list[str]:
        snakefile = packaged_snakefile()
        layered_settings(snakefile.parent, [self.config, *map(read_yaml, configfiles)])
        if self.config != self._saved:
            self.folder.mkdir(parents=True, exist_ok=True)
            text = yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True)
            self.config_file.write_text(HEADER + text, encoding="utf-8")
        return [
            *SNAKEMAKE,
            *("--cores", "all"),
            *("--configfile", *(str(path.resolve()) for path in [self.config_file, *configfiles])),
            *("--workflow-profile", str(snakefile.parent / "profiles" / "default")),
            *("--snakefile", str(snakefile)),
            *("--directory", str(self.folder.resolve())),
        ]

    def _explain(self, output: str) -> str:
        if "LockException" not in output:
            return failure_in(output)
        unlock = shlex.join(["specgate", "run", "--out", str(self.folder), "--unlock"])
        return f"another run is using {self.folder}; if it was killed, unlock it with: {unlock}"

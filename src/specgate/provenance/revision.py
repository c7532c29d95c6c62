"""Which revision of specgate is running."""

import json
import subprocess

from specgate.provenance.fingerprint import SOURCE_ROOT

# The planner asks git once, and tells its jobs.
REVISION_VARIABLE = "SPECGATE_REVISION"


def revision() -> tuple[str | None, bool | None]:
    """The commit, and whether tracked files differ from it. None stands for unknown."""
    if not (SOURCE_ROOT.parent / ".git").exists():
        return _commit_installed_from(), None
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        lines = subprocess.check_output(
            command, cwd=SOURCE_ROOT, text=True, stderr=subprocess.DEVNULL
        ).splitlines()
    except (OSError, subprocess.CalledProcessError):
        return None, None
    commit = lines[0].removeprefix("# branch.oid ")
    return commit if commit.isalnum() else None, any(line[0] != "#" for line in lines)


def _commit_installed_from() -> str | None:
    from importlib import metadata  # slow to import

    for installed in metadata.distributions(name="specgate"):
        source = json.loads(installed.read_text("direct_url.json") or "{}")
        return source.get("vcs_info", {}).get("commit_id")
    return None

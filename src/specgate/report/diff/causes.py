"""The settings, files, code and libraries that differ between two runs of the same jobs.

They come from the records, which say what each output was really made with. A config says only
what the latest run asked for.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from specgate.provenance.records import Record
from specgate.settings.changes import Change, changes
from specgate.settings.seeds import SEED_KEYS

KINDS = ("settings", "files", "code", "libraries")
# A record names its settings as the step's arguments. These lead back to the config's keys.
SECTION_OF_RULE = {
    "generate": "generated",
    **dict.fromkeys(
        ["obtain_photos", "verify_photos", "grayscale", "block_average", "patches"], "photos"
    ),
    **{
        name: name
        for name in (
            *("affine", "noise", "permutation", "near_constant", "derivative"),
            *("certificate", "readout_claim", "side_by_side"),
        )
    },
}
CONFIG_KEYS = {
    "photos.weights": "photos.gray_weights",
    "photos.side": "photos.patch",
    "permutation/patches.seed": "permutation.patch_seed",
    "permutation/patches.seed_stride": "permutation.patch_seed_stride",
    "permutation/photos.seed": "permutation.photo_seed",
}
SHARED_KEYS = {"centering": "centering", "dpi": "figures.dpi", "shards": "shards"}
# These only repeat other jobs' settings, or tell one shard from another.
DERIVED = {"changed", "sections", "warnings", "config", "shard"}


def causes(
    old: Mapping[str, Record], new: Mapping[str, Record]
) -> dict[str, list[tuple[Change, list[str]]]]:
    """For each of `KINDS`, every change with the jobs that it reached. Records are by output."""
    before, after = _by_job(old), _by_job(new)
    found: dict[str, dict[str, tuple[Change, list[str]]]] = defaultdict(dict)
    for job in sorted(before.keys() & after.keys()):
        for kind in KINDS:
            for change in changes(before[job][kind], after[job][kind]):
                found[kind].setdefault(str(change), (change, []))[1].append(job)
    return {kind: [found[kind][text] for text in sorted(found[kind])] for kind in KINDS}


def _by_job(records: Mapping[str, Record]) -> dict[str, dict[str, Any]]:
    """A sharded job counts as one, so that it can be set beside the same job done whole."""
    jobs: dict[str, dict[str, Any]] = {}
    # Of a job's records the latest stands, since an output that it no longer makes keeps its own.
    for record in sorted(records.values(), key=lambda record: record["started"]):
        job = record["job"]
        if record["rule"].endswith("_shard"):
            job = job.replace("_shard", "", 1).rpartition("/")[0]
        elif record["step"].endswith(":merge"):
            continue
        jobs[job] = {
            "settings": dict(_settings(job, record)),
            "files": record["files"],
            "code": record["code"],
            "libraries": record["libraries"],
        }
    return jobs


def _settings(job: str, record: Record) -> Iterator[tuple[str, Any]]:
    settings, rule = record["settings"], record["rule"]
    if rule == "run_replicate":
        # It holds the settings of the paper's jobs, with seeds that are hashes of theirs.
        parts = {"/".join(name.split("/")[::-1]): v for name, v in settings["experiments"].items()}
        for part, arguments in (parts | {"generate": settings["generated"]}).items():
            for key, value in _as_in_the_config(part, arguments):
                if key not in SEED_KEYS:
                    yield key, value
                elif job == "run_replicate/1":
                    yield f"{key} of replicate 1", value
    else:
        yield from _as_in_the_config(job, settings)
    # These two show only in a job's inputs.
    if rule == "patches":
        yield "photos.use", [PurePosixPath(name).stem for name in record["inputs"]]
    elif rule == "gather_replicates":
        yield "replicates.count", len(record["inputs"])


def _as_in_the_config(job: str, arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    section = SECTION_OF_RULE.get(job.partition("/")[0], job)
    for name, value in arguments.items():
        if name not in DERIVED:
            key = f"{section}.{name}"
            renamed = CONFIG_KEYS.get(f"{job}.{name}") or CONFIG_KEYS.get(key)
            yield SHARED_KEYS.get(name) or renamed or key, value

"""Run one job from its spec. Only this module writes records and puts outputs in place.

python -m specgate.pipeline.runner RESULTS SPEC LOG THREADS
"""

import gc
import json
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from importlib.util import cache_from_source
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import specgate
from specgate.errors import UserError
from specgate.pipeline import warm
from specgate.pipeline.job import Job
from specgate.provenance.files import HashCache, sha256_of
from specgate.provenance.fingerprint import locate
from specgate.provenance.records import RECORD_VERSION, Origin, Results, seeds_in
from specgate.provenance.revision import revision
from specgate.provenance.spec import Named, Spec, flatten
from specgate.provenance.status import Fault, check_bytes, origin_of

NEARLY_FULL = 2**20


def run(results: Results, spec: Spec, files: dict[str, Path], threads: int) -> None:
    started, clock = datetime.now(UTC), time.perf_counter()
    origins = _check_sources(results, spec, files)
    # One folder a run: a job that outlived a killed Snakemake must not write into this one's files.
    attempts = results.scratch / "partial" / spec.job
    shutil.rmtree(attempts, ignore_errors=True)
    attempts.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=attempts) as folder:
        scratch, outputs = Path(folder), flatten(spec.outputs)
        for output in outputs:
            (scratch / output).parent.mkdir(parents=True, exist_ok=True)
        inputs = _under(results.root, spec.inputs)
        try:
            _call(Job(spec, results, inputs, _under(scratch, spec.outputs), files, threads))
        except (OSError, RuntimeError) as error:
            if shutil.disk_usage(scratch).free < NEARLY_FULL:
                raise UserError(f"cannot write to {results.root}: the disk is full") from error
            raise
        digests = {output: sha256_of(scratch / output) for output in outputs}
        for output in outputs:
            (results.root / output).parent.mkdir(parents=True, exist_ok=True)
            (scratch / output).replace(results.root / output)
    commit, dirty = revision()
    for output, digest in digests.items():
        results.write_record(
            {
                "version": RECORD_VERSION,
                "output": output,
                "sha256": digest,
                "size": (results.root / output).stat().st_size,
                "rule": spec.rule,
                "job": spec.job,
                "step": spec.step,
                "spec": spec.sha256,
                "settings": spec.options | spec.settings,
                "seeds": seeds_in(spec.settings),
                "inputs": origins,
                "files": spec.files,
                "code": spec.code,
                "libraries": spec.libraries,
                "specgate": specgate.__version__,
                "commit": commit,
                "dirty": dirty,
                "started": started.isoformat(timespec="milliseconds"),
                "seconds": round(time.perf_counter() - clock, 3),
                "peak_memory_mb": _peak_memory_mb(),
            }
        )


def _check_sources(results: Results, spec: Spec, files: dict[str, Path]) -> dict[str, Origin]:
    """Stop unless the code, outside files and inputs are those that the record will name."""
    hash_of = HashCache(results.hash_cache)
    planned = {locate(module) or Path(module): digest for module, digest in spec.code.items()}
    planned |= {files[label]: digest for label, digest in spec.files.items()}
    for path, digest in planned.items():
        if not path.is_file() or hash_of(path) != digest:
            raise UserError(f"{path} has changed since this run began; run again")
        if path.suffix == ".py":
            _drop_outdated_bytecode(path)
    origins = {}
    for name in flatten(spec.inputs):
        if isinstance(found := check_bytes(results, name, hash_of), Fault):
            raise UserError(
                f"the input {results.root / name} is {found.kind} ({found.reason}); "
                "run again to remake it"
            )
        origins[name] = origin_of(found)
    return origins


def _drop_outdated_bytecode(source: Path) -> None:
    """Python trusts bytecode while its source keeps its size and mtime, which an edit can."""
    with suppress(OSError):
        compiled = Path(cache_from_source(str(source)))
        if compiled.stat().st_mtime_ns <= source.stat().st_ctime_ns:
            compiled.unlink()


def _call(job: Job) -> None:
    # Imports make no garbage, and looking for some among them is a fifth of a short job.
    gc.disable()
    step: Callable[..., Any] = resolve_name(job.spec.step)
    driver = job.spec.driver and resolve_name(job.spec.driver)
    gc.freeze()
    gc.enable()
    if driver:
        driver(step, job, **job.spec.options)
    else:
        step(**job.inputs, **job.outputs, **job.arguments)


def _under(root: Path, named: Named) -> dict[str, Any]:
    return {
        key: root / item if isinstance(item, str) else [root / name for name in item]
        for key, item in named.items()
    }


def _peak_memory_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak / 1e6 * (1 if sys.platform == "darwin" else 1024))


def _forget_older_specs(spec_file: Path) -> None:
    for other in spec_file.parent.glob("*.json"):
        with suppress(OSError):
            if other.stat().st_mtime_ns < spec_file.stat().st_mtime_ns:
                other.unlink()


def main(root: str, spec_file: str, log: str, threads: str) -> int:
    os.environ.update(warm.ONE_BLAS_THREAD, SPECGATE_THREADS=threads)
    order = json.loads(Path(spec_file).read_bytes())
    spec, files = Spec(**order["spec"]), {k: Path(v) for k, v in order["locations"].items()}
    heading = "".join(f"writes {output}\n" for output in flatten(spec.outputs))
    try:
        Path(log).write_text(heading, encoding="utf-8")
        run(Results(Path(root)), spec, files, int(threads))
        _forget_older_specs(Path(spec_file))
    except Exception as error:
        with suppress(OSError):
            Path(log).write_text(heading + traceback.format_exc(), "utf-8", "backslashreplace")
        if not isinstance(error, UserError | OSError):
            raise
        print(f"specgate: {spec.job}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback
    if (status := warm.delegate(sys.argv[1:])) is None:
        status = main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(status)  # every file is closed, and unloading the libraries takes 0.1 s

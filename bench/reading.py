"""Both sides of the cases that read a match's files. Each load is the first in a new process, after its imports."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from bench.timing import peak_megabytes

RUNS = 3


def _load_once(side: str, format: str, folder: str) -> None:
    import pandas  # noqa: F401  (Arrow imports it, as does any use of the result)

    if side == "ours":
        import jaxphase.readers.frames
        import jaxphase.readers.parse

        load = jaxphase.load_match
        start = time.perf_counter()
        frames = len(load(folder).frame)
    else:
        import gc

        import kloppy.domain  # noqa: F401

        from bench.peers.with_kloppy import load as theirs

        gc.disable()  # its best setting: looking for cycles among its objects doubles the time
        start = time.perf_counter()
        frames = len(theirs(Path(folder), format).records)
    print(json.dumps([time.perf_counter() - start, frames, peak_megabytes()]), flush=True)
    os._exit(0)


def _measured(side: str, format: str, folder: Path, runs: int) -> dict[str, Any]:
    results = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            code = f"import bench.reading as r; r._load_once{side, format, str(folder)!r}"
            done = subprocess.run(
                [sys.executable, "-c", code], env=os.environ | {"JAXPHASE_CACHE": cache}, capture_output=True, text=True
            )
        if done.returncode:
            raise RuntimeError(done.stderr.strip().splitlines()[-1])
        results.append(json.loads(done.stdout.splitlines()[-1]))
    seconds, frames, megabytes = zip(*results)
    return {
        "throughput": frames[0] / statistics.median(seconds),
        "quartiles": [frames[0] / max(seconds), frames[0] / min(seconds)],
        "seconds": statistics.median(seconds),
        "peak_mb": max(megabytes),
    }


def read(format: str, minutes: float = 90, compression: str = "") -> dict[str, Any]:
    """`load_match` with an empty cache, beside kloppy's load of the same files."""
    from bench.formats import write_match

    with tempfile.TemporaryDirectory() as scratch:
        folder = write_match(Path(scratch) / "match", format, minutes, compression)
        ours, theirs = _measured("ours", format, folder, RUNS), _measured("kloppy", format, folder, 1)
    peer = {"peer": "kloppy", "ratio": theirs["seconds"] / ours["seconds"]}
    return ours | peer | {f"peer_{key}": value for key, value in theirs.items()}


def long_table(minutes: float) -> dict[str, Any]:
    """A long CSV at 10 Hz. kloppy does not read one."""
    from bench.formats import write_long_table

    with tempfile.TemporaryDirectory() as scratch:
        return _measured("ours", "table", write_long_table(Path(scratch), minutes), RUNS)

"""Running the sides of a case in turn, each in its own process, and comparing them."""

import contextlib
import importlib.metadata
import json
import math
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench.cases import Case
from bench.worker import MISSING_PEER

Row = dict[str, Any]
TOLERANCE = {"float32": 2e-3, "bfloat16": 3e-2}
# glibc otherwise returns a peer's large buffers to the system after every step, and faults them in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}


class SideFailed(Exception):
    pass


class NotInstalled(SideFailed):
    pass


def call(function: str, peer: bool, /, **arguments: Any) -> Any:
    """Run a function of this package in a new process, set up for jaxphase or for a peer."""
    command = [sys.executable, "-m", "bench.worker", function, json.dumps(arguments), *["--peer"] * peer]
    environment = os.environ | (_KEEP_MEMORY if peer else {})
    done = subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, capture_output=True, text=True)
    lines = (done.stdout if done.returncode in (0, MISSING_PEER) else done.stderr).strip().splitlines()
    if done.returncode:
        raise (NotInstalled if done.returncode == MISSING_PEER else SideFailed)(
            lines[-1] if lines else f"exit status {done.returncode}"
        )
    return json.loads(lines[-1])


def machine(precision: str) -> Row:
    measured = call("ours.matrix_throughput", False, precision=precision)
    versions = {"python": platform.python_version()}
    for name in ("jax", "flax", "numpy", "torch", "torch-geometric", "kloppy"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    vectors = " AVX-512" if "avx512f" in text else " AVX2" * ("avx2" in text)
    processor = f"{model[1] if model else platform.processor()}{vectors} core"
    hardware = f"{measured['devices']} × {processor if measured['platform'] == 'cpu' else measured['device']}"
    return {
        "hardware": hardware,
        "devices": [measured["platform"].replace("gpu", "cuda"), measured["devices"]],
        "matrix_gflops": measured["flops"] / 1e9,
        "precision": precision,
        "versions": versions,
    }


def compare(name: str, case: Case, setting: Row, only: list[str] | None = None) -> list[Row]:
    """A row for each peer, or each of `only`, at its best setting. Sides must compute the same numbers."""
    with tempfile.TemporaryDirectory() as scratch:
        shared = {"workload": str(Path(scratch) / "workload.npz")}
        if case.workload:
            overrides = [*case.workload.get("overrides", ()), f"train.precision={setting['precision']}"]
            call("ours.make_workload", False, **case.workload | {"overrides": overrides} | shared)
        rows, share, given = [], None, case.ours.arguments | shared | {"precision": setting["precision"]}
        ours = call(case.ours.function, False, **given)
        if (task := case.ours.function.removeprefix("ours.")) in ("train", "infer"):
            with contextlib.suppress(SideFailed):
                flops = call("peers.harness.matrix_flops", True, task=task, **shared)
                share = flops * ours["throughput"] / 1e9 / setting["matrix_gflops"]
        own = {"case": name, "unit": case.unit, "matrix_share": share} | ours | setting
        if not case.peers:  # a case may have measured its own
            return [{"peer": None, "ratio": None, "throughput": None} | own]
        for peer, sides in case.peers.items():
            results, tried = [], {}
            for side in [side for side in sides if not only or {peer, side.setting} & set(only)]:
                try:
                    result = call(
                        side.function, not side.function.startswith(("ours.", "libraries.")), **side.arguments, **shared
                    )
                except SideFailed as failure:
                    tried[side.setting or peer] = str(failure)
                    continue
                if "check" in ours and not math.isclose(
                    ours["check"], result["check"], rel_tol=TOLERANCE[setting["precision"]]
                ):
                    raise SideFailed(f"{name}: ours computes {ours['check']}, but {peer} {result['check']}")
                results.append(result | {"setting": side.setting})
                tried[side.setting or peer] = result["throughput"]
            best: Row = max(results, key=lambda result: result["throughput"], default={})
            if tried:
                ratio = ours["throughput"] / best["throughput"] if best else None
                theirs = {f"peer_{key}": value for key, value in best.items()}
                rows.append(own | {"peer": peer, "ratio": ratio, "peer_settings": tried} | theirs)
    return rows

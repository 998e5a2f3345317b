"""Timing a call, with its first run apart."""

import resource
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

SECONDS = 2.0
MIN_RUNS = 4
STEPS = 8
"""Training steps between one wait for the devices and the next."""


def peak_megabytes() -> float:
    if sys.platform == "linux":
        with open("/proc/self/status") as status:  # noqa: PTH123
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(call: Callable[[], object], units: int, seconds: float = SECONDS, runs: int = MIN_RUNS) -> dict[str, Any]:
    """Units a second of a call that waits for its result: the median and the quartiles, after two calls to warm up."""
    start = time.perf_counter()
    call()
    first = time.perf_counter() - start
    call()
    times: list[float] = []
    while len(times) < runs or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    low, median, high = statistics.quantiles(times, n=4, method="inclusive")
    return {
        "throughput": units / median,
        "quartiles": [units / high, units / low],
        "compile_s": max(first - median, 0),
        "peak_mb": peak_megabytes(),
    }

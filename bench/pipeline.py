"""The cases that are not a model's step: graphs, IoT-D, decoding, whole commands, similar moments and live use."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers import plain_numpy
from bench.timing import measure


def graphs() -> dict[str, Any]:
    """Graphs a second from the loaded sample match. No other tool builds these features, so there is no peer."""
    from jaxphase import load_match
    from jaxphase.graphs.build import build_graphs

    match = load_match("sample")
    return measure(lambda: build_graphs(match), len(build_graphs(match).clock))


def _labels(rng: np.random.Generator, frames: int, mean_run: int, classes: int) -> np.ndarray:
    return np.repeat(rng.integers(classes, size=frames), rng.geometric(1 / mean_run, frames))[:frames].astype(np.int32)


def iotd(side: str, frames: int, mean_run: int) -> dict[str, Any]:
    """From NumPy arrays to a NumPy result."""
    rng = np.random.default_rng(0)
    arguments = (
        _labels(rng, frames, 150, 6),
        _labels(rng, frames, mean_run, 6),
        6,
        (np.arange(frames) // 400).astype(np.int32),
    )
    from jaxphase import iotd

    def call() -> np.ndarray:
        return np.asarray(iotd(*arguments).f1) if side == "ours" else plain_numpy.iotd_f1(*arguments)

    return measure(call, frames, seconds=1) | {"check": float(call().sum())}


def decode(side: str, sequences: int) -> dict[str, Any]:
    from jaxphase.decoding.viterbi import Rules, decode
    from jaxphase.taxonomy import load_taxonomy

    rng, taxonomy = np.random.default_rng(0), load_taxonomy("skillcorner")
    lengths = 15 + rng.geometric(1 / 55, sequences)
    scores, switch = rng.normal(size=(lengths.sum(), 8)).astype(np.float32), np.full(lengths.sum(), -1, np.float32)
    rules = Rules.of(taxonomy, 5)

    def call() -> np.ndarray:
        if side == "ours":
            return decode(scores, switch, lengths, rules)
        return plain_numpy.viterbi(scores, switch, lengths, taxonomy.allowed, np.array(rules.minimum))

    return measure(call, len(scores), seconds=1) | {"check": float(scores[np.arange(len(scores)), call()].sum())}


def _command(*arguments: object, **environment: str) -> None:
    command = [sys.executable, "-m", "jaxphase", *map(str, arguments)]
    own = {name: value for name, value in os.environ.items() if "COMPILATION_CACHE" not in name}
    subprocess.run(command, env=own | environment, check=True, capture_output=True)


def _label_file(path: Path, matches: int, seed: int) -> None:
    """600 segments a match, of about 6 s, and three to a possession."""
    rng, lines = np.random.default_rng(seed), ["match_id,period,possession,start_frame,end_frame,start_s,end_s,phase"]
    names = ("Build Up", "Progression", "Counter Attack", "Maintenance", "Sustained Threat", "Finishing")
    for match in range(matches):
        edges = (60 * np.arange(601) + rng.integers(25, size=601)).tolist()
        for number, (start, end) in enumerate(zip(edges, edges[1:])):
            phase = names[rng.integers(6) if rng.random() < 0.2 else number % 6]
            lines.append(f"{match},1,{number // 3},{start},{end},{start / 10},{end / 10},{phase}")
    path.write_text("\n".join(lines))


def compare_files(matches: int) -> dict[str, Any]:
    """The whole command `evaluate --truth --predicted`, with empty caches."""
    with tempfile.TemporaryDirectory() as scratch:
        truth, predicted = Path(scratch) / "truth.csv", Path(scratch) / "predicted.csv"
        for seed, path in enumerate((truth, predicted)):
            _label_file(path, matches, seed)

        def call() -> None:
            cache = str(Path(scratch) / str(time.time_ns()))
            _command("evaluate", "--truth", truth, "--predicted", predicted, JAXPHASE_CACHE=cache)

        result = measure(call, 1, runs=2)
    return {key: result[key] for key in ("throughput", "quartiles")}


def annotate(side: str) -> dict[str, Any]:
    """Each in a new process: the command on a simulated SkillCorner match, or only kloppy's load of it.

    `first` has an empty cache, `new` has the compiled programs but not the match, and `again` has both.
    """
    from bench.formats import write_match

    with tempfile.TemporaryDirectory() as scratch:
        match, cache = write_match(Path(scratch) / "match", "skillcorner", 90), Path(scratch) / "cache"

        def call() -> None:
            if side == "kloppy":
                code = f"import bench.reading as r; r._load_once('kloppy', 'skillcorner', {str(match)!r})"
                subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
                return
            if side != "again":
                shutil.rmtree(cache if side == "first" else cache / "matches", ignore_errors=True)
            _command("annotate", match, "--out", Path(scratch) / "out", "--overwrite", JAXPHASE_CACHE=str(cache))

        result = measure(call, 1, runs=3)
    return {key: result[key] for key in ("throughput", "quartiles")}


def similar(matches: int, from_disk: bool) -> dict[str, Any]:
    """Searches a second of a season of random embeddings, held in memory or read from their cache files first."""
    from jaxphase.analysis.moments import Moments
    from jaxphase.analysis.similar import Season
    from jaxphase.readers.load import DistinctMatches

    rng, second, season = np.random.default_rng(0), np.arange(3300), list[Moments]()
    for number in range(matches):
        about = str(number), rng.bytes(48).hex(), ("A", "B"), ("phase",), ("Phase",)
        columns = 20_000.0 + second, second // 16, second // 16 % 2, 0 * second, 1j * second
        season.append(Moments(*about, *columns, rng.standard_normal((len(second), 64), np.float32)))
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch) / f"{own.id}.npz" for own in season] if from_disk else []
        for own, path in zip(season, paths):
            own.save(path)

        def call() -> Any:
            loaded, distinct = [Moments.load(path) for path in paths], DistinctMatches()
            for own in loaded:
                distinct.add(own.id, own.signature, None)
            return Season([], loaded or season, None, []).similar("10:00").table

        result = measure(call, 1, runs=3)
    return {key: result[key] for key in ("throughput", "quartiles")}


def live(minutes: float) -> dict[str, Any]:
    """The rate of `Live.push` at the 99th percentile of its time, on one core. The feed has a frame for each step."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    import jaxphase
    from jaxphase.analysis.live import frames_of

    stream, seconds = jaxphase.Live(5), []
    for frame in frames_of(jaxphase.synthetic_match(minutes=minutes, rate=5)):
        start = time.perf_counter()
        stream.push(*frame)
        seconds += [time.perf_counter() - start] * (frame[2] is not None)
    median, worst = np.percentile(seconds, (50, 99)).tolist()
    return {"throughput": 1 / worst, "quartiles": [1 / worst] * 2, "median_ms": 1000 * median, "p99_ms": 1000 * worst}

"""The training loop around the step: how fast the host feeds it, and how near an epoch comes to the bare step."""

import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np

import jaxphase
from bench import ours
from jaxphase.datasets.records import records_file
from jaxphase.datasets.store import MANIFEST, Dataset
from jaxphase.systems.catalogue import system_of
from jaxphase.systems.config_files import load_config
from jaxphase.training.lockstep import Lockstep
from jaxphase.training.loop import fit
from jaxphase.training.trainer import Trainer


def _season(folder: Path, matches: int) -> Dataset:
    """Copies of a simulated match of about 15,000 steps, each in files of its own."""
    manifest = jaxphase.prepare(jaxphase.synthetic_match(minutes=60), folder).manifest
    (entry,) = manifest["matches"].values()
    for number in range(1, matches):
        shutil.copyfile(folder / "index" / "0.npz", folder / "index" / f"{number}.npz")
        shutil.copyfile(folder / records_file("tgan", 0), folder / records_file("tgan", number))
    (folder / MANIFEST).write_text(json.dumps(manifest | {"matches": dict.fromkeys(map(str, range(matches)), entry)}))
    return Dataset.open(folder)


def _trainer(scratch: Path, matches: int, settings: dict[str, Any]) -> Trainer:
    data = _season(scratch / "data", matches)
    corpus = data.corpus("tgan", data.matches)
    (objective,) = system_of(load_config("tgan", settings), corpus.features, data.taxonomy).objectives
    return Trainer(objective, corpus, None, objective.network.initial(0), 0, scratch / "checkpoints", lambda _: None)


def _summary(rates: list[float], trainer: Trainer) -> dict[str, Any]:
    low, median, high = statistics.quantiles(rates, n=4, method="inclusive")
    line, settings = trainer.progress.history[-1], trainer.objective.settings
    batches = line["steps"] / (1 - line["padding"]) / (settings.batch * settings.row)
    facts = {"steps_per_dispatch": batches / line["dispatches"], "blocks": line["blocks"], "padding": line["padding"]}
    return {"throughput": median, "quartiles": [low, high]} | facts


def feeding(gigabytes: float | None, matches: int = 70) -> dict[str, Any]:
    """Frames fed per CPU-second of all the host's threads, in epochs after the first, at an accelerator's batch.

    The loop is the real one. Its program takes the same arguments and does nothing, like an infinitely fast device.
    """
    idle, finish_epoch, ends = jax.jit(lambda states, *_: states, keep_unused=True), Lockstep.finish_epoch, []

    def timed(group: Lockstep, epoch: Any) -> Any:
        ends.append(time.process_time())
        return finish_epoch(group, epoch)

    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch("jaxphase.training.lockstep.make_steps", lambda *_: idle),
        mock.patch.object(Lockstep, "finish_epoch", timed),
    ):
        settings = {"train.batch": 64, "train.epochs": 8 if gigabytes else 40, "train.data_gb": gigabytes}
        fit([trainer := _trainer(Path(scratch), matches, settings)], "", show_progress=False)
    # The last epoch has no next one to prepare.
    return _summary((trainer.progress.history[0]["steps"] / np.diff(ends[:-1])).tolist(), trainer)


def epoch(matches: int) -> dict[str, Any]:
    """Real frames a second in epochs after the first, beside the bare step on full rows.

    The machine's speed drifts, so the bare step is timed after every dispatch, and that time is taken off the epoch's.
    """
    workload, train = ours.make_workload("tgan", 4, 128, ("temporal.dropout=0.1",)), Lockstep.train
    bare_step, bare = ours.stepping(workload)[0], dict[int, list[float]]()

    def interleaved(group: Lockstep, ready: Any) -> Any:
        for dispatch in train(group, ready):
            yield dispatch
            started = time.monotonic()
            bare_step()
            bare.setdefault(ready.epoch.number, []).append(time.monotonic() - started)
            group.ticked += bare[ready.epoch.number][-1]

    with tempfile.TemporaryDirectory() as scratch, mock.patch.object(Lockstep, "train", interleaved):
        fit([trainer := _trainer(Path(scratch), matches, {"train.epochs": 3 if matches > 20 else 8})], "", False)
    lines = trainer.progress.history
    rates = [line["steps"] / (line["seconds"] - before["seconds"]) for before, line in zip(lines, lines[1:])]
    theirs = [ours.STEPS * workload.frames / np.mean(bare[number]) for number in range(1, len(lines))]
    low, median, high = statistics.quantiles(theirs, n=4, method="inclusive")
    peer = {"peer": "bare step", "peer_throughput": median, "peer_quartiles": [low, high]}
    return _summary(rates, trainer) | peer | {"ratio": float(np.median(np.divide(rates, theirs)))}

"""The one training loop. Every batch follows from the seed and its number, so a run resumes exactly, at any step."""

import contextlib
import dataclasses
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.loader import Epoch, Rows
from jaxphase.datasets.packing import pack
from jaxphase.errors import TrainingError
from jaxphase.training.checkpoints import Checkpoints
from jaxphase.training.devices import fetch, is_main, local_rows, on_cpu, place, row_mesh
from jaxphase.training.network import Flat
from jaxphase.training.stage import Lessons, Stage
from jaxphase.training.step import State, initial_state

WARM_UP = 0.05
PREFETCH = 8
_IN_FLIGHT = 4
_HOSTS_AGREE_EVERY = 20


@dataclasses.dataclass
class Standing:
    """How far a job has got. It is saved with each checkpoint."""

    epoch: int = 0
    batch: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_score: float | None = None
    done: bool = False
    history: list[dict[str, Any]] = dataclasses.field(default_factory=list)


class Job:
    """One network's training on one split."""

    def __init__(
        self,
        stage: Stage,
        lessons: Lessons,
        validation: Corpus | None,
        weights: Flat,
        seed: tuple[int, ...],
        folder: Path,
        report: Callable[[list[dict[str, Any]]], None],
    ) -> None:
        """`report` gets the whole history after each epoch."""
        self.stage, self.validation, self.seed, self.report = stage, validation, seed, report
        self.lessons, self.checkpoints = lessons, Checkpoints(folder)
        arrays = jax.tree.map(np.asarray, {"state": initial_state(weights), "best": weights})
        arrays, standing = self.checkpoints.restore(arrays) or (arrays, {})
        self.state: State = place(arrays["state"], row_mesh(), split=False)
        self.best, self.standing = np.asarray(arrays["best"]), Standing(**standing)
        self.report(self.standing.history)
        self._start_epoch()

    def _start_epoch(self) -> None:
        settings, seed = self.stage.settings, (*self.seed, self.standing.epoch)
        rng = np.random.default_rng(seed)
        rows = pack(self.lessons.pieces(rng), settings.row, rng)
        options = settings.row, settings.batch, seed, settings.mirror, settings.occlusion, local_rows(settings.batch)
        self.epoch = Epoch(self.lessons.corpus, self.lessons.targets, rows, *options)
        self.batches = self.epoch.batches(self.standing.batch, 0 if on_cpu() else PREFETCH)

    @property
    def share_done(self) -> float:
        return (self.standing.epoch + self.standing.batch / len(self.epoch)) / self.stage.settings.epochs

    def learning_rate(self) -> float:
        """One cycle is a linear warm-up and a cosine decay."""
        settings = self.stage.settings
        share = self.share_done + 0.5 / len(self.epoch) / settings.epochs
        shape = min(share / WARM_UP, 1) * (1 + math.cos(math.pi * share)) / 2
        return settings.learning_rate * (shape if settings.schedule == "one_cycle" else 1)

    def next_batch(self) -> Rows:
        """Host arrays do for one CPU process: the step moves them itself, and faster."""
        batch = next(self.batches)
        return batch if on_cpu() and jax.process_count() == 1 else place(batch, row_mesh(), split=True)

    def _finite_state(self) -> State:
        state = fetch(self.state)
        if not (np.isfinite(state.loss) and np.isfinite(state.weights).all()):
            raise TrainingError(
                f"the loss is no longer finite in epoch {self.standing.epoch + 1}; the last good checkpoint is kept. "
                "Try a lower train.learning_rate"
            )
        return state

    def finish_epoch(self, clock: Callable[[], None]) -> None:
        state, standing, settings = self._finite_state(), self.standing, self.stage.settings
        clock()
        trained = standing.seconds
        score = None if self.validation is None else self.stage.score(state.average, self.validation)
        clock()
        standing.epoch, standing.batch = standing.epoch + 1, 0
        if score is None or standing.best_score is None or score > standing.best_score:
            self.best, standing.best_score, standing.best_epoch = state.average, score, standing.epoch
        steps = sum(piece.stop - piece.start for row in self.epoch.rows for piece in row)
        standing.history.append(
            {
                "epoch": standing.epoch,
                "loss": float(state.loss) / len(self.epoch),
                "validation": score,
                "seconds": round(standing.seconds, 3),
                "validation_seconds": round(standing.seconds - trained, 3),
                "steps": steps,
                "padding": round(1 - steps / (len(self.epoch) * settings.batch * settings.row), 4),
            }
        )
        standing.done = standing.epoch >= settings.epochs or standing.epoch - standing.best_epoch >= settings.patience
        self.state = self.state._replace(loss=place(np.float32(0), row_mesh(), split=False))
        self.report(standing.history)
        if standing.done:
            self.save()
        else:
            self._start_epoch()

    def save(self) -> None:
        self.checkpoints.save({"state": self._finite_state(), "best": self.best}, dataclasses.asdict(self.standing))


@contextlib.contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """Collect SIGTERM and Ctrl-C instead of dying of them."""
    received: list[int] = []
    numbers = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda got, _: received.append(got)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _agreed(count: int, *wishes: bool) -> list[bool]:
    """What any host wishes. They compare notes only now and then, and must all save at the same step."""
    if jax.process_count() == 1:
        return list(wishes)
    if count % _HOSTS_AGREE_EVERY:
        return [False] * len(wishes)
    return multihost_utils.process_allgather(np.array(wishes)).any(axis=0).tolist()


def fit(jobs: list[Job], title: str, progress: bool) -> None:
    """Train jobs of one stage to the end, in lockstep. Each job's result is its `best`."""
    jobs = [job for job in jobs if not job.standing.done]
    if not jobs:
        return
    stage, last_tick, last_save = jobs[0].stage, time.monotonic(), time.monotonic()

    def clock() -> None:
        nonlocal last_tick
        elapsed, last_tick = time.monotonic() - last_tick, time.monotonic()
        for job in jobs:
            job.standing.seconds += elapsed

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}"),
    )
    bar = Progress(*columns, console=Console(stderr=True), disable=not (progress and is_main()), refresh_per_second=2)
    with bar, _stop_requests() as stops:
        task = bar.add_task(title, total=1.0, note="compiling")
        batches, count = [job.next_batch() for job in jobs], 0
        while True:
            # A job that has finished keeps its place, so that the step is not compiled again. Its result is fixed.
            rates = np.array([0 if job.standing.done else job.learning_rate() for job in jobs], np.float32)
            count += 1
            if count % _IN_FLIGHT == 0:
                jobs[0].state.loss.block_until_ready()
            for job, state in zip(jobs, stage.step([job.state for job in jobs], batches, rates)):
                job.state = state
            for index, job in enumerate(jobs):
                if job.standing.done:
                    continue
                job.standing.batch += 1
                if job.standing.batch == len(job.epoch):
                    job.finish_epoch(clock)
                    bar.update(task, note=_note(job))
                if not job.standing.done:
                    batches[index] = job.next_batch()
            active = [job for job in jobs if not job.standing.done]
            bar.update(task, completed=min((job.share_done for job in active), default=1.0))
            stop, due = _agreed(count, bool(stops), time.monotonic() - last_save > stage.settings.checkpoint_seconds)
            if stop or due:
                clock()
                for job in active:
                    job.save()
                last_save = time.monotonic()
            if stop:
                raise TrainingError("stopped on request, after saving a checkpoint; the same command carries on")
            if not active:
                return


def _note(job: Job) -> str:
    latest = job.standing.history[-1]
    note = f"epoch {latest['epoch']}, loss {latest['loss']:.3f}"
    return note if latest["validation"] is None else f"{note}, best validation {job.standing.best_score:.3f}"

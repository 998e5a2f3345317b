"""The one training loop."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator

import jax
import numpy as np
import rich.console
import rich.progress
from jax.experimental import multihost_utils

from jaxphase.backend.devices import is_main, row_mesh
from jaxphase.errors import TrainingError
from jaxphase.training.memory import running_out
from jaxphase.training.step import make_step, stacked
from jaxphase.training.trainer import Trainer

_IN_FLIGHT = 4
_HOSTS_AGREE_EVERY = 20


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


def _on_any_host(step: int, *flags: bool) -> list[bool]:
    """Hosts must all save at the same step, and exchange their flags only now and then."""
    if jax.process_count() == 1:
        return list(flags)
    if step % _HOSTS_AGREE_EVERY:
        return [False] * len(flags)
    return multihost_utils.process_allgather(np.array(flags)).any(axis=0).tolist()


def _progress_bar(shown: bool) -> rich.progress.Progress:
    return rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TextColumn("{task.fields[note]}"),
        console=rich.console.Console(stderr=True),
        disable=not (shown and is_main()),
        refresh_per_second=2,
    )


def _note(trainer: Trainer) -> str:
    latest = trainer.progress.history[-1]
    note = f"epoch {latest['epoch']}, loss {latest['loss']:.3f}"
    return note if latest["validation"] is None else f"{note}, best validation {trainer.progress.best_score:.3f}"


def fit(trainers: list[Trainer], title: str, show_progress: bool) -> None:
    """Train to the end, in lockstep. The trainers share a network, a loss and a batch shape. Each keeps its `best`."""
    active = trainers = [trainer for trainer in trainers if not trainer.progress.done]
    if not trainers:
        return
    objective = trainers[0].objective
    train_step = make_step(objective.network, objective.loss, row_mesh())
    last_tick = last_save = time.monotonic()

    def tick() -> None:
        nonlocal last_tick
        elapsed, last_tick = time.monotonic() - last_tick, time.monotonic()
        for trainer in active:
            trainer.progress.seconds += elapsed

    with _progress_bar(show_progress) as bar, _stop_requests() as stops, running_out():
        line = bar.add_task(title, total=1.0, note="compiling")
        batches, step = {trainer: trainer.next_batch() for trainer in trainers}, 0
        while active:
            step += 1
            if step % _IN_FLIGHT == 0:
                trainers[0].state.loss.block_until_ready()
            settings = stacked([trainer.hyperparameters() for trainer in trainers])
            states = train_step([trainer.state for trainer in trainers], list(batches.values()), *settings)
            for trainer, state in zip(trainers, states):
                trainer.state = state

            for trainer in active:
                trainer.progress.batch += 1
                if trainer.progress.batch == len(trainer.epoch):
                    trainer.finish_epoch(tick)
                    bar.update(line, note=_note(trainer))
                if not trainer.progress.done:
                    batches[trainer] = trainer.next_batch()
            active = [trainer for trainer in active if not trainer.progress.done]
            bar.update(line, completed=min((trainer.share_done() for trainer in active), default=1.0))

            is_due = time.monotonic() - last_save > objective.settings.checkpoint_seconds
            must_stop, is_due = _on_any_host(step, bool(stops), is_due)
            if must_stop or is_due:
                tick()
                for trainer in active:
                    trainer.save()
                last_save = time.monotonic()
            if must_stop:
                raise TrainingError("stopped on request, after saving a checkpoint; the same command carries on")

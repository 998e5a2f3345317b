"""The one training loop."""

import contextlib
import functools
import signal
import threading
import time
from collections.abc import Iterator

import rich.console
import rich.progress

from jaxphase.backend.hosts import from_main, is_main, largest
from jaxphase.buckets import upload
from jaxphase.errors import TrainingError
from jaxphase.training.checkpoints import Writer
from jaxphase.training.feed import Ready
from jaxphase.training.lockstep import Lockstep
from jaxphase.training.memory import running_out
from jaxphase.training.trainer import Trainer

DISPATCH_SECONDS = 4.0
"""A dispatch cannot be interrupted, so it gets no more steps than take about this long."""
_REPORT_SECONDS = 1.0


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


class _Loop:
    """When to save, when to report and when to stop. All hosts decide alike, between dispatches."""

    def __init__(self, group: Lockstep, writer: Writer, stops: list[int]) -> None:
        self.group, self.writer, self.stops = group, writer, stops
        self.interval = group.trainers[0].objective.settings.checkpoint_seconds
        self.saved = self.reported = time.monotonic()

    def _save(self, trainers: list[Trainer]) -> None:
        jobs = [job for trainer in trainers for job in (trainer.saving(), trainer.reporting())]
        from_main(self.writer.wait)  # so that every host stops if the last save has failed
        self.writer.start([*jobs, functools.partial(upload, trainers[0].checkpoints.folder)])

    def after_dispatch(self, steps: int, started: float) -> None:
        group = self.group
        group.states.loss.block_until_ready()
        now = time.monotonic()
        must_stop, unsaved, step_seconds = largest(bool(self.stops), now - self.saved, (now - started) / steps)
        group.stride = max(int(min(DISPATCH_SECONDS, self.interval) / step_seconds), 1)
        if must_stop or unsaved > self.interval:
            group.synchronise()
            self._save(group.active)
            self.saved = time.monotonic()
        if must_stop:
            from_main(self.writer.wait)
            raise TrainingError("stopped on request, after saving a checkpoint; the same command carries on")

    def after_epoch(self, done: list[Trainer]) -> None:
        if done:
            self._save(done)
        elif self.writer.is_idle and time.monotonic() - self.reported > _REPORT_SECONDS:
            self.writer.start([trainer.reporting() for trainer in self.group.active])
            self.reported = time.monotonic()


def fit(trainers: list[Trainer], title: str, show_progress: bool) -> None:
    """Train to the end, in lockstep. Each trainer keeps its `best`."""
    with _progress_bar(show_progress) as bar, _stop_requests() as stops, running_out(), Writer() as writer:
        writer.start([trainer.reporting() for trainer in trainers])
        if all(trainer.progress.done for trainer in trainers):
            return
        line, group = bar.add_task(title, total=1.0, note="compiling"), Lockstep(trainers)
        loop, pages = _Loop(group, writer, stops), group.feed.pages()
        page: Ready | None = next(pages)
        while page and group.active:
            following = functools.cache(lambda: next(pages, None))
            for steps, started in group.train(page):
                following()  # while the devices work
                loop.after_dispatch(steps, started)
                bar.update(line, completed=group.share_done(page.epoch))
            if page.ends_epoch:
                loop.after_epoch(group.finish_epoch(page.epoch))
                bar.update(line, note=_note(max(trainers, key=lambda trainer: trainer.progress.epoch)))
            page = following()

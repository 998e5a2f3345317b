"""Networks that train together. Their states stay stacked on the devices, and the host only sends indices."""

import time
from collections.abc import Iterator

import jax
import numpy as np

from jaxphase.backend.devices import fetch, place, row_mesh
from jaxphase.backend.hardware import find_hardware
from jaxphase.training.feed import Epoch, Feed, Ready
from jaxphase.training.plans import PAGE
from jaxphase.training.shards import Room
from jaxphase.training.step import Hyperparameters, State, make_steps, stacked
from jaxphase.training.trainer import Trainer
from jaxphase.training.validation import Validator

VALIDATION_SHARE = 0.25
"""Of the room for graphs."""


class Lockstep:
    """The trainers share a network, a loss, a batch shape and a scorer. One that is done, or ahead, sits steps out."""

    def __init__(self, trainers: list[Trainer]) -> None:
        self.trainers, self.mesh, objective = trainers, row_mesh(), trainers[0].objective
        hardware, gigabytes = find_hardware(), objective.settings.data_gb
        corpora = [trainer.validation for trainer in trainers if trainer.validation]
        share = VALIDATION_SHARE if corpora else 0.0
        self.feed = Feed(trainers, Room.on(hardware, gigabytes, 1 - share))
        objectives = [trainer.objective for trainer in trainers]
        self.validator = Validator(objectives, corpora, Room.on(hardware, gigabytes, share)) if corpora else None
        self.program = make_steps(objective.network, objective.loss, self.mesh, self.feed.shards.is_copied)
        self.states: State = place(stacked([trainer.state for trainer in trainers]), self.mesh, split=False)
        self.stride = 1
        """The most steps in a dispatch. No result depends on it."""
        self.ticked, self.dispatches = time.monotonic(), 0

    @property
    def active(self) -> list[Trainer]:
        return [trainer for trainer in self.trainers if not trainer.progress.done]

    def _in(self, epoch: Epoch) -> list[bool]:
        return [not own.progress.done and own.progress.epoch == epoch.number for own in self.trainers]

    def share_done(self, epoch: Epoch) -> float:
        """By the trainer that has furthest to go."""
        return min(
            (own.progress.epoch + own.progress.batch / batches) / own.objective.settings.epochs
            for own, batches in zip(self.trainers, epoch.batches.sum(axis=0))
            if not own.progress.done
        )

    def _settings(self, ready: Ready, member: int, batches: range) -> Hyperparameters:
        objective, counts = self.trainers[member].objective, ready.epoch.batches[:, member]
        pace = 1 / (counts.sum() * objective.settings.epochs)
        progress = (ready.epoch.number * counts.sum() + counts[: ready.block].sum() + ready.first + 0.5) * pace
        return Hyperparameters.of(objective, batches or range(PAGE, 0), progress, pace)

    def train(self, ready: Ready) -> Iterator[tuple[int, float]]:
        """Dispatch a page's batches. After each dispatch, which runs on, give the number of its steps and its time."""
        counts = ready.epoch.batches
        before = counts[: ready.block].sum(axis=0) + ready.first
        ends = np.minimum(counts[ready.block] - ready.first, PAGE)
        while True:
            left = [
                range(max(trainer.progress.batch - own, 0), end if takes_part else 0)
                for trainer, own, end, takes_part in zip(self.trainers, before, ends, self._in(ready.epoch))
            ]
            if not any(left):
                return
            stop, started = min(own.start for own in left if own) + self.stride, time.monotonic()
            now = [range(own.start, min(own.stop, stop)) for own in left]
            settings = stacked([self._settings(ready, *own) for own in enumerate(now)], np.float32)
            self.states = self.program(self.states, ready.table, ready.page, settings)
            for trainer, own in zip(self.trainers, now):
                trainer.progress.batch += len(own)
            self.dispatches += 1
            yield max(map(len, now)), started

    def _tick(self) -> float:
        elapsed, self.ticked = time.monotonic() - self.ticked, time.monotonic()
        for trainer in self.active:
            trainer.progress.seconds += elapsed
        return elapsed

    def synchronise(self) -> None:
        """Wait for the devices, and bring the trainers up to date."""
        states = fetch(self.states)
        for member, trainer in enumerate(self.trainers):
            trainer.update(jax.tree.map(lambda own, member=member: own[member], states))
        self._tick()

    def finish_epoch(self, epoch: Epoch) -> list[Trainer]:
        """Validate, and give the trainers that are thereby done."""
        self.synchronise()
        averaged = self.states.variables._replace(weights=self.states.average)
        scores = self.validator.scores(averaged) if self.validator else [None] * len(self.trainers)
        notes = {
            "validation_seconds": round(self._tick(), 3),
            "dispatches": self.dispatches,
            "blocks": len(epoch.plans),
        }
        ended = np.flatnonzero(self._in(epoch)).tolist()
        for member in ended:
            self.trainers[member].finish_epoch(
                scores[member], int(epoch.batches[:, member].sum()), epoch.steps[member], notes
            )
        losses = np.array([trainer.state.loss for trainer in self.trainers])
        self.states, self.dispatches = self.states._replace(loss=place(losses, self.mesh, split=False)), 0
        return [self.trainers[member] for member in ended if self.trainers[member].progress.done]

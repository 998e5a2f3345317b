"""One network's training. Every batch follows from the seed and its number, so it resumes exactly, at any step."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax

from jaxphase.backend.devices import fetch, is_cpu, local_rows, place, row_mesh
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.loader import Batch, Epoch
from jaxphase.datasets.packing import pack
from jaxphase.errors import TrainingError
from jaxphase.systems.network import Variables
from jaxphase.systems.system import Objective
from jaxphase.training.checkpoints import Checkpoints
from jaxphase.training.step import Hyperparameters, State, initial_state

PREFETCH = 8
History = list[dict[str, Any]]


@dataclasses.dataclass
class Progress:
    """It is saved with each checkpoint."""

    epoch: int = 0
    batch: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_score: float | None = None
    done: bool = False
    history: History = dataclasses.field(default_factory=list)


def _to_checkpoint(state: State, best: Variables) -> dict[str, Any]:
    """By names of its own, which do not change with optax's structures."""
    moments = {name: optax.tree_utils.tree_get(state.optimiser, name) for name in ("count", "mu", "nu")}
    own = {"weights": state.variables.weights, "average": state.average, "moments": moments, "loss": state.loss}
    module = {"module": {"now": list(state.variables.state), "best": list(best.state)}} if best.state else {}
    return jax.tree.map(np.asarray, {"state": own, "best": best.weights} | module)


def _from_checkpoint(arrays: dict[str, Any], like: State) -> tuple[State, Variables]:
    own, module = arrays["state"], arrays.get("module", {"now": (), "best": ()})
    optimiser = optax.tree_utils.tree_set(like.optimiser, **own["moments"])
    state = State(Variables(own["weights"], tuple(module["now"])), own["average"], optimiser, own["loss"])
    return jax.tree.map(np.asarray, (state, Variables(arrays["best"], tuple(module["best"]))))


class Trainer:
    def __init__(
        self,
        objective: Objective,
        train: Corpus,
        validation: Corpus | None,
        initial: Variables,
        member: int,
        folder: Path,
        report: Callable[[History], None],
    ) -> None:
        """`report` gets the whole history after each epoch."""
        self.objective, self.train, self.validation, self.member, self.report = (
            objective,
            train,
            validation,
            member,
            report,
        )
        self.targets, self.checkpoints = objective.targets(train), Checkpoints(folder)
        state = initial_state(initial)
        arrays, progress = self.checkpoints.restore(fresh := _to_checkpoint(state, initial)) or (fresh, {})
        state, self.best = _from_checkpoint(arrays, state)
        self.state: State = place(state, row_mesh(), split=False)
        self.progress = Progress(**progress)
        self.report(self.progress.history)
        self._start_epoch()

    def _start_epoch(self) -> None:
        settings = self.objective.settings
        seed = (settings.seed, self.member, self.progress.epoch)
        rng = np.random.default_rng(seed)
        self.epoch = Epoch(
            corpus=self.train,
            targets=self.targets,
            rows=pack(self.objective.pieces(self.train, rng), settings.row, rng),
            length=settings.row,
            batch=settings.batch,
            seed=seed,
            mirror=settings.mirror,
            occlusion=getattr(settings, "occlusion", 0.0),
            local=local_rows(settings.batch),
        )
        self.batches = self.epoch.batches(self.progress.batch, 0 if is_cpu(row_mesh()) else PREFETCH)

    def share_done(self, ahead: float = 0.0) -> float:
        """Of all epochs, so many batches from now."""
        return (self.progress.epoch + (self.progress.batch + ahead) / len(self.epoch)) / self.objective.settings.epochs

    def hyperparameters(self) -> Hyperparameters:
        """A trainer that is done keeps its place among the others, so that the step is not compiled again."""
        settings = Hyperparameters.of(self.objective, self.share_done(ahead=0.5))
        return settings._replace(learning_rate=0.0) if self.progress.done else settings

    def next_batch(self) -> Batch:
        """Host arrays do for one CPU process: the step moves them itself, and faster."""
        batch = next(self.batches)
        return batch if is_cpu(row_mesh()) and jax.process_count() == 1 else place(batch, row_mesh(), split=True)

    def _finite_state(self) -> State:
        state = fetch(self.state)
        if not (np.isfinite(state.loss) and np.isfinite(state.variables.weights).all()):
            raise TrainingError(
                f"the loss is no longer finite in epoch {self.progress.epoch + 1}; the last good checkpoint is kept. "
                "Try a lower train.learning_rate"
            )
        return state

    def finish_epoch(self, tick: Callable[[], None]) -> None:
        """`tick` brings `progress.seconds` up to date."""
        state, progress, settings = self._finite_state(), self.progress, self.objective.settings
        tick()
        trained, averaged = progress.seconds, state.variables._replace(weights=state.average)
        score = None if self.validation is None else self.objective.score(averaged, self.validation)
        tick()
        progress.epoch, progress.batch = progress.epoch + 1, 0
        if score is None or progress.best_score is None or score > progress.best_score:
            self.best, progress.best_score, progress.best_epoch = averaged, score, progress.epoch
        steps = sum(piece.stop - piece.start for row in self.epoch.rows for piece in row)
        progress.history.append(
            {
                "epoch": progress.epoch,
                "loss": float(state.loss) / len(self.epoch),
                "validation": score,
                "seconds": round(progress.seconds, 3),
                "validation_seconds": round(progress.seconds - trained, 3),
                "steps": steps,
                "padding": round(1 - steps / (len(self.epoch) * settings.batch * settings.row), 4),
            }
        )
        progress.done = progress.epoch >= settings.epochs or progress.epoch - progress.best_epoch >= settings.patience
        self.state = self.state._replace(loss=place(np.float32(0), row_mesh(), split=False))
        self.report(progress.history)
        if progress.done:
            self.save()
        else:
            self._start_epoch()

    def save(self) -> None:
        self.checkpoints.save(_to_checkpoint(self._finite_state(), self.best), dataclasses.asdict(self.progress))

"""One network's training: how far it has got, its best weights so far, and its checkpoints."""

import copy
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax

from jaxphase.backend.hosts import from_main
from jaxphase.datasets.corpus import Corpus
from jaxphase.errors import TrainingError
from jaxphase.systems.network import Variables
from jaxphase.systems.system import Objective
from jaxphase.training.checkpoints import Checkpoints
from jaxphase.training.step import State, initial_state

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
        """`report` writes the history so far. Like the checkpoints in `folder`, it is for the main host alone."""
        self.objective, self.member, self.report = objective, member, report
        self.train, self.validation, self.checkpoints = train, validation, Checkpoints(folder)
        state = initial_state(initial)
        fresh = _to_checkpoint(state, initial)
        arrays, progress = from_main(lambda: self.checkpoints.restore(fresh)) or (fresh, {})
        self.state, self.best = _from_checkpoint(arrays, state)
        self.progress = Progress(**progress)

    def update(self, state: State) -> None:
        """With a host copy of the state on the devices."""
        if not (np.isfinite(state.loss) and np.isfinite(state.variables.weights).all()):
            raise TrainingError(
                f"the loss is no longer finite in epoch {self.progress.epoch + 1}; the last good checkpoint is kept. "
                "Try a lower train.learning_rate"
            )
        self.state = state

    def finish_epoch(self, score: float | None, batches: int, steps: int, notes: dict[str, Any]) -> None:
        state, progress, settings = self.state, self.progress, self.objective.settings
        progress.epoch, progress.batch = progress.epoch + 1, 0
        if score is None or progress.best_score is None or score > progress.best_score:
            self.best = jax.tree.map(np.copy, state.variables._replace(weights=state.average))
            progress.best_score, progress.best_epoch = score, progress.epoch
        line = {"epoch": progress.epoch, "loss": float(state.loss) / batches, "validation": score}
        line |= {"seconds": round(progress.seconds, 3), **notes, "steps": steps}
        progress.history.append(line | {"padding": round(1 - steps / (batches * settings.batch * settings.row), 4)})
        progress.done = progress.epoch >= settings.epochs or progress.epoch - progress.best_epoch >= settings.patience
        self.state = state._replace(loss=np.float32(0))

    def reporting(self) -> Callable[[], None]:
        """A job that reports the history as it is now."""
        return functools.partial(self.report, list(self.progress.history))

    def saving(self) -> Callable[[], None]:
        """A job that saves a checkpoint of things as they are now."""
        arrays = _to_checkpoint(self.state, self.best)
        return functools.partial(self.checkpoints.save, arrays, copy.deepcopy(vars(self.progress)))

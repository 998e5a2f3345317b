"""`train`: a config and a data set to a run folder."""

import collections
import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from jaxphase.backend.devices import is_cpu, row_mesh
from jaxphase.backend.hardware import find_hardware
from jaxphase.backend.hosts import from_main
from jaxphase.buckets import upload
from jaxphase.datasets.store import Dataset
from jaxphase.ownership import locked
from jaxphase.runs.run import Run, read_run
from jaxphase.systems.config import Config
from jaxphase.systems.config_files import Overrides, read_config
from jaxphase.systems.system import Objective
from jaxphase.training.defaults import most_together
from jaxphase.training.loop import fit
from jaxphase.training.pending import PendingRun


@contextlib.contextmanager
def held(out: str | Path) -> Iterator[Path]:
    """The output folder, locked by the main host. The others know its path there, and never use it."""
    with contextlib.ExitStack() as stack:
        yield from_main(lambda: stack.enter_context(locked(out)))


def _groups(runs: list[PendingRun], together: bool) -> list[list[tuple[PendingRun, Objective, int]]]:
    """Every network that is to be trained, with its run and member. Those of one group share compiled programs."""
    groups: dict[Any, list] = {}
    for run in runs:
        for objective in run.objectives:
            settings, scorer = objective.settings, run.validation and objective.validation.scorer
            kind = objective.name, objective.network, objective.loss, bool(run.corrections), scorer
            for member in range(settings.members):
                key = (*kind, settings.batch, settings.row) if together else len(groups)
                groups.setdefault(key, []).append((run, objective, member))
    hardware = find_hardware()
    sizes = [most_together(hardware, group[0][1].settings) for group in groups.values()]
    return [group[at : at + size] for group, size in zip(groups.values(), sizes) for at in range(0, len(group), size)]


def finish_all(
    runs: list[PendingRun], together: bool | None, progress: bool, title: Callable[[PendingRun], str]
) -> None:
    """On an accelerator, networks of one shape train together under `vmap`, unless told not to."""
    from_main(lambda: upload(runs[0].folder))  # which shows at once whether a URL can be written
    runs = [run for run in runs if not run.finished]
    groups = _groups(runs, not is_cpu(row_mesh()) if together is None else together)
    untrained = collections.Counter(run for group in groups for run, _, _ in group)
    for run in runs:
        if not untrained[run]:
            run.finish()
    for group in groups:
        trainers = [run.trainer(objective, member) for run, objective, member in group]
        others = f", with {len(group) - 1} more" if len(group) > 1 else ""
        fit(trainers, f"{title(group[0][0])}: {group[0][1].name}{others}", progress)
        for (run, objective, member), trainer in zip(group, trainers):
            run.keep(objective, member, trainer.best)
            untrained[run] -= 1
            if not untrained[run]:
                run.finish()


def train(
    config: str | Path | Config,
    data: str | Path | Dataset,
    out: str | Path,
    overrides: Overrides = (),
    *,
    overwrite: bool = False,
    together: bool | None = None,
    progress: bool = False,
) -> Run:
    """Train a model, or carry on with an interrupted run. A finished run is returned as it is.

    Args:
        config: The name of a bundled config or of a registered model, or a YAML file.
        data: A prepared data set.
        out: The run folder.
        overrides: Such as `["train.epochs=5"]` or `{"train.epochs": 5}`.
        overwrite: Replace a run that is in the folder. It stays until the new one has finished.
        together: Whether the members of an ensemble train under `vmap`. By default they do on accelerators.
        progress: Show a progress bar.
    """
    written = read_config(config).with_overrides(overrides)
    written.checked()
    with held(out) as folder:
        run = PendingRun(written, Dataset.open(data), folder, overwrite)
        finish_all([run], together, progress, lambda own: own.config.name)
        run.replace_old_run()
        return Run.of(*from_main(lambda: read_run(folder)))

"""`train`: a config and a data set to a run folder."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import yaml
from jax.experimental import multihost_utils

from jaxphase import __version__
from jaxphase.datasets.store import Dataset, is_manifest, read_manifest
from jaxphase.errors import ConfigError, OutputError
from jaxphase.outputs import remove, require_absent, require_free, staged_file, write_json, write_text, writing
from jaxphase.training.config import Config, first_difference, load_config
from jaxphase.training.devices import is_main, on_cpu
from jaxphase.training.loop import Job, fit
from jaxphase.training.network import Flat, Weights
from jaxphase.training.run import RECORD, RUN_FORMAT, SYSTEMS, WEIGHTS, Run, system_of
from jaxphase.training.splits import resolve_split
from jaxphase.training.stage import Stage
from jaxphase.training.system import prefix

_OWN_ENTRIES = (WEIGHTS, "checkpoints", "metrics.jsonl", "curves.png", "tensorboard", "config.yaml")
_FREE_TO_CHANGE = {"train": {"checkpoint_seconds", "tensorboard"}}


def _all_hosts_here(name: str) -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices(name)


class Training:
    """One run folder on its way to being finished."""

    def __init__(self, config: Config, data: Dataset, out: Path, overwrite: bool) -> None:
        self.start = Run.open(config.train.init) if config.train.init else None
        if self.start:
            config = _shaped_like(self.start, config)
        name = SYSTEMS[config.model].feature_set
        self.config = config = config.model_copy(update={"split": resolve_split(config.split, data, name)})
        self.out, self.histories = out, dict[tuple[str, int], list[dict[str, Any]]]()
        self.system = system_of(config, data.features(name), data.taxonomy)
        if self.start:
            self.start.system(data.features(name), data.folder)
        train, validation = list(config.split.train or ()), list(config.split.validation or ())
        self.train, self.validation = data.corpus(name, train), data.corpus(name, validation) if validation else None
        self.weights: Weights = {}
        record = {
            "format_version": RUN_FORMAT,
            "jaxphase": __version__,
            "config": config.model_dump(mode="json"),
            "taxonomy": data.taxonomy.model_dump(mode="json"),
            "features": data.features(name)._asdict(),
            "attributes": data.manifest["attributes"] if name == "shot" else {},
            "labels": "events" if name == "shot" else data.manifest["labels"],
            "credit": data.manifest["credit"],
            "data": {id: data.manifest["matches"][id]["digest"] for id in train + validation},
            "seen": sorted({*train, *validation, *(self.start.record["seen"] if self.start else ())}),
        }
        self._claim(json.loads(json.dumps(record)), overwrite)

    def _claim(self, record: dict[str, Any], overwrite: bool) -> None:
        """Start the folder, or check that it holds this same run."""
        ours = is_manifest(self.out / RECORD)
        resuming = ours and not overwrite
        if resuming:
            old = read_manifest(self.out, RECORD, "run folder", RUN_FORMAT)
            configs = (
                Config.checked(one["config"], self.out).model_dump(exclude=_FREE_TO_CHANGE) for one in (old, record)
            )
            rest = {key: record[key] for key in ("taxonomy", "features", "labels", "data")}
            if difference := first_difference(*configs) or first_difference(old, rest):
                raise OutputError(
                    f"{self.out}: holds another run ({difference}); choose another folder or pass --overwrite"
                )
        elif not ours:
            require_free(self.out, overwrite)
            require_absent(self.out, (RECORD, *_OWN_ENTRIES))
        _all_hosts_here("checked")
        if is_main():
            with writing(self.out):
                for entry in () if resuming else _OWN_ENTRIES:
                    remove(self.out / entry)
            if not resuming:
                write_json(self.out / RECORD, record)
            write_text(self.out / "config.yaml", yaml.safe_dump(record["config"], sort_keys=False))
        _all_hosts_here("claimed")

    @property
    def finished(self) -> bool:
        return (self.out / WEIGHTS).is_file()

    def _initial(self, stage: Stage, member: int) -> Flat:
        """Fresh weights, or those of `train.init`. Under another taxonomy its heads start afresh."""
        fresh = stage.network.initial(self.config.train.seed, member)
        if not self.start:
            return fresh
        same = self.start.taxonomy.same_classes(self.system.taxonomy) or stage.name == "shots"
        own, theirs = stage.network.named(fresh), prefix(stage, member % self.start.config.train.members)
        taken = {
            name: self.start.weights.get(theirs + name, own[name])
            for name in own
            if same or not name.startswith("head")
        }
        return stage.network.flat(own | taken)

    def job(self, stage: Stage, member: int) -> Job:
        if not stage.pieces(self.train, np.random.default_rng(0)):
            raise ConfigError(f"the training matches have no labels for the network '{stage.name}'")

        def report(history: list[dict[str, Any]]) -> None:
            self.histories[stage.name, member] = history
            if is_main():
                write_text(self.out / "metrics.jsonl", "".join(json.dumps(line) + "\n" for line in self.lines()))
                if self.config.train.tensorboard and history:
                    _to_tensorboard(self.out / "tensorboard" / f"{stage.name}.{member}", history[-1])

        folder = self.out / "checkpoints" / f"{stage.name}.{member}"
        with writing(folder):
            return Job(
                stage,
                self.train,
                self.validation,
                self._initial(stage, member),
                (self.config.train.seed, member),
                folder,
                report,
            )

    def lines(self) -> list[dict[str, Any]]:
        return [
            {"network": name, "member": member} | line
            for (name, member), lines in self.histories.items()
            for line in lines
        ]

    def finish(self) -> None:
        weights = self.system.finish(self.weights, self.train, self.validation, self.config.train.seed)
        if is_main():
            with staged_file(self.out / WEIGHTS) as scratch:
                np.savez(scratch, allow_pickle=False, **weights)
        _all_hosts_here("finished")


def _to_tensorboard(folder: Path, line: dict[str, Any]) -> None:
    from tensorboardX import SummaryWriter

    with writing(folder), SummaryWriter(str(folder)) as writer:
        for key in ("loss", "validation"):
            if line[key] is not None:
                writer.add_scalar(key, line[key], line["epoch"])


def _shaped_like(start: Run, config: Config) -> Config:
    if start.config.model != config.model or not start.weights:
        raise ConfigError(f"train.init: '{start.name}' is a {start.config.model} model, not a {config.model} model")
    return config.model_copy(update={part: getattr(start.config, part) for part in ("graph", "temporal", "paper")})


def train_together(
    trainings: list[Training], together: bool | None, progress: bool, title: Callable[[Training], str]
) -> None:
    """Finish runs of one system. On an accelerator their networks train together under `vmap`, unless told not to."""
    trainings = [training for training in trainings if not training.finished]
    together = not on_cpu() if together is None else together
    for group in [trainings] if together and trainings else [[training] for training in trainings]:
        for stage in group[0].system.stages:
            wanted = [(training, member) for training in group for member in range(training.config.train.members)]
            for batch in [wanted] if together else [[one] for one in wanted]:
                jobs = [training.job(stage, member) for training, member in batch]
                count = f" × {len(jobs)}" if len(jobs) > 1 else ""
                fit(jobs, f"{title(batch[0][0])}: {stage.name}{count}", progress)
                for (training, member), job in zip(batch, jobs):
                    training.weights |= stage.network.named(job.best, prefix(stage, member))
        for training in group:
            training.finish()


def train(
    config: str | Path | Config,
    data: str | Path | Dataset,
    out: str | Path,
    overrides: Iterable[str] | Mapping[str, Any] = (),
    *,
    overwrite: bool = False,
    together: bool | None = None,
    progress: bool = False,
) -> Run:
    """Train a model, or carry on with an interrupted run. A finished run is returned as it is.

    Args:
        config: The name of a bundled config, or a YAML file.
        data: A prepared data set.
        out: The run folder.
        overrides: Such as `["train.epochs=5"]` or `{"train.epochs": 5}`.
        overwrite: Start again in a folder that holds another run.
        together: Whether the members of an ensemble train under `vmap`. By default they do on accelerators.
        progress: Show a progress bar.
    """
    training = Training(load_config(config, overrides), Dataset.open(data), Path(out), overwrite)
    train_together([training], together, progress, lambda training: training.config.name)
    return Run.open(Path(out))

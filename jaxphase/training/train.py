"""`train`: a config and a data set to a run folder."""

import contextlib
import dataclasses
import functools
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxphase import __version__
from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.files import local_path
from jaxphase.outputs import staged_file, write_json, write_text, writing
from jaxphase.ownership import locked
from jaxphase.training import run_folder
from jaxphase.training.config import Config, load_config
from jaxphase.training.devices import is_main, on_cpu
from jaxphase.training.fine_tuning import Corrections, continuing, starting_run
from jaxphase.training.loop import Job, fit
from jaxphase.training.memory import require_room, running_out
from jaxphase.training.network import Flat, Weights
from jaxphase.training.run import RUN_FORMAT, SYSTEMS, WEIGHTS, Run, system_of
from jaxphase.training.splits import resolve_split
from jaxphase.training.stage import Lessons, Stage
from jaxphase.training.system import PhaseSystem, prefix
from jaxphase.training.tgan_system import TganSystem

FINE_TUNING = "fine-tuning.json"


def _all_hosts_here(name: str) -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices(name)


def held(out: str | Path) -> contextlib.AbstractContextManager[Path]:
    """The output folder, locked by the one host that writes it."""
    return locked(out) if is_main() else contextlib.nullcontext(local_path(out))


class Training:
    """One run folder on its way to being finished."""

    def __init__(self, config: Config, data: Dataset, out: Path, overwrite: bool, repeat: bool = True) -> None:
        require_room(config.train)
        if is_main() and not (out / WEIGHTS).is_file():
            run_folder.replace_with_finished(out)
        self.start = start = starting_run(config, data)
        if start:
            config = continuing(start, config, data)
        name = SYSTEMS[config.model].feature_set
        self.config = config = config.model_copy(update={"split": resolve_split(config.split, data, name)})
        self.out, self.histories = out, dict[tuple[str, int], list[dict[str, Any]]]()
        self.data, self.system = data, system_of(config, data.features(name), data.taxonomy)
        if start:
            start.system(data.features(name), data.folder)
        train, validation = list(config.split.train or ()), list(config.split.validation or ())
        self.train, self.validation = data.corpus(name, train), data.corpus(name, validation) if validation else None
        self.weights: Weights = {}
        self.keeps_answers = bool(start and name != "shot" and start.taxonomy.same_classes(data.taxonomy))
        entries = {id: data.manifest["matches"][id] for id in train + validation}
        origins = data.origins(train)
        record = {
            "format_version": RUN_FORMAT,
            "jaxphase": __version__,
            "config": config.model_dump(mode="json"),
            "taxonomy": data.taxonomy.model_dump(mode="json"),
            "features": data.features(name)._asdict(),
            "attributes": data.manifest["attributes"] if name == "shot" else {},
            "labels": "events" if name == "shot" else "user" if self.keeps_answers and "user" in origins else origins,
            "credit": data.manifest["credit"],
            "data": {id: entry["digest"] for id, entry in entries.items()},
            "seen": sorted({*entries, *(start.record["seen"] if start else ())}),
            "signatures": (start.record.get("signatures", {}) if start else {})
            | {id: entry["signature"] for id, entry in entries.items()},
            "start": start
            and hashlib.sha256(b"".join(own.tobytes() for own in start.weights.values())).hexdigest()[:24],
        }
        record = json.loads(json.dumps(record))
        self.folder, begun = run_folder.place_for(out, record, overwrite, repeat)
        _all_hosts_here("checked")
        if is_main() and not begun:
            run_folder.begin(self.folder, record)
        _all_hosts_here("claimed")

    @property
    def finished(self) -> bool:
        return (self.folder / WEIGHTS).is_file()

    @functools.cached_property
    def corrections(self) -> Corrections:
        assert self.start
        before = self.start.system(self.train.features, self.data.folder).predict(self.start.weights, self.train)
        return Corrections.of(self.data, list(self.config.split.train or ()), self.train, before.decoded)

    def _lessons(self, stage: Stage, initial: Flat) -> tuple[Stage, Lessons]:
        corpus = self.train
        if self.keeps_answers and isinstance(self.system, TganSystem):
            anchored = self.corrections.with_blends()
            corpus = anchored.corpus
            targets = anchored.targets(self.system.scores([initial], corpus).logits, self.config.loss.corrections)
            return self.system.anchored_stage, Lessons(
                corpus, targets, functools.partial(anchored.pieces, stage.settings.row)
            )
        if self.keeps_answers:
            corpus = dataclasses.replace(corpus, labels=self.corrections.wanted)
        return stage, Lessons(corpus, stage.targets(corpus), functools.partial(stage.pieces, corpus))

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
        initial = self._initial(stage, member)
        stage, lessons = self._lessons(stage, initial)
        if not lessons.pieces(np.random.default_rng(0)):
            raise ConfigError(f"the training matches have no labels for the network '{stage.name}'")

        def report(history: list[dict[str, Any]]) -> None:
            self.histories[stage.name, member] = history
            if is_main():
                write_text(self.folder / "metrics.jsonl", "".join(json.dumps(line) + "\n" for line in self.lines()))
                if self.config.train.tensorboard and history:
                    _to_tensorboard(self.folder / "tensorboard" / f"{stage.name}.{member}", history[-1])

        folder = self.folder / "checkpoints" / f"{stage.name}.{member}"
        with writing(folder):
            return Job(
                stage,
                lessons,
                self.validation,
                initial,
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
        if self.start and self.keeps_answers and "frequency" in self.start.weights:
            self.weights["frequency"] = self.start.weights["frequency"]
        weights = self.system.finish(self.weights, self.train, self.validation, self.config.train.seed)
        if self.keeps_answers and isinstance(self.system, PhaseSystem):
            outcome = self.corrections.outcome(
                self.system.predict(weights, self.train).decoded, self.data.taxonomy.names
            )
            if is_main():
                write_json(self.folder / FINE_TUNING, outcome)
        if is_main():
            with staged_file(self.folder / WEIGHTS) as scratch:
                np.savez(scratch, allow_pickle=False, **weights)
        _all_hosts_here("finished")

    def replace_old_run(self) -> None:
        if is_main() and self.folder != self.out:
            run_folder.replace_with_finished(self.out)
        self.folder = self.out
        _all_hosts_here("replaced")


def _to_tensorboard(folder: Path, line: dict[str, Any]) -> None:
    from tensorboardX import SummaryWriter

    with writing(folder), SummaryWriter(str(folder)) as writer:
        for key in ("loss", "validation"):
            if line[key] is not None:
                writer.add_scalar(key, line[key], line["epoch"])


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
                with running_out():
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
        overwrite: Replace a run that is in the folder. It stays until the new one has finished.
        together: Whether the members of an ensemble train under `vmap`. By default they do on accelerators.
        progress: Show a progress bar.
    """
    config, data = load_config(config, overrides), Dataset.open(data)
    with held(out) as folder:
        training = Training(config, data, folder, overwrite)
        train_together([training], together, progress, lambda training: training.config.name)
        training.replace_old_run()
        return Run.open(folder)

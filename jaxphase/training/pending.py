"""A run folder on its way to being finished."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from jaxphase import __version__
from jaxphase.backend.devices import all_hosts_here, is_main
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.outputs import staged_file, write_json, write_text, writing
from jaxphase.registry import FEATURES, LAYERS, LOSSES, MODELS
from jaxphase.runs import folder as run_folder
from jaxphase.runs.migrations import RUN_FORMAT
from jaxphase.runs.run import WEIGHTS, Run
from jaxphase.systems.catalogue import feature_set, system_of, task_of
from jaxphase.systems.config import Config, nested
from jaxphase.systems.config_files import Written, changed
from jaxphase.systems.network import OCCLUDED_BY, Variables, Weights
from jaxphase.systems.system import Objective
from jaxphase.training.fine_tuning import Corrections
from jaxphase.training.memory import require_room
from jaxphase.training.splits import resolve_split
from jaxphase.training.starting import continuing, fits_classes, starting_run, starting_variables
from jaxphase.training.trainer import History, Trainer


def _plugged_in_parts(config: Config) -> dict[str, str | None]:
    """Their names, each with a digest of its source, so that a run of changed code is known for another run."""
    named = {MODELS: config.model, LAYERS: config.get("graph.backbone"), LOSSES: config.get("loss.name")}
    parts = [
        (registry.kind, registry[name]) for registry, name in (named | {FEATURES: feature_set(config)}).items() if name
    ]
    return {f"{kind} {part.name}": part.digest for kind, part in parts if not part.is_built_in}


class PendingRun:
    def __init__(self, written: Written, data: Dataset, out: Path, overwrite: bool, repeat: bool = True) -> None:
        """Settles the config, and claims the folder. `repeat` is as for `runs.folder.place_for`."""
        self.data, self.out = data, out
        require_room(written)
        if is_main() and not (out / WEIGHTS).is_file():
            run_folder.replace_with_finished(out)
        config = written.checked()
        self.start = starting_run(config, data)
        config = continuing(self.start, written, data) if self.start else config
        self.task, features = task_of(config), feature_set(config)
        if OCCLUDED_BY not in data.features(features).nodes and "train.occlusion" not in written.given:
            config = changed(config, {"train.occlusion": 0})
        self.config = config.model_copy(update={"split": resolve_split(config.split, data, features)})

        self.matches, validation = list(self.config.split.train or ()), list(self.config.split.validation or ())
        self.train, self.validation = self._corpus(self.matches), self._corpus(validation) if validation else None
        self.corrections = self._corrections(self.start) if self.start else None
        self.taxonomy = self.corrections.permitting(data.taxonomy) if self.corrections else data.taxonomy
        self.system = system_of(self.config, self.train.features, self.taxonomy)
        self.objectives: list[Objective] = self.system.objectives
        self.weights: Weights = {}
        self.histories: dict[tuple[str, int], History] = {}

        record = self._record(self.matches + validation)
        self.folder, begun = run_folder.place_for(out, record, overwrite, repeat)
        all_hosts_here("checked")
        if is_main() and not begun:
            run_folder.begin(self.folder, record)
        all_hosts_here("claimed")

    def _corpus(self, matches: list[str]) -> Corpus:
        corpus = self.data.corpus(feature_set(self.config), matches)
        return self.start.reading(corpus, self.data.folder)[1] if self.start else corpus

    def _corrections(self, start: Run) -> Corrections | None:
        if not (self.task.has_classes and fits_classes(start, self.data)):
            return None
        before = start.reading(self.train, self.data.folder)[0].predict(start.weights, self.train).decoded
        return Corrections.of(self.data, self.matches, self.train, before)

    def _record(self, matches: list[str]) -> dict[str, Any]:
        entries = {id: self.data.manifest["matches"][id] for id in matches}
        origins = self.task.origins(self.data, self.matches)
        earlier = self.start.record if self.start else {"seen": [], "signatures": {}}
        start_weights = b"".join(own.tobytes() for own in self.start.weights.values()) if self.start else None
        record = {
            "format_version": RUN_FORMAT,
            "jaxphase": __version__,
            "config": nested(self.config.flat()),
            "parts": _plugged_in_parts(self.config),
            "taxonomy": self.taxonomy.model_dump(mode="json"),
            "features": self.train.features._asdict(),
            "attributes": self.task.attributes(self.data),
            "labels": "user" if self.corrections and "user" in origins else origins,
            "credit": self.data.manifest["credit"],
            "data": {id: entry["digest"] for id, entry in entries.items()},
            "seen": sorted({*entries, *earlier["seen"]}),
            "signatures": earlier["signatures"] | {id: entry["signature"] for id, entry in entries.items()},
            "start": start_weights and hashlib.sha256(start_weights).hexdigest()[:24],
        }
        return json.loads(json.dumps(record))

    @property
    def finished(self) -> bool:
        return (self.folder / WEIGHTS).is_file()

    def trainer(self, objective: Objective, member: int) -> Trainer:
        initial, corpus = objective.network.initial(objective.settings.seed, member), self.train
        if self.start:
            initial = starting_variables(self.start, objective, member, initial, self.data)
        if self.corrections:
            objective, corpus = self.corrections.lesson(self.system, objective, initial)
        if not objective.pieces(corpus, np.random.default_rng(0)):
            raise ConfigError(f"the training matches have no labels for the network '{objective.name}'")

        def report(history: History) -> None:
            self.histories[objective.name, member] = history
            if is_main():
                self._write_metrics()
                if objective.settings.tensorboard and history:
                    _to_tensorboard(self.folder / "tensorboard" / f"{objective.name}.{member}", history[-1])

        checkpoints = self.folder / "checkpoints" / f"{objective.name}.{member}"
        with writing(checkpoints):
            return Trainer(objective, corpus, self.validation, initial, member, checkpoints, report)

    def _write_metrics(self) -> None:
        lines = [
            json.dumps({"network": name, "member": member} | line) + "\n"
            for (name, member), history in self.histories.items()
            for line in history
        ]
        write_text(self.folder / "metrics.jsonl", "".join(lines))

    def keep(self, objective: Objective, member: int, best: Variables) -> None:
        self.weights |= objective.network.named(best, objective.prefix(member))

    def finish(self) -> None:
        """Once every network has been kept."""
        if self.start and self.corrections and "frequency" in self.start.weights:
            self.weights["frequency"] = self.start.weights["frequency"]
        weights = self.system.finish(self.weights, self.train, self.validation)
        if self.corrections:
            outcome = self.corrections.outcome(self.system.predict(weights, self.train).decoded, self.taxonomy.names)
            if is_main():
                write_json(self.folder / run_folder.FINE_TUNING, outcome)
        if is_main():
            with staged_file(self.folder / WEIGHTS) as scratch:
                np.savez(scratch, allow_pickle=False, **weights)
        all_hosts_here("finished")

    def replace_old_run(self) -> None:
        if is_main() and self.folder != self.out:
            run_folder.replace_with_finished(self.out)
        self.folder = self.out
        all_hosts_here("replaced")


def _to_tensorboard(folder: Path, line: dict[str, Any]) -> None:
    from tensorboardX import SummaryWriter

    with writing(folder), SummaryWriter(str(folder)) as writer:
        for key in ("loss", "validation"):
            if line[key] is not None:
                writer.add_scalar(key, line[key], line["epoch"])

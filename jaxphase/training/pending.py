"""A run folder on its way to being finished."""

import hashlib
import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np

from jaxphase import __version__
from jaxphase.backend.hardware import Hardware, find_hardware
from jaxphase.backend.hosts import from_main
from jaxphase.buckets import upload
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.outputs import write_arrays, write_json, write_text, writing
from jaxphase.registry import FEATURES, LAYERS, LOSSES, MODELS
from jaxphase.runs import folder as run_folder
from jaxphase.runs.migrations import RUN_FORMAT
from jaxphase.runs.run import WEIGHTS, Run
from jaxphase.systems.catalogue import feature_set, system_of, task_of
from jaxphase.systems.config import Config, nested
from jaxphase.systems.config_files import Written, changed
from jaxphase.systems.network import OCCLUDED_BY, Variables, Weights
from jaxphase.systems.system import Objective
from jaxphase.training.defaults import filling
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
        found = find_hardware()
        self.hardware = from_main(lambda: self._hardware(found, overwrite, repeat))
        config = written.checked()
        self.start = starting_run(config, data)
        config = continuing(self.start, written, data) if self.start else config
        self.task, features = task_of(config), feature_set(config)
        if OCCLUDED_BY not in data.features(features).nodes and "train.occlusion" not in written.given:
            config = changed(config, {"train.occlusion": 0})
        self.config = config.model_copy(update={"split": resolve_split(config.split, data, features)})

        self.matches, validation = list(self.config.split.train or ()), list(self.config.split.validation or ())
        self.train, self.validation = self._corpus(self.matches), self._corpus(validation) if validation else None
        self.config = filling(self.hardware, self.config, written, len(self.train.sequence))
        self.corrections = self._corrections(self.start) if self.start else None
        self.taxonomy = self.corrections.permitting(data.taxonomy) if self.corrections else data.taxonomy
        self.system = system_of(self.config, self.train.features, self.taxonomy)
        self.objectives: list[Objective] = self.system.objectives
        self.weights: Weights = {}
        self.histories: dict[tuple[str, int], History] = {}

        record = self._record(self.matches + validation)
        self.folder, self.finished = from_main(lambda: self._claim(record, overwrite, repeat))

    def _hardware(self, found: Hardware, overwrite: bool, repeat: bool) -> dict[str, Any]:
        """A run that carries on keeps the defaults of the hardware on which it began."""
        if not (self.out / WEIGHTS).is_file():
            run_folder.replace_with_finished(self.out)
        return run_folder.recorded_hardware(self.out, overwrite, repeat) or found._asdict()

    def _claim(self, record: dict[str, Any], overwrite: bool, repeat: bool) -> tuple[Path, bool]:
        """The folder in which this run trains, and whether it has finished there."""
        folder, begun = run_folder.place_for(self.out, record, overwrite, repeat)
        if not begun:
            run_folder.begin(folder, record)
        return folder, (folder / WEIGHTS).is_file()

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
            "hardware": self.hardware,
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

    def trainer(self, objective: Objective, member: int) -> Trainer:
        initial, corpus = objective.network.initial(objective.settings.seed, member), self.train
        if self.start:
            initial = starting_variables(self.start, objective, member, initial, self.data)
        if self.corrections:
            objective, corpus = self.corrections.lesson(self.system, objective, initial)
        if not len(objective.spans(corpus, np.random.default_rng(0)).start):
            raise ConfigError(f"the training matches have no labels for the network '{objective.name}'")

        def report(history: History) -> None:
            written = len(self.histories.get((objective.name, member), history))
            self.histories[objective.name, member] = history
            self._write_metrics()
            if objective.settings.tensorboard and history[written:]:
                _to_tensorboard(self.folder / "tensorboard" / f"{objective.name}.{member}", history[written:])

        checkpoints = self.folder / "checkpoints" / f"{objective.name}.{member}"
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
        from_main(self._finish)

    def _finish(self) -> None:
        if self.start and self.corrections and "frequency" in self.start.weights:
            self.weights["frequency"] = self.start.weights["frequency"]
        weights = self.system.finish(self.weights, self.train, self.validation)
        if self.corrections:
            outcome = self.corrections.outcome(self.system.predict(weights, self.train).decoded, self.taxonomy.names)
            write_json(self.folder / run_folder.FINE_TUNING, outcome)
        write_arrays(self.folder / WEIGHTS, weights)
        upload(self.folder)

    def replace_old_run(self) -> None:
        from_main(lambda: run_folder.replace_with_finished(self.out) if self.folder != self.out else None)


def _to_tensorboard(folder: Path, lines: History) -> None:
    from tensorboardX import SummaryWriter

    with writing(folder), SummaryWriter(str(folder)) as writer:
        for line, key in itertools.product(lines, ("loss", "validation")):
            if line[key] is not None:
                writer.add_scalar(key, line[key], line["epoch"])

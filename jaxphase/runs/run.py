"""A run folder: everything needed to use a trained model and to know where it came from. Nothing is pickled.

run.json         format version, resolved config, taxonomy, feature list, origin of the labels, matches used
config.yaml      the same config, to read or to train from
weights.npz      the chosen weights by name; written last, so it marks the run as finished
metrics.jsonl    one line per epoch
checkpoints/     Orbax checkpoints, from which training resumes
"""

import dataclasses
from pathlib import Path
from typing import Any, Literal

from jaxphase.buckets import Download
from jaxphase.bundled import bundled
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.origins import in_words
from jaxphase.datasets.store import Dataset, read_arrays, read_manifest
from jaxphase.errors import ConfigError, InputError
from jaxphase.files import url_of
from jaxphase.graphs.tensors import Features
from jaxphase.runs.locating import RECORD, WEIGHTS, run_folder
from jaxphase.runs.migrations import RUN_FORMAT, current_record, current_weights
from jaxphase.systems.catalogue import feature_set, system_of, task_of
from jaxphase.systems.config_files import load_config, stored
from jaxphase.systems.network import Weights
from jaxphase.systems.tasks.task import Outcome, Task
from jaxphase.taxonomy import Taxonomy, load_taxonomy
from jaxphase.tracking.match import same_match


def read_record(folder: Path) -> dict[str, Any]:
    try:
        return current_record(read_manifest(folder, RECORD, "run folder", RUN_FORMAT), folder / RECORD)
    except (KeyError, AttributeError) as error:
        raise InputError(f"{folder / RECORD}: damaged ({error} is missing or wrong)") from error


def read_run(folder: Path) -> tuple[Path, dict[str, Any], Weights]:
    """Plain data, which one host can pass to the others."""
    record = read_record(folder)
    if not (folder / WEIGHTS).is_file():
        raise InputError(f"{folder}: has no {WEIGHTS}; if training has not finished, the same command carries on")
    return folder, record, read_arrays(folder / WEIGHTS)


@dataclasses.dataclass(frozen=True)
class Run:
    name: str
    config: Any = dataclasses.field(repr=False)
    """Its system's own `Config`."""
    taxonomy: Taxonomy = dataclasses.field(repr=False)
    features: Features | None = dataclasses.field(repr=False)
    """`None` for the rules, which take any."""
    weights: Weights = dataclasses.field(repr=False)
    record: dict[str, Any] = dataclasses.field(repr=False)

    @classmethod
    def open(cls, model: "str | Path | Run") -> "Run":
        """A run folder or its URL, the name of a shipped model, or `rules`."""
        if isinstance(model, Run):
            return model
        if url := url_of(model):
            download = Download(url, RECORD)
            download.fetch([WEIGHTS], again=True)
            model = download.local
        folder = run_folder(model)
        if isinstance(model, str) and not (folder / RECORD).is_file():
            if model == "rules":
                record: dict[str, Any] = {"labels": "rules", "seen": [], "data": {}, "signatures": {}, "attributes": {}}
                return cls("rules", load_config("rules"), load_taxonomy("paper"), None, {}, record)
            if not folder.is_dir():
                shipped = ", ".join(bundled("shipped"))
                raise InputError(f"{model}: no such run folder, and no shipped model ({shipped}, rules)")
        return cls.of(*read_run(folder))

    @classmethod
    def of(cls, folder: Path, record: dict[str, Any], weights: Weights) -> "Run":
        try:
            return cls(
                name=folder.resolve().name,
                config=stored(record["config"], folder / RECORD).checked(),
                taxonomy=Taxonomy.checked(record["taxonomy"], folder / RECORD),
                features=Features.from_json(record["features"]),
                weights=current_weights(weights, record["format_version"]),
                record=record,
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{folder / RECORD}: damaged ({error} is missing or wrong)") from error

    @property
    def task(self) -> Task:
        return task_of(self.config)

    @property
    def feature_set(self) -> str:
        return feature_set(self.config)

    @property
    def labels(self) -> str:
        """Where the labels that it learned from came from, in words."""
        return in_words(self.record["labels"])

    def seen(self, data: Dataset) -> dict[str, Literal["run", "start"]]:
        """Which matches of a data set, under any name, this run learned from, or the model that it started from."""
        own, signatures = self.record["data"], self.record["signatures"]
        seen: dict[str, Literal["run", "start"]] = {}
        for id, entry in data.manifest["matches"].items():
            names = {id, *(name for name, other in signatures.items() if same_match(entry["signature"], other))}
            names |= {name for name, digest in own.items() if digest == entry["digest"]}
            if names & set(self.record["seen"]):
                seen[id] = "run" if names & set(own) else "start"
        return seen

    def reading(self, corpus: Corpus, source: object) -> tuple[Any, Corpus]:
        """The system, and the corpus with just the columns that it was trained on. They are picked by name."""
        features = self.features or corpus.features
        if lack := features.lacking_in(corpus.features):
            again = "; prepare the data set again" * isinstance(source, Path)
            raise ConfigError(f"the model '{self.name}' and {source} have other features: {lack}{again}")
        return system_of(self.config, features, self.taxonomy), corpus.with_features(features)

    def outcome(self, data: Dataset, matches: list[str]) -> Outcome:
        """Its predictions on matches of a data set, beside the truth."""
        if mismatch := self.task.mismatch(self.taxonomy, self.record["attributes"], data):
            raise ConfigError(f"the model '{self.name}' {mismatch}")
        system, corpus = self.reading(data.corpus(self.feature_set, matches), data.folder)
        return self.task.outcome(system, self.weights, corpus, data, matches)


def load_network(model: str | Path | Run, member: int = 0, network: str | None = None) -> Any:
    """A trained network as a Flax NNX module in evaluation mode, to call as `module(graphs, sequence)` on one row.

    Args:
        model: A run folder, or a shipped model.
        member: Which one of an ensemble.
        network: Which one of a system that has several, by its name in `metrics.jsonl`. By default, the first.
    """
    run = Run.open(model)
    objectives = system_of(run.config, run.features, run.taxonomy).objectives if run.features else []
    chosen = next((own for own in objectives if network in (None, own.name)), None)
    if chosen is None or not 0 <= member < chosen.settings.members:
        listed = ", ".join(f"{own.settings.members} of '{own.name}'" for own in objectives) or "none"
        raise ConfigError(f"the model '{run.name}' has no such network; it has {listed}")
    return chosen.network.module(chosen.network.leaves(chosen.members(run.weights)[member]))

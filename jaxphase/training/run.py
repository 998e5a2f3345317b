"""A run folder: everything needed to use a trained model and to know where it came from. Nothing is pickled.

run.json         format version, resolved config, taxonomy, feature list, origin of the labels, matches used
config.yaml      the same config, to read or to train from
weights.npz      the chosen weights by name; written last, so it marks the run as finished
metrics.jsonl    one line per epoch
checkpoints/     Orbax checkpoints, from which training resumes
"""

import dataclasses
import functools
from pathlib import Path
from typing import Any, Literal

from jaxphase.bundled import bundled
from jaxphase.datasets.origins import in_words
from jaxphase.datasets.store import Dataset, read_arrays, read_manifest
from jaxphase.errors import ConfigError, InputError
from jaxphase.files import local_path
from jaxphase.graphs.tensors import Features
from jaxphase.taxonomy import Taxonomy, load_taxonomy
from jaxphase.tracking.match import same_match
from jaxphase.training.config import Config, Split, load_config
from jaxphase.training.network import Weights
from jaxphase.training.paper_systems import ForestSystem, PaperSystem, RulesSystem
from jaxphase.training.shot_systems import LogisticSystem, ShotNetworkSystem
from jaxphase.training.system import System
from jaxphase.training.tgan_system import TganSystem

RUN_FORMAT = 1
RECORD, WEIGHTS = "run.json", "weights.npz"
SYSTEMS: dict[str, type[System]] = {
    "tgan": TganSystem,
    "tgan-paper": PaperSystem,
    "forest": ForestSystem,
    "rules": RulesSystem,
    "shot": ShotNetworkSystem,
    "logistic": LogisticSystem,
    "ball-x": LogisticSystem,
}


@functools.lru_cache(maxsize=8)
def _system(config: Config, features: Features, taxonomy: Taxonomy) -> System:
    return SYSTEMS[config.model](config, features, taxonomy)


def system_of(config: Config, features: Features, taxonomy: Taxonomy) -> System:
    """Folds and seeds get the same system, and so share its compiled programs."""
    train = config.train.model_copy(update={"seed": 0, "init": None})
    return _system(config.model_copy(update={"name": "", "split": Split(), "train": train}), features, taxonomy)


@dataclasses.dataclass(frozen=True)
class Run:
    name: str
    config: Config = dataclasses.field(repr=False)
    taxonomy: Taxonomy = dataclasses.field(repr=False)
    features: Features | None = dataclasses.field(repr=False)
    """`None` for the rules, which take any."""
    weights: Weights = dataclasses.field(repr=False)
    record: dict[str, Any] = dataclasses.field(repr=False)

    @classmethod
    def open(cls, model: "str | Path | Run") -> "Run":
        """A run folder, the name of a shipped model, or `rules`."""
        if isinstance(model, Run):
            return model
        folder, shipped = local_path(model), bundled("shipped")
        if isinstance(model, str) and not (folder / RECORD).is_file():
            if model == "rules":
                return cls(
                    "rules", load_config("rules"), load_taxonomy("paper"), None, {}, {"labels": "rules", "seen": []}
                )
            if model not in shipped and not folder.is_dir():
                raise InputError(f"{model}: no such run folder, and no shipped model ({', '.join(shipped)}, rules)")
            folder = shipped.get(model, folder)
        record = read_manifest(folder, RECORD, "run folder", RUN_FORMAT)
        if not (folder / WEIGHTS).is_file():
            raise InputError(f"{folder}: has no {WEIGHTS}; if training has not finished, the same command carries on")
        try:
            config = Config.checked(record["config"], folder / RECORD)
            taxonomy = Taxonomy.checked(record["taxonomy"], folder / RECORD)
            return cls(
                folder.resolve().name,
                config,
                taxonomy,
                Features.from_json(record["features"]),
                read_arrays(folder / WEIGHTS),
                record,
            )
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / RECORD}: damaged ({error} is missing or wrong)") from error

    @property
    def feature_set(self) -> str:
        return SYSTEMS[self.config.model].feature_set

    @property
    def labels(self) -> str:
        """Where the labels that it learned from came from, in words."""
        return in_words(self.record["labels"])

    def seen(self, data: Dataset) -> dict[str, Literal["run", "start"]]:
        """Which matches of a data set, under any name, this run learned from, or the model that it started from."""
        own, signatures = self.record.get("data", {}), self.record.get("signatures", {})
        seen: dict[str, Literal["run", "start"]] = {}
        for id, entry in data.manifest["matches"].items():
            names = {id, *(name for name, other in signatures.items() if same_match(entry["signature"], other))}
            names |= {name for name, digest in own.items() if digest == entry["digest"]}
            if names & set(self.record["seen"]):
                seen[id] = "run" if names & set(own) else "start"
        return seen

    def system(self, features: Features, source: object) -> Any:
        """The system, once it is known that the graphs from `source` have the features that it was trained on."""
        if self.features is not None and (difference := self.features.difference(features)):
            raise ConfigError(f"the model '{self.name}' and {source} have other features: {difference}")
        return system_of(self.config, features, self.taxonomy)

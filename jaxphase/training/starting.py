"""Starting from another run's weights, with `train.init`."""

from typing import Any

from jaxphase.bundled import bundled
from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.runs.run import Run
from jaxphase.systems.catalogue import feature_set
from jaxphase.systems.config import Config
from jaxphase.systems.config_files import Written
from jaxphase.systems.network import Variables
from jaxphase.systems.system import Objective

_NOT_SHAPE = ("name", "model", "split.", "train.", "loss.", "decode.")
_NOT_IN_ANCHORED_LOSS = {"loss.name", "loss.balance", "loss.smoothness"}
_MAY_DIFFER = ("dropout", "epoch_share")


def starting_run(config: Config, data: Dataset) -> Run | None:
    """The run that `train.init` names. `auto` is the shipped one with these features and the data's taxonomy."""
    init = config.get("train.init")
    if init != "auto":
        return Run.open(init) if init else None
    shipped = {name: Run.open(folder) for name, folder in bundled("shipped").items()}
    alike = [
        run for run in shipped.values() if (run.config.model, run.feature_set) == (config.model, feature_set(config))
    ]
    fitting = [run for run in alike if fits_classes(run, data)]
    return fitting[0] if fitting else shipped.get(feature_set(config), shipped["tgan"])


def fits_classes(start: Run, data: Dataset) -> bool:
    return not start.task.has_classes or start.taxonomy.same_classes(data.taxonomy)


def continuing(start: Run, written: Written, data: Dataset) -> Config:
    """The config with the starting model's shape and, unless they are given, its members and its decoding."""
    config, theirs = written.checked(), start.config.flat()
    if start.config.model != config.model or not start.weights:
        raise ConfigError(f"train.init: '{start.name}' is a {start.config.model} model, not a {config.model} model")
    if start.task.has_classes and fits_classes(start, data) and config.get("loss.corrections"):
        for path in written.given.keys() & _NOT_IN_ANCHORED_LOSS:
            if config.get(path) != type(config.get("loss")).model_fields[path.partition(".")[2]].default:
                raise ConfigError(f"{path} makes no difference to fine-tuning, which has a loss of its own")
    own: dict[str, Any] = config.flat(given_only=True)
    shape = {path: value for path, value in theirs.items() if not path.startswith(_NOT_SHAPE)}
    shape = {path: own.get(path, value) if path.endswith(_MAY_DIFFER) else value for path, value in shape.items()}
    for path in written.given.keys() & shape.keys():
        if config.flat().get(path, shape[path]) != shape[path]:
            raise ConfigError(f"{path} cannot differ from that of train.init, '{start.name}', which has {shape[path]}")
    kept = {path: value for path, value in theirs.items() if path.startswith(("decode.", "train.members"))}
    named = {"train.init": start.name} if own["train.init"] == "auto" else {}
    return Written((kept if fits_classes(start, data) else {}) | own | shape | named, {}, config.name).checked()


def starting_variables(start: Run, objective: Objective, member: int, fresh: Variables, data: Dataset) -> Variables:
    """Under another taxonomy the heads start afresh, as does whatever else has changed its shape."""
    theirs, same = objective.prefix(member % start.config.train.members), fits_classes(start, data)
    named = objective.network.named(fresh)
    for name, own in named.items():
        trained = start.weights.get(theirs + name)
        if trained is not None and trained.shape == own.shape and (same or not name.startswith("head")):
            named[name] = trained
    return objective.network.from_named(named)

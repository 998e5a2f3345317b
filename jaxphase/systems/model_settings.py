"""The settings that come with a registered network: they are its constructor's keyword arguments."""

import inspect
from typing import Any

from jaxphase.errors import ConfigError
from jaxphase.graphs.tensors import Features
from jaxphase.registry import FEATURES, MODELS, Part
from jaxphase.settings import Settings, own_arguments, with_arguments_of
from jaxphase.systems.config import Config
from jaxphase.systems.network import Network, shared
from jaxphase.taxonomy import Taxonomy

_GIVEN = ("features", "classes", "rngs", "taxonomy")


class NetworkSettings(Settings):
    """The base of the group `network`."""


class NetworkConfig(Config):
    features: str | None = None
    """A registered feature set. By default, the model's own."""

    def unread(self) -> set[str]:
        """Only a model with a method `outputs` has a boundary head, and only one that says so a penalty."""
        unread, model = super().unread(), MODELS[self.model].code
        if not any(getattr(part, "has_penalty", False) for part in (model, self.get("graph.layer"))):
            unread.add("loss.penalty")
        return unread if hasattr(model, "outputs") else unread | {"loss.boundary", "decode.boundary"}


def network_groups(model: Part) -> dict[str, type[Settings]]:
    """An argument whose default is a `Settings` is a group of its own name. The plain ones make up `network`."""
    arguments = own_arguments(model.code, _GIVEN)
    groups = {name: type(own.default) for name, own in arguments.items() if isinstance(own.default, Settings)}
    plain = with_arguments_of(model.code, NetworkSettings, _GIVEN)
    return groups | ({"network": plain} if plain.model_fields else {})


def network_for(model: Part, config: Any, features: Features, classes: int, taxonomy: Taxonomy) -> Network:
    if FEATURES[features.name].task != model.task:
        raise ConfigError(f"the features '{features.name}' are not for {model.task}, as the model '{model.name}' is")
    if features.causal and not getattr(model.code, "can_be_causal", False):
        raise ConfigError(f"the features '{features.name}' are for live use, but the model '{model.name}' reads ahead")
    arguments = {name: getattr(config, name) for name in network_groups(model)}
    arguments |= dict(arguments.pop("network", ()))
    if "taxonomy" in inspect.signature(model.code.__init__).parameters:
        arguments["taxonomy"] = taxonomy
    precisions = config.train.precision, config.train.matmul_precision
    return shared(Network(model.code, features, classes, tuple(arguments.items()), *precisions))

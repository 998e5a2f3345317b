"""From the name of a registered model to its system and its config class."""

import functools
from collections.abc import Mapping
from typing import Any

import pydantic

from jaxphase.graphs.tensors import Features
from jaxphase.registry import MODELS, Part
from jaxphase.settings import Settings
from jaxphase.systems.config import Config, Split
from jaxphase.systems.phase_system import PhaseNetworkSystem
from jaxphase.systems.shot_system import ShotNetworkSystem
from jaxphase.systems.system import System
from jaxphase.systems.tasks import TASKS, Task
from jaxphase.taxonomy import Taxonomy

_AROUND_A_NETWORK: dict[str, type[System]] = {"phases": PhaseNetworkSystem, "shots": ShotNetworkSystem}


def _system_class(model: Part) -> type[System]:
    """A registered model is a whole system, or a network that its task's system trains and decodes."""
    is_system = isinstance(model.code, type) and issubclass(model.code, System)
    return model.code if is_system else _AROUND_A_NETWORK[model.task]


@functools.cache
def _with_groups(base: type[Config], groups: tuple[tuple[str, type[Settings]], ...]) -> type[Config]:
    fields: dict[str, Any] = {name: (group, pydantic.Field(default_factory=group)) for name, group in groups}
    return pydantic.create_model(base.__name__, __base__=base, **fields)


def config_class(values: Mapping[str, Any]) -> type[Config]:
    """The class that checks these values. It depends on the model, the layer and the loss that they name."""
    model = MODELS[str(values.get("model", "tgan"))]
    system = _system_class(model)
    groups = system.config_class.groups() | system.groups_of(model)
    own = {name: value for name, value in values.items() if isinstance(value, Mapping)}
    chosen = tuple((name, group.schema_for(own.get(name, {}))) for name, group in groups.items())
    return _with_groups(system.config_class, chosen)


def task_of(config: Config) -> Task:
    return TASKS[MODELS[config.model].task]


def feature_set(config: Config) -> str:
    return config.get("features") or MODELS[config.model].features or task_of(config).default_features


@functools.lru_cache(maxsize=64)
def _system(model: Part, config: Config, features: Features, taxonomy: Taxonomy) -> System:
    return _system_class(model)(model, config, features, taxonomy)


def system_of(config: Any, features: Features, taxonomy: Taxonomy) -> Any:
    """Folds get the same system."""
    return _system(MODELS[config.model], config.model_copy(update={"name": "", "split": Split()}), features, taxonomy)

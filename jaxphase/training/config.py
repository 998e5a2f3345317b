"""How to train: validated YAML, with `key=value` overrides."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from jaxphase.bundled import locate
from jaxphase.errors import ConfigError
from jaxphase.models.settings import GraphSettings, PaperSettings, TemporalSettings
from jaxphase.settings import Settings, parse_yaml, read_yaml

_MAX_EXTENDS = 8


class LossSettings(Settings):
    balance: float = Field(default=0.5, ge=0, le=1)
    """A class's steps are weighted by its frequency to the power of minus this."""
    smoothness: float = Field(default=0.15, ge=0)
    boundary: float = Field(default=1.0, ge=0)
    discount: float = Field(default=1.0, gt=0, le=1)
    """Shots: a step's weight is this to the power of the steps left in its chain."""
    per_chain: bool = False
    """Shots: whether each chain's weights sum to 1."""
    auxiliary: float = Field(default=0.0, ge=0)
    """Shots: the weight of the denser outcomes."""
    penalty: float = Field(default=0.1, ge=0)
    """The weight of DiffPool's link and entropy losses."""
    corrections: float = Field(default=3.0, gt=0)
    """Fine-tuning: the weight of a corrected step, where one that is to stay as it was has 1."""
    ridge: float = Field(default=300.0, gt=0)
    """Logistic regression: the L2 penalty."""


class TrainSettings(Settings):
    epochs: int = Field(default=30, ge=1, le=100_000)
    patience: int = Field(default=20, ge=1)
    batch: int = Field(default=4, ge=1, le=65_536)
    """Rows in a step, over all devices and hosts."""
    row: int = Field(default=128, ge=8, le=8192)
    """Steps in a row."""
    learning_rate: float = Field(default=3e-3, gt=0)
    schedule: Literal["one_cycle", "constant"] = "one_cycle"
    weight_decay: float = Field(default=0.05, ge=0)
    clip: float = Field(default=1.0, gt=0)
    average: float = Field(default=0.995, ge=0, lt=1)
    """The decay per step of the moving average of weights, which is what gets validated and kept."""
    mirror: bool = True
    """Train on both mirror images of the pitch, and predict their mean."""
    occlusion: float = Field(default=0.3, ge=0, le=1)
    """The share of rows in which players far from the ball are hidden, as by a broadcast camera."""
    members: int = Field(default=1, ge=1, le=64)
    """Networks trained from different seeds, whose outputs are averaged."""
    precision: Literal["float32", "bfloat16"] = "float32"
    seed: int = Field(default=0, ge=0)
    init: str | None = None
    """A shipped model or a run folder to start from. `auto` is the shipped model that has the data's taxonomy."""
    checkpoint_seconds: float = Field(default=30.0, ge=0)
    tensorboard: bool = False


class DecodeSettings(Settings):
    switch_cost: float = 0.0
    """What a change of phase costs, in seconds of log-probability."""
    boundary: float = Field(default=0.3, ge=0)
    """The weight of the boundary head's logit in that cost."""
    prior: float = Field(default=0.0, ge=0, le=1)
    """Probabilities are multiplied by class frequency to this power. At `loss.balance` it undoes the balancing."""


class Split(Settings):
    """Whole matches. What is not named comes from the data set's recipe, or else from the matches left."""

    train: tuple[str, ...] | None = None
    validation: tuple[str, ...] | None = None
    test: tuple[str, ...] | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _without_brackets(cls, ids: Any) -> Any:
        return [id.strip() for id in str(ids).split(",")] if isinstance(ids, str | int) else ids


class Config(Settings):
    name: str = "run"
    model: Literal["tgan", "tgan-paper", "forest", "rules", "shot", "logistic", "ball-x"] = "tgan"
    graph: GraphSettings = Field(default_factory=GraphSettings)
    temporal: TemporalSettings = Field(default_factory=TemporalSettings)
    paper: PaperSettings = Field(default_factory=PaperSettings)
    loss: LossSettings = Field(default_factory=LossSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    decode: DecodeSettings = Field(default_factory=DecodeSettings)
    split: Split = Field(default_factory=Split)

    def updated(self, changes: Mapping[str, Any]) -> "Config":
        return Config.checked(_merged(self.model_dump(exclude_unset=True), changes), self.name)


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes`, whose keys may be dotted paths."""
    merged = dict(base)
    for key, value in changes.items():
        head, _, rest = str(key).partition(".")
        value = {rest: value} if rest else value
        if isinstance(value, Mapping):
            value = _merged(merged[head] if isinstance(merged.get(head), Mapping) else {}, value)
        merged[head] = value
    return merged


def _read(name: str | Path, depth: int = 0) -> dict[str, Any]:
    path = locate(name, "configs", "config")
    if depth > _MAX_EXTENDS:
        raise ConfigError(f"{path}: `extends` goes round in a circle")
    values = read_yaml(path)
    parent = values.pop("extends", None)
    if parent is not None and (path.parent / str(parent)).is_file():
        parent = path.parent / str(parent)
    return _merged({} if parent is None else _read(str(parent), depth + 1), {"name": path.stem} | values)


def load_config(config: str | Path | Config, overrides: Iterable[str] | Mapping[str, Any] = ()) -> Config:
    """A bundled config by name, or a YAML file, with overrides such as `train.epochs=5`."""
    if not isinstance(overrides, Mapping):
        pairs = [override.partition("=") for override in overrides]
        for key, equals, _ in pairs:
            if not equals:
                raise ConfigError(f"'{key}' is not of the form key=value, such as train.epochs=5")
        overrides = {key: parse_yaml(value, key) for key, _, value in pairs}
    values = config.model_dump(exclude_unset=True) if isinstance(config, Config) else _read(config)
    return Config.checked(_merged(values, overrides), getattr(config, "name", config))


def first_difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    """One setting in which two nested mappings differ, in words."""
    for key in new:
        if isinstance(old.get(key), Mapping) and isinstance(new[key], Mapping):
            if inner := first_difference(old[key], new[key]):
                return f"{key}.{inner}"
        elif old.get(key) != new[key]:
            return f"{key} was {str(old.get(key))[:60]}, and is now {str(new[key])[:60]}"
    return None

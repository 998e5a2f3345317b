"""The settings that systems share. Each system's own config class says which groups it has."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import Field, field_validator

from jaxphase.registry import LOSSES
from jaxphase.settings import Settings, with_arguments_of


class Split(Settings):
    """Whole matches. What is not named comes from the data set's recipe, or else from the matches left."""

    train: tuple[str, ...] | None = None
    validation: tuple[str, ...] | None = None
    test: tuple[str, ...] | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _without_brackets(cls, ids: Any) -> Any:
        return [id.strip() for id in str(ids).split(",")] if isinstance(ids, str | int) else ids


class SeedSettings(Settings):
    seed: int = Field(default=0, ge=0, lt=2**31)


class TrainSettings(SeedSettings):
    epochs: int = Field(default=30, ge=1, le=100_000)
    patience: int = Field(default=20, ge=1)
    """Epochs without a better validation score, after which training stops."""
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
    members: int = Field(default=1, ge=1, le=64)
    """Networks trained from different seeds, whose outputs are averaged."""
    precision: Literal["float32", "bfloat16"] = "float32"
    matmul_precision: Literal["default", "high", "highest"] = "high"
    """Of float32 products on accelerators, by JAX's names. `high` is TF32 on a GPU and three passes on a TPU."""
    data_gb: float | None = Field(default=None, gt=0)
    """What graphs may take of each device's memory. By default it follows the hardware."""
    init: str | None = None
    """A shipped model or a run folder to start from. `auto` is the shipped model that has the data's taxonomy."""
    checkpoint_seconds: float = Field(default=30.0, ge=0)
    tensorboard: bool = False


class StepLossSettings(Settings):
    """The choice of a registered loss, with that loss's own settings."""

    name: str = "cross-entropy"
    penalty: float = Field(default=0.1, ge=0)
    """The weight of the model's own loss, such as DiffPool's link and entropy losses."""

    @classmethod
    def schema_for(cls, values: Mapping[str, Any]) -> type[Settings]:
        return with_arguments_of(LOSSES[str(values.get("name", cls.model_fields["name"].default))].code, cls)


class Config(Settings):
    """A system's settings, in groups. They are written as dotted paths, such as `train.epochs`."""

    name: str = "run"
    model: str = "tgan"
    split: Split = Field(default_factory=Split)

    def get(self, path: str, default: Any = None) -> Any:
        """A setting that not every system has."""
        group, _, key = path.rpartition(".")
        return getattr(getattr(self, group, None) if group else self, key, default)

    def unread(self) -> set[str]:
        groups = {name: group for name, group in self if isinstance(group, Settings)}
        unread = {f"{name}.{key}" for name, group in groups.items() for key in group.unread()}
        return unread | {"train.patience"} if self.split.validation == () else unread

    def flat(self, given_only: bool = False) -> dict[str, Any]:
        """The settings that make a difference, by dotted path, as plain data."""
        values, unread = flattened(self.model_dump(mode="json", exclude_unset=given_only)), self.unread()
        return {path: value for path, value in values.items() if path not in unread}


def flattened(values: Mapping[Any, Any]) -> dict[str, Any]:
    """Groups of settings as dotted paths."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        is_group = isinstance(value, Mapping) and "." not in str(name)
        flat |= {f"{name}.{key}": own for key, own in value.items()} if is_group else {str(name): value}
    return flat


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flattened`. A value that is given for a whole group stays, so that it gets refused."""
    values: dict[str, Any] = {}
    for path, value in flat.items():
        group, dot, key = path.partition(".")
        if not dot:
            values[group] = value
        elif isinstance(values.setdefault(group, {}), dict):
            values[group][key] = value
    return values


def first_difference(old: Mapping[str, Any], new: Mapping[str, Any], ignored: Iterable[str] = ()) -> str | None:
    """One key in which two nested mappings differ, in words."""
    for key in [key for key in new if key not in ignored]:
        if isinstance(old.get(key), Mapping) and isinstance(new[key], Mapping):
            if inner := first_difference(old[key], new[key]):
                return f"{key}.{inner}"
        elif old.get(key) != new[key]:
            return f"{key} was {str(old.get(key))[:60]}, and is now {str(new[key])[:60]}"
    return None

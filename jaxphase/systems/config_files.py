"""From a config's name or file, and `key=value` overrides, to a system's checked settings."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jaxphase.bundled import bundled, locate
from jaxphase.errors import ConfigError, InputError
from jaxphase.registry import MODELS
from jaxphase.settings import parse_yaml, read_yaml
from jaxphase.systems.config import Config, flattened, nested

Overrides = Iterable[str] | Mapping[str, Any]
_MAX_EXTENDS = 8
_IGNORED_BY_PAPER_IN_FORMAT_1 = ("train.epochs", "train.patience", "train.batch", "train.learning_rate")


class Written(NamedTuple):
    """Settings by dotted path, before any are checked."""

    inherited: dict[str, Any]
    """From bundled configs. They lapse where the user's choices make them meaningless."""
    given: dict[str, Any]
    """The user's own, each of which must take effect."""
    source: object

    def with_overrides(self, overrides: Overrides) -> "Written":
        return self._replace(given=self.given | parse_overrides(overrides))

    def checked(self) -> Config:
        from jaxphase.systems.catalogue import config_class  # it imports JAX

        try:
            schema = config_class(nested(self.inherited | self.given))
        except ConfigError as error:
            raise ConfigError(f"{self.source}: {error}") from error
        known = set(schema.paths())
        values = {path: value for path, value in self.inherited.items() if path in known} | self.given
        model = values.get("model", "tgan")
        for path in self.given:
            if path not in known and _is_another_systems(path):
                raise ConfigError(f"{self.source}: the model '{model}' has no setting {path}")
        config = schema.checked(nested(values), self.source)
        for path in sorted(config.unread() & self.given.keys()):
            group, _, key = path.partition(".")
            if config.get(path) != type(getattr(config, group)).model_fields[key].default:
                raise ConfigError(f"{self.source}: {path} makes no difference beside the other settings; leave it out")
        return config


def _is_another_systems(path: str) -> bool:
    from jaxphase.systems.catalogue import config_class

    return any(path in config_class({"model": model}).paths() for model in ("tgan", "shot", "tgan-paper", "logistic"))


def split_overrides(overrides: Iterable[str]) -> dict[str, str]:
    pairs = [override.partition("=") for override in overrides]
    for key, equals, _ in pairs:
        if not equals:
            raise ConfigError(f"'{key}' is not of the form key=value, such as train.epochs=5")
    return {key: text for key, _, text in pairs}


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    if not isinstance(overrides, Mapping):
        overrides = {key: parse_yaml(text, key) for key, text in split_overrides(overrides).items()}
    return flattened(overrides)


def stored(values: Mapping[str, Any], source: object) -> Written:
    """The settings in a run folder. Format 1 recorded those of every system, whether they were read or not."""
    flat = flattened(values)
    if not {"graph.backbone", "paper.width", "loss.ridge"} <= flat.keys():
        return Written({}, flat, source)
    if flat.get("model") == "tgan-paper":
        flat = {path: value for path, value in flat.items() if path not in _IGNORED_BY_PAPER_IN_FORMAT_1}
        flat["loss.balance"] = None if float(flat.get("loss.balance", 0.5)) == 0.5 else flat["loss.balance"]
    return Written(flat, {}, source)


def _read(name: str | Path, depth: int = 0) -> Written:
    try:
        path = locate(name, "configs", "config")
    except InputError as error:
        if not MODELS.find(str(name)):
            raise InputError(f"{error}; a model of your own needs --plugin") from error
        return Written({"name": str(name), "model": str(name)}, {}, name)
    if depth > _MAX_EXTENDS:
        raise ConfigError(f"{path}: `extends` goes round in a circle")
    values = read_yaml(path)
    parent = values.pop("extends", None)
    if parent is not None and (path.parent / str(parent)).is_file():
        parent = path.parent / str(parent)
    base = Written({}, {}, name) if parent is None else _read(str(parent), depth + 1)
    own = stored({"name": path.stem} | values, name)
    if not Path(name).is_file() and str(name) in bundled("configs"):
        return Written(base.inherited | own.given, base.given, name)
    return Written(base.inherited | own.inherited, base.given | own.given, name)


def read_config(config: str | Path | Config) -> Written:
    """A bundled config or a registered model by name, or a YAML file."""
    return Written(config.flat(given_only=True), {}, config.name) if isinstance(config, Config) else _read(config)


def load_config(config: str | Path | Config, overrides: Overrides = ()) -> Config:
    """What `read_config` takes, with overrides such as `train.epochs=5`."""
    return read_config(config).with_overrides(overrides).checked()


def changed(config: Config, changes: Mapping[str, Any]) -> Config:
    """The config with those of the changes that its system reads."""
    return Written(config.flat(given_only=True) | flattened(changes), {}, config.name).checked()

"""YAML files checked against a schema: configs, taxonomies and recipes."""

from pathlib import Path
from typing import Any, Self

import pydantic
import yaml

from jaxphase.errors import ConfigError, InputError, nearest
from jaxphase.files import MAX_SETTINGS_BYTES, read_text


class Settings(pydantic.BaseModel):
    """An immutable group of settings that names the nearest valid key when given an unknown one."""

    model_config = pydantic.ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; did you mean '{nearest(str(key), cls.model_fields)}'?")
        return values

    @classmethod
    def checked(cls, values: Any, source: object) -> Self:
        """Validate `values`, blaming `source` for the first fault."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            message = fault["msg"].removeprefix("Value error, ")
            raise ConfigError(f"{source}: {place + ': ' if place else ''}{message}") from error


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value[:1000]):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, source: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}: " if mark else ""
        raise InputError(f"{source}: {place}not valid YAML ({getattr(error, 'problem', error)})") from error


def read_yaml(path: Path) -> dict[str, Any]:
    values = parse_yaml(read_text(path, MAX_SETTINGS_BYTES), path)
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected lines of the form 'key: value'")
    return values


def bundled(folder: str) -> dict[str, Path]:
    """The entries of a folder that ships with jaxphase, by name. A wheel has it inside the package, a clone beside."""
    package = Path(__file__).parent
    home = package / folder if (package / folder).is_dir() else package.parent / folder
    return {path.stem: path for path in sorted(home.iterdir()) if path.is_dir() or path.suffix == ".yaml"}


def locate(name: str | Path, folder: str, what: str) -> Path:
    """The YAML file at the path `name`, or else the bundled one of that name."""
    if Path(name).is_file():
        return Path(name)
    choices = bundled(folder)
    if str(name) not in choices:
        raise InputError(f"{name}: no such file, and no bundled {what} ({', '.join(choices)})")
    return choices[str(name)]

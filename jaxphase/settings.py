"""YAML files checked against a schema: configs, taxonomies and recipes."""

import functools
import inspect
import itertools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

import pydantic
import yaml

from jaxphase.errors import ConfigError, InputError, nearest
from jaxphase.files import MAX_SETTINGS_BYTES, read_text

MAX_YAML_VALUES = 100_000


class Settings(pydantic.BaseModel):
    """An immutable group of settings that names the nearest valid key when given an unknown one."""

    model_config = pydantic.ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; did you mean '{nearest(str(key), cls.paths())}'?")
        return values

    @classmethod
    def groups(cls) -> "dict[str, type[Settings]]":
        types = {name: field.annotation for name, field in cls.model_fields.items()}
        return {name: own for name, own in types.items() if isinstance(own, type) and issubclass(own, Settings)}

    @classmethod
    def paths(cls) -> list[str]:
        """The names of the settings, and those within groups as dotted paths."""
        return [*cls.model_fields, *(f"{name}.{key}" for name, own in cls.groups().items() for key in own.model_fields)]

    @classmethod
    def schema_for(cls, values: Mapping[str, Any]) -> "type[Settings]":
        """The class that checks these values: this one, or one with the settings of the part that they name."""
        return cls

    def unread(self) -> set[str]:
        """The settings that make no difference, given the others."""
        return set()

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


def own_arguments(code: Any, given: Collection[str] = ()) -> dict[str, inspect.Parameter]:
    """The arguments of a class or function that have defaults and are not `given` by jaxphase."""
    parameters = inspect.signature(code.__init__ if inspect.isclass(code) else code, eval_str=True).parameters
    return {name: own for name, own in parameters.items() if own.default is not own.empty and name not in given}


@functools.cache
def with_arguments_of(code: Any, base: type[Settings], given: tuple[str, ...] = ()) -> type[Settings]:
    """`base` with a setting for each of `own_arguments` that is plain data, typed by its annotation or its default."""
    fields: dict[str, Any] = {}
    for name, own in own_arguments(code, given).items():
        if name not in base.model_fields and isinstance(own.default, bool | int | float | str | tuple | None):
            fields[name] = (_type_of(own.default) if own.annotation is own.empty else own.annotation, own.default)
    return pydantic.create_model(base.__name__, __base__=base, **fields) if fields else base


def _type_of(default: object) -> Any:
    if isinstance(default, tuple) and default:
        return tuple[type(default[0]), ...]  # type: ignore[misc]
    return int | float | str | None if default is None else type(default)


class _Loader(yaml.SafeLoader):
    """Plain values stay text until a schema says what they are, so that the id `0012` is not the octal number 10."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_document(self, node: yaml.Node) -> Any:
        """Refuses aliases that expand past the limit, or for ever."""
        waiting, count = [node], 1
        while waiting:
            own = waiting.pop()
            if isinstance(own, yaml.CollectionNode):
                children = own.value if isinstance(own, yaml.SequenceNode) else [*itertools.chain(*own.value)]
                count += len(children)
                waiting += children
            if count > MAX_YAML_VALUES:
                raise yaml.MarkedYAMLError(problem=f"it expands beyond the limit of {MAX_YAML_VALUES:,} values")
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        """Refuses a repeated key, of which YAML would silently keep the last."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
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

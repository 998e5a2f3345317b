"""The variants that `crossval` compares: each config, with each combination of the values that it is given."""

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxphase.errors import ConfigError, InputError
from jaxphase.settings import parse_yaml
from jaxphase.systems.config import Config, flattened
from jaxphase.systems.config_files import Overrides, Written, read_config, split_overrides

MAX_VARIANTS = 1000


class Variant(NamedTuple):
    name: str
    written: Written
    swept: dict[str, Any]
    """Its values of the settings that were given several."""


def _values(key: str, text: str) -> Any:
    """`a,b` is short for `[a,b]`."""
    with contextlib.suppress(InputError):
        if not key.startswith("split") and len(several := parse_yaml(f"[{text}]", key)) > 1:
            return several
    return parse_yaml(text, key)


def _choices(overrides: Overrides) -> dict[str, list[Any]]:
    """Each setting's values. A list is several values, except for the lists of `split`."""
    if not isinstance(overrides, Mapping):
        overrides = {key: _values(key, text) for key, text in split_overrides(overrides).items()}
    return {
        path: list(value) if isinstance(value, list | tuple) and value and not path.startswith("split.") else [value]
        for path, value in flattened(overrides).items()
    }


def variants(configs: Sequence[str | Path | Config], overrides: Overrides) -> list[Variant]:
    """A setting goes to the configs that read it. It is an error if none does."""
    choices, found, used = _choices(overrides), list[Variant](), set[str]()
    combinations = list(itertools.islice(itertools.product(*choices.values()), MAX_VARIANTS + 1))
    if len(combinations) * len(configs) > MAX_VARIANTS:
        raise ConfigError(f"the sweep has more than the limit of {MAX_VARIANTS:,} variants")
    for written in map(read_config, configs):
        own = {}
        for values in combinations:
            offered = dict(zip(choices, values))
            given = {path: value for path, value in written.given.items() if path not in offered}
            config = Written(written.inherited | offered, given, written.source).checked()
            read = {path: value for path, value in offered.items() if path in config.flat()}
            swept = {path: value for path, value in read.items() if len(choices[path]) > 1}
            name = " ".join([config.name, *(f"{path}={value}" for path, value in swept.items())])
            own[name] = Variant(name, written.with_overrides(read), swept)
            used |= read.keys()
        found += own.values()
    for path in choices.keys() - used:
        for value in choices[path] if found else ():
            found[0].written.with_overrides({path: value}).checked()  # raises, and says why
    names = [variant.name for variant in found]
    if not found or len(set(names)) < len(names):
        raise ConfigError(f"crossval needs configs with different names, not: {', '.join(names) or 'none'}")
    return found

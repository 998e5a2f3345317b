"""Models, graph layers, feature sets and losses by name. The built-in ones register as a user's do.

Configs and runs hold only these names, so opening one never imports anything that it chooses.
"""

import dataclasses
import functools
import hashlib
import importlib
import importlib.metadata
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

from jaxphase.errors import ConfigError, InputError

ENTRY_POINT = "jaxphase.plugins"
Registered = TypeVar("Registered")
TaskName = Literal["phases", "shots"]


@dataclasses.dataclass(frozen=True)
class Part:
    name: str
    code: Any
    """The class or function."""
    task: TaskName = "phases"
    features: str | None = None
    """The feature set that a model reads by default, or that a feature set extends."""
    causal: bool = False
    """Whether a feature set is for live use."""

    @property
    def is_built_in(self) -> bool:
        return str(getattr(self.code, "__module__", "")).startswith("jaxphase.")

    @functools.cached_property
    def digest(self) -> str | None:
        """Changes with a plugged-in part's source, where Python can find that."""
        try:
            return None if self.is_built_in else hashlib.sha256(inspect.getsource(self.code).encode()).hexdigest()[:12]
        except (OSError, TypeError):
            return None


class Registry:
    def __init__(self, kind: str, *built_in_modules: str) -> None:
        """The modules are imported only when a name is asked for, and only until it is found."""
        self.kind, self.modules, self.parts = kind, built_in_modules, dict[str, Part]()

    def _find_built_in(self, name: str | None) -> None:
        for module in self.modules:
            if name not in self.parts:
                importlib.import_module(f"jaxphase.{module}")

    def find(self, name: str) -> Part | None:
        self._find_built_in(name)
        if name not in self.parts:
            _load_installed_plugins()
        return self.parts.get(name)

    def __getitem__(self, name: str) -> Part:
        if part := self.find(name):
            return part
        raise ConfigError(
            f"no {self.kind} '{name}' is registered; if it is a plugin's, pass --plugin or import that first "
            f"(there are {', '.join(self.parts)})"
        )

    def all(self) -> list[Part]:
        self._find_built_in(None)
        _load_installed_plugins()
        return list(self.parts.values())

    def adding(self, name: str, **details: Any) -> Callable[[Registered], Registered]:
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]{0,63}", name, re.ASCII):
            raise ConfigError(f"a {self.kind} needs a name of letters, digits, - and _, not {name!r}")
        if details.get("task", "phases") not in ("phases", "shots"):
            raise ConfigError(f"the task of '{name}' must be phases or shots, not {details['task']!r}")

        def register(code: Registered) -> Registered:
            part = Part(name, code, **details)
            if not part.is_built_in:
                self._find_built_in(name)
            # The same module may register a name again, as when a notebook's cell is run twice.
            if name in self.parts and self.parts[name].code.__module__ != part.code.__module__:
                raise ConfigError(f"the {self.kind} '{name}' is already registered; choose another name")
            self.parts[name] = part
            _ = part.digest  # while the source is still the one that ran
            return code

        return register


MODELS = Registry(
    "model", "systems.tgan", "systems.shot_network", "systems.paper", "systems.baselines", "systems.tgan_jraph"
)
LAYERS = Registry("graph layer", "models.layers", "models.diffpool")
FEATURES = Registry("feature set", "graphs.tgan_features", "graphs.paper_features", "graphs.shot_features")
LOSSES = Registry("loss", "systems.losses")


def register_model(
    name: str, task: TaskName = "phases", features: str | None = None
) -> Callable[[Registered], Registered]:
    """Make a Flax NNX module a model that `train` knows by name.

    It is built as `Model(features, classes, rngs=rngs)` and called as `model(graphs, sequence)` on one row, to give
    logits `[steps, classes]`. Further keyword arguments with defaults become the settings `network.*`.

    Args:
        features: The feature set that it reads unless a config names another. By default `tgan`, or for shots `shot`.
    """
    return MODELS.adding(name, task=task, features=features)


def register_layer(name: str) -> Callable[[Registered], Registered]:
    """Make a Flax NNX module a choice of `graph.backbone`.

    It is built as `Layer(width, rng)` or `Layer(width, rngs=rngs)`, and called as `layer(x, graph)` with nodes
    `[width, 22, steps]` and a `Neighbourhood`. Further keyword arguments with defaults become settings in `graph`.
    """
    return LAYERS.adding(name)


def register_features(
    name: str, extends: str | None = None, task: TaskName = "phases", causal: bool = False
) -> Callable[[Registered], Registered]:
    """Make a function of a scene, which gives `Columns`, a feature set that `prepare` writes and `features` can name.

    Args:
        extends: A feature set whose columns come first, and whose task and scene this one shares.
        causal: Whether its scene is a `CausalScene`, for live use.
    """
    task, causal = (FEATURES[extends].task, FEATURES[extends].causal) if extends else (task, causal)
    return FEATURES.adding(name, task=task, features=extends, causal=causal)


def register_loss(name: str) -> Callable[[Registered], Registered]:
    """Make a function of `logits [steps, classes]` and `labels [steps]`, giving each step's loss, a `loss.name`.

    Further keyword arguments with defaults become settings in `loss`.
    """
    return LOSSES.adding(name)


def load_plugin(name: str | Path) -> None:
    """Run a Python file, or import a module, that registers parts."""
    path = Path(name).resolve()
    if path.is_file():
        module_name = f"jaxphase_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
        spec = importlib.util.spec_from_file_location(module_name, path)
        if spec is None or spec.loader is None:
            raise InputError(f"{name}: a plugin must be a .py file or a module")
        sys.path.append(str(path.parent))  # for the files that it imports
        sys.modules[module_name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[module_name])
        return
    sys.path.append(str(Path.cwd()))
    top = str(name).partition(".")[0]
    if str(name).endswith(".py") or not top.isidentifier() or importlib.util.find_spec(top) is None:
        raise InputError(f"{name}: no such file or module")
    importlib.import_module(str(name))


_installed_are_loaded = False


def _load_installed_plugins() -> None:
    global _installed_are_loaded
    if not _installed_are_loaded:
        _installed_are_loaded = True  # first, since a plugin looks names up while it loads
        for entry in importlib.metadata.entry_points(group=ENTRY_POINT):
            entry.load()

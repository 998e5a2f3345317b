"""From a match to the tensors of a registered feature set."""

from typing import Any

import numpy as np
from jaxtyping import Int

from jaxphase.errors import ConfigError
from jaxphase.graphs.attributes import Attributes
from jaxphase.graphs.causal_scene import CausalScene
from jaxphase.graphs.chains import OUTCOMES, ChainScene, find_chains
from jaxphase.graphs.scene import Scene
from jaxphase.graphs.tensors import Columns, Sequences, assemble
from jaxphase.registry import FEATURES
from jaxphase.tracking.match import Match

DEFAULT_RATE = 5.0
_SCENES = {
    "phase": lambda match, rate, _: Scene.of(match, rate),
    "live": lambda match, rate, _: CausalScene.of(match, rate),
    "chain": lambda match, _, attributes: ChainScene(match, find_chains(match), attributes or {}),
}


def family(features: str) -> str:
    """The kind of sequences that a feature set describes. Those of one family share their steps and labels."""
    part = FEATURES[features]
    return "chain" if part.task == "shots" else "live" if part.causal else "phase"


def scene_for(match: Match, features: str, rate: float, attributes: Attributes | None) -> Any:
    """The steps that a feature set describes."""
    return _SCENES[family(features)](match, rate, attributes)


def _columns(name: str, scene: Any) -> Columns:
    part = FEATURES[name]
    own = part.code(scene)
    if not isinstance(own, Columns):
        raise ConfigError(f"the feature set '{name}' must return jaxphase.Columns(nodes=..., context=...)")
    if not part.features:
        return own
    base = _columns(part.features, scene)
    if twice := (own.nodes.keys() & base.nodes.keys()) | (own.context.keys() & base.context.keys()):
        raise ConfigError(f"the feature set '{name}' has the column '{min(twice)}', as '{part.features}' does already")
    return Columns({**base.nodes, **own.nodes}, {**base.context, **own.context})


def sequences_of(scene: Any, features: str, only: Int[np.ndarray, " chosen"] | None = None) -> Sequences:
    """With `only`, the graphs are just those of these steps."""
    place, identity = scene.players
    columns = _columns(features, scene)
    try:
        if only is not None:
            nodes = {name: np.broadcast_to(own, place.shape)[only] for name, own in columns.nodes.items()}
            context = {name: own[only] if np.ndim(own) else own for name, own in columns.context.items()}
            columns, place, identity = Columns(nodes, context), place[only], identity[only]
        named, graphs = assemble(features, scene.rate, place, scene.match.roles[identity], columns)
    except ValueError as error:
        raise ConfigError(
            f"the feature set '{features}': nodes must be [steps, 22] and context [steps] ({error})"
        ) from error
    if not FEATURES[features].is_built_in:
        for names, values in ((named.nodes, graphs.nodes), (named.context, graphs.context)):
            if not (finite := np.isfinite(values).all(axis=tuple(range(values.ndim - 1)))).all():
                raise ConfigError(
                    f"the feature '{names[finite.argmin()]}' is NaN or too large for float16 in {scene.match.id}"
                )
    named = named._replace(outcomes=OUTCOMES if isinstance(scene, ChainScene) else ())
    return Sequences(named, graphs, scene.lengths, scene.clock, scene.team)


def build_graphs(
    match: Match, features: str = "tgan", rate: float = DEFAULT_RATE, attributes: Attributes | None = None
) -> Sequences:
    """A match's stable possessions at `rate` steps a second or, for shots, its chains at one step an event."""
    return sequences_of(scene_for(match, features, rate, attributes), features)

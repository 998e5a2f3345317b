"""The feature sets, by name."""

from jaxphase.graphs.attributes import Attributes
from jaxphase.graphs.chains import find_chains
from jaxphase.graphs.paper_features import paper_sequences
from jaxphase.graphs.scene import Scene
from jaxphase.graphs.shot_features import shot_sequences
from jaxphase.graphs.tensors import Sequences
from jaxphase.graphs.tgan_features import tgan_sequences
from jaxphase.tracking.match import Match

DEFAULT_RATE = 5.0
FEATURE_SETS = ("tgan", "paper", "shot")


def build_graphs(
    match: Match, features: str = "tgan", rate: float = DEFAULT_RATE, attributes: Attributes | None = None
) -> Sequences:
    """A match's stable possessions at `rate` steps a second or, for `shot`, its chains at one step an event."""
    if features == "shot":
        return shot_sequences(match, find_chains(match), attributes)
    return {"tgan": tgan_sequences, "paper": paper_sequences}[features](Scene.of(match, rate))

"""What the published system and its baselines share: they end in the paper's filter and fixer."""

import numpy as np
from jaxtyping import Float, Int

from jaxphase.datasets.corpus import Corpus
from jaxphase.decoding.filters import filter_runs, filter_steps, fix
from jaxphase.graphs.paper_features import EVENT, HAS_EVENT
from jaxphase.graphs.tensors import Graphs
from jaxphase.runlength import find_runs, owners
from jaxphase.settings import Settings
from jaxphase.systems.system import Phases, PhaseSystem
from jaxphase.tracking.match import SHOT

Labels = Int[np.ndarray, " steps"]


class EventSettings(Settings):
    events: bool = True
    """Whether events are an input, and the fixer uses the shots."""


def _is_shot(graphs: Graphs) -> np.ndarray:
    return (graphs.context[:, EVENT.start] == SHOT) & (graphs.context[:, HAS_EVENT] > 0)


class FilteredSystem(PhaseSystem):
    """Intentions are chosen and filtered first, then the phases within each intention's segments."""

    def filtered_intentions(self, raw: Labels, corpus: Corpus) -> Labels:
        return filter_runs(raw, corpus.sequence, filter_steps(self.taxonomy.intentions, self.features.rate))

    def answer(
        self, probabilities: Float[np.ndarray, "steps phases"], raw: Labels, within: Labels, corpus: Corpus
    ) -> Phases:
        """`within` are the likeliest phases under the filtered intentions."""
        starts, stops = find_runs(self.taxonomy.parent[within], corpus.sequence)
        filtered = filter_runs(within, owners(stops - starts), filter_steps(self.taxonomy.names, self.features.rate))
        shots = corpus.collect(_is_shot) if self.config.paper.events and len(raw) else np.zeros(len(raw), dtype=bool)
        return Phases(probabilities, raw, fix(filtered, raw, corpus.sequence, shots, self.taxonomy, self.features.rate))

"""`explain`: why a model says what it says about a match."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from jaxphase.analysis.annotation import DEFAULT_MODEL, Annotation, annotate
from jaxphase.analysis.attention import RoleAttention, role_attention
from jaxphase.analysis.explainer import Masks, learn_masks
from jaxphase.errors import ConfigError
from jaxphase.graphs.scene import players_at
from jaxphase.graphs.tensors import SLOTS, Sequences
from jaxphase.runlength import owners
from jaxphase.runs.run import Run
from jaxphase.tracking.match import ABSENT, ROLES, SIDE, Match


@dataclasses.dataclass(frozen=True, repr=False)
class ChainExplanations:
    """GNNExplainer's masks for every chain of a match. Chains are numbered from 1 in tables."""

    match: Match
    sequences: Sequences
    masks: Masks
    probability: Float[np.ndarray, " chains"]
    """At each chain's last step."""
    shot: Bool[np.ndarray, " chains"]

    def most_confident(self, count: int = 3) -> Int[np.ndarray, " chosen"]:
        """The likeliest chains among those that did end in a shot, then among those that did not."""
        order = np.argsort(-self.probability, kind="stable")
        return np.concatenate([order[self.shot[order] == outcome][:count] for outcome in (True, False)])

    @property
    def contributions(self) -> pd.DataFrame:
        """For each chain and player: his share of the feature masks, of the masks on edges he sends, and their mean."""
        match, sequences = self.match, self.sequences
        row, chain = match.nearest_row(sequences.clock), owners(sequences.lengths)
        identity = players_at(match, row, sequences.team)[1]
        step, slot = np.nonzero(identity != ABSENT)
        mass = {"feature_share": self.masks.nodes.sum(axis=2), "edge_share": self.masks.edges.sum(axis=1)}
        keys = {"chain": chain[step], "player": identity[step, slot], "side": sequences.team[step] ^ (slot // SIDE)}
        table = (
            pd.DataFrame(keys | {name: values[step, slot] for name, values in mass.items()}).groupby(list(keys)).sum()
        )
        table = (table / table.groupby("chain").transform("sum")).reset_index()
        last = row[np.cumsum(sequences.lengths) - 1][table["chain"]]
        columns = {
            "chain": table["chain"] + 1,
            "period": match.period[last],
            "time_s": match.time[last],
            "shot_probability": self.probability[table["chain"]],
            "shot": self.shot[table["chain"]],
            "player_id": np.array(match.player_ids)[table["player"]],
            "player": np.array(match.player_names)[table["player"]],
            "team": np.array(match.teams)[table["side"]],
            "role": np.array(ROLES)[match.roles[table["player"]]],
            **table[list(mass)].astype(float),
            "contribution": table[list(mass)].mean(axis=1).astype(float),
        }
        return (
            pd.DataFrame(columns)
            .sort_values(["chain", "contribution"], ascending=[True, False], ignore_index=True)
            .round(4)
        )


def _explain_chains(annotation: Annotation) -> ChainExplanations:
    run, scene, sequences, system, corpus = annotation.reading("shots")
    if not hasattr(system.model.code, "from_inputs") or not len(sequences.lengths):
        raise ConfigError(f"nothing to explain: '{run.name}' must be the model `shot`, and the match must have chains")
    masks = learn_masks(system, system.objectives[0].members(run.weights), corpus)
    team, last = np.arange(SLOTS) // SIDE, corpus.stops - 1
    exists = team[:, None] != team if run.config.graph.edges == "bipartite" else ~np.eye(SLOTS, dtype=bool)
    graphs = corpus.features.pick(sequences.graphs, sequences.features)
    return ChainExplanations(
        match=annotation.match,
        sequences=sequences._replace(features=corpus.features, graphs=graphs),
        masks=masks._replace(edges=masks.edges * exists),
        probability=annotation.chances.probability[last],
        shot=scene.chains.outcomes[last, 0] > 0.5,
    )


_EXPLANATIONS: dict[str, Callable[[Annotation], Any]] = {"phases": role_attention, "shots": _explain_chains}


def explain(match: Any, model: str | Path | Run = DEFAULT_MODEL) -> RoleAttention | ChainExplanations:
    """For a phase model, its attention by role group. For a shot model, GNNExplainer's masks for each chain."""
    annotation = annotate(match, model)
    return _EXPLANATIONS[annotation.run.task.name](annotation)

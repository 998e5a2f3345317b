"""`explain`: why a model says what it says about a match."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from jaxphase.analysis.annotation import DEFAULT_MODEL, Annotation, Reading, annotate
from jaxphase.analysis.attention import RoleAttention, role_attention
from jaxphase.analysis.explainer import Masks, learn_masks
from jaxphase.datasets.corpus import Corpus
from jaxphase.errors import ConfigError
from jaxphase.graphs.build import sequences_of
from jaxphase.graphs.scene import players_at
from jaxphase.graphs.tensors import SLOTS, Features, Sequences
from jaxphase.runlength import owners
from jaxphase.runs.run import Run
from jaxphase.tracking.match import ABSENT, ROLES, SIDE, Match


@dataclasses.dataclass(frozen=True, repr=False)
class ChainExplanations:
    """What each player means to every chain of a match, and GNNExplainer's masks. Tables number chains from 1."""

    match: Match
    sequences: Sequences
    masks: Masks
    columns: Features
    """What the masks' features are."""
    probabilities: Float[np.ndarray, " steps"]
    without: Float[np.ndarray, "chains 22"]
    """The last step's probability with the player in each slot taken out of the whole chain."""
    shot: Bool[np.ndarray, " chains"]

    @property
    def probability(self) -> Float[np.ndarray, " chains"]:
        """At each chain's last step."""
        return self.probabilities[np.cumsum(self.sequences.lengths) - 1]

    @property
    def effect(self) -> Float[np.ndarray, "chains 22"]:
        """What each player's being there adds to the log odds."""
        return log_odds(self.probability)[:, None] - log_odds(self.without)

    def most_confident(self, count: int = 3) -> Int[np.ndarray, " chosen"]:
        """The likeliest chains among those that did end in a shot, then among those that did not."""
        order = np.argsort(-self.probability, kind="stable")
        return np.concatenate([order[self.shot[order] == outcome][:count] for outcome in (True, False)])

    @property
    def contributions(self) -> pd.DataFrame:
        """For each chain and player: his effect, its share of all players', and his shares of the masks."""
        match, sequences = self.match, self.sequences
        row, chain = match.nearest_row(sequences.clock), owners(sequences.lengths)
        identity = players_at(match, row, sequences.team)[1]
        step, slot = np.nonzero(identity != ABSENT)
        mass = {"feature_share": self.masks.nodes.sum(axis=2), "edge_share": self.masks.edges.sum(axis=1)}
        effect = np.zeros(identity.shape)
        effect[np.cumsum(sequences.lengths) - 1] = self.effect
        mass |= {"contribution": np.abs(effect), "effect": effect}
        keys = {"chain": chain[step], "player": identity[step, slot], "side": sequences.team[step] ^ (slot // SIDE)}
        table = (
            pd.DataFrame(keys | {name: values[step, slot] for name, values in mass.items()}).groupby(list(keys)).sum()
        )
        shares = table / table.groupby("chain").transform("sum")
        table = shares.fillna(0).assign(effect=table["effect"]).reset_index()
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
            "role": np.array([*ROLES, ""])[match.roles[table["player"]]],
            **table[list(mass)].astype(float),
        }
        return (
            pd.DataFrame(columns)
            .sort_values(["chain", "contribution"], ascending=[True, False], ignore_index=True)
            .round(4)
        )


def log_odds(probability: Float[np.ndarray, "*n"]) -> Float[np.ndarray, "*n"]:
    return np.log(np.maximum(probability, 1e-9)) - np.log1p(1e-9 - probability)


def without_players(reading: Reading, hidden: Bool[np.ndarray, "chains 22"]) -> Float[np.ndarray, " chains"]:
    """Each chain's last probability, with some slots emptied before any feature is worked out."""
    scene = dataclasses.replace(reading.scene, hidden=hidden[reading.corpus.sequence])
    corpus = Corpus.in_memory(sequences_of(scene, reading.run.feature_set)).with_features(reading.corpus.features)
    return reading.system.predict(reading.run.weights, corpus)[corpus.stops - 1, 0]


def _explain_chains(annotation: Annotation) -> ChainExplanations:
    run, scene, sequences, system, corpus = reading = annotation.reading("shots")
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
        columns=system.network.build(0).features,
        probabilities=annotation.shot_chances.probability,
        without=np.stack([without_players(reading, np.tile(own, (len(last), 1))) for own in np.eye(SLOTS) > 0], axis=1),
        shot=scene.chains.outcomes[last, 0] > 0.5,
    )


_EXPLANATIONS: dict[str, Callable[[Annotation], Any]] = {"phases": role_attention, "shots": _explain_chains}


def explain(match: Any, model: str | Path | Run = DEFAULT_MODEL) -> RoleAttention | ChainExplanations:
    """For a phase model, its attention by role group. For a shot model, who and what mattered in each chain."""
    annotation = annotate(match, model)
    return _EXPLANATIONS[annotation.run.task.name](annotation)

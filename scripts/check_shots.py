"""What a shot model's explanations are worth, and what it loses with few, anonymous players."""

import dataclasses

import numpy as np
from check_feeds import nearest_players
from sklearn.metrics import average_precision_score, roc_auc_score

import jaxphase
from jaxphase.analysis.explain import ChainExplanations, log_odds, without_players
from jaxphase.graphs.chains import ANSWERS, OUTCOMES
from jaxphase.markdown import table
from jaxphase.runs.run import Run
from jaxphase.tracking.match import ABSENT, Match

REMOVED, IN_VIEW = 3, 14


def explanations(run: Run | str, match: Match) -> str:
    found, reading = jaxphase.explain(match, run), jaxphase.annotate(match, run).reading("shots")
    assert isinstance(found, ChainExplanations)
    seen = found.sequences.graphs.mask[reading.corpus.stops - 1]
    orders = {"Ranked first": np.abs(found.effect), "At random": np.random.default_rng(0).random(seen.shape) * seen}
    rows = []
    for name, order in orders.items():
        without = without_players(reading, (-order).argsort(axis=1).argsort(axis=1) < REMOVED)
        rows.append([name, float(np.abs(log_odds(without) - log_odds(found.probability)).mean())])
    by_role = found.contributions.groupby("role", as_index=False)[["contribution", "edge_share"]].mean()
    removal = table([f"Without {REMOVED} players of match {match.id}", "Change in the log odds"], rows)
    return f"{removal}\n\n{table(list(by_role), by_role.to_numpy().tolist())}"


def few_and_anonymous(run: Run, matches: list[Match]) -> str:
    """A player without an id gets no velocity."""
    truths, answers = [], []
    for match in matches:
        anonymous = dataclasses.replace(
            match, player_ids=("",) * len(match.roles), roles=np.full_like(match.roles, ABSENT)
        )
        chances = jaxphase.annotate(nearest_players(anonymous, IN_VIEW), run).shot_chances
        truths.append(chances.chains.outcomes[:, [OUTCOMES.index(name) for name in ANSWERS]] > 0.5)
        answers.append(np.column_stack([chances.probability, chances.soon]))
    pairs = zip(ANSWERS, np.concatenate(truths).T, np.concatenate(answers).T)
    rows = [[name, float(roc_auc_score(*own)), float(average_precision_score(*own))] for name, *own in pairs]
    return table([f"With {IN_VIEW} anonymous players", "AUROC", "AP"], rows)

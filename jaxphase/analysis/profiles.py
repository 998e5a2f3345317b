"""How teams spend their possession, from a table of phases of one match or many."""

import numpy as np
import pandas as pd

from jaxphase.taxonomy import Taxonomy


def _with_next(phases: pd.DataFrame) -> pd.DataFrame:
    following = phases.groupby(["match_id", "possession"], sort=False)["phase"].shift(-1)
    return phases.assign(seconds=phases["end_s"] - phases["start_s"], next=following)


def team_profiles(phases: pd.DataFrame, taxonomy: Taxonomy) -> pd.DataFrame:
    """For each team and phase: matches, segments, seconds, share of the team's possession time, and success rate.

    A segment succeeds if the next in its possession has a higher rank. Phases of the top rank have no rate.
    """
    rank = {phase.name: phase.rank for phase in taxonomy.phases}
    table = _with_next(phases)
    table["success"] = table["next"].map(rank).astype(float) > table["phase"].map(rank).astype(float)
    every = pd.MultiIndex.from_product([sorted(set(table["team"])), taxonomy.names], names=["team", "phase"])
    groups = table.groupby(["team", "phase"])
    profile = groups.agg(segments=("seconds", "size"), seconds=("seconds", "sum")).reindex(every, fill_value=0)
    profile["share"] = profile["seconds"] / profile.groupby("team")["seconds"].transform("sum")
    profile["success_rate"] = groups["success"].mean()
    profile = profile.reset_index()
    profile.loc[profile["phase"].map(rank) == max(rank.values()), "success_rate"] = np.nan
    profile.insert(1, "matches", profile["team"].map(table.groupby("team")["match_id"].nunique()))
    return profile.round(4)


def transitions(phases: pd.DataFrame, taxonomy: Taxonomy, team: str) -> np.ndarray:
    """Counts `[from, to]` of a team's phases. The last column is the end of the possession."""
    table = _with_next(phases[phases["team"] == team])
    index = {name: number for number, name in enumerate(taxonomy.names)}
    counts = np.zeros((len(index), len(index) + 1), dtype=int)
    for phase, following in zip(table["phase"], table["next"]):
        counts[index[phase], index.get(following, -1)] += 1
    return counts

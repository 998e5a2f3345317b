"""How teams spend their possession, from a table of phases of one match or many."""

import numpy as np
import pandas as pd

from jaxphase.analysis.defence import SHAPE
from jaxphase.analysis.segments import SHOOTING
from jaxphase.taxonomy import Taxonomy


def _with_next(phases: pd.DataFrame) -> pd.DataFrame:
    phases = phases.reset_index(drop=True)
    following = phases.groupby(["match_id", "possession"], sort=False)["phase"].shift(-1)
    return phases.assign(seconds=phases["end_s"] - phases["start_s"], next=following)


def team_profiles(phases: pd.DataFrame, taxonomy: Taxonomy) -> pd.DataFrame:
    """For each team and phase: matches, segments, seconds, share of the team's possession time, and success rate.

    A segment succeeds if the next in its possession has a higher rank, or if its `outcome` is a shot or a goal.
    In a match without shots, phases of the top rank cannot succeed, and are left out of the rate.
    """
    rank, table = dict(zip(taxonomy.names, taxonomy.ranks)), _with_next(phases)
    own, shoots = table["phase"].map(rank).astype(float), table.reindex(columns=["outcome"])["outcome"].isin(SHOOTING)
    can_succeed = (own < taxonomy.ranks.max()) | shoots.groupby(table["match_id"]).transform("any")
    table["success"] = ((table["next"].map(rank).astype(float) > own) | shoots).astype(float).where(can_succeed)
    every = pd.MultiIndex.from_product([sorted(set(table["team"])), taxonomy.names], names=["team", "phase"])
    groups = table.groupby(["team", "phase"])
    profile = groups.agg(segments=("seconds", "size"), seconds=("seconds", "sum")).reindex(every, fill_value=0)
    profile["share"] = profile["seconds"] / profile.groupby("team")["seconds"].transform("sum")
    profile["success_rate"] = groups["success"].mean()
    profile = profile.reset_index()
    profile.insert(1, "matches", profile["team"].map(table.groupby("team")["match_id"].nunique()))
    return profile.round(4)


def match_profiles(phases: pd.DataFrame, shots: pd.DataFrame, taxonomy: Taxonomy) -> pd.DataFrame:
    """`team_profiles` with the shots taken in each phase, and the opponents' mean shape, from `defending_shapes`."""
    keys = ["team", "phase"]
    profile = team_profiles(phases, taxonomy).set_index(keys, drop=False)
    profile["shots"] = shots.groupby(keys).size().reindex(profile.index, fill_value=0)
    sums = phases[list(SHAPE)].mul(phases["seen"], axis=0).join(phases[[*keys, "seen"]]).groupby(keys).sum()
    means = sums[list(SHAPE)].div(sums["seen"].where(sums["seen"] > 0), axis=0)
    return profile.join(means.add_prefix("opponents_").round(1)).reset_index(drop=True)


def transitions(phases: pd.DataFrame, taxonomy: Taxonomy, team: str) -> np.ndarray:
    """Counts `[from, to]` of a team's phases. The last column is the end of the possession."""
    table = _with_next(phases[phases["team"] == team])
    index = {name: number for number, name in enumerate(taxonomy.names)}
    counts = np.zeros((len(index), len(index) + 1), dtype=int)
    for phase, following in zip(table["phase"], table["next"]):
        counts[index[phase], index.get(following, -1)] += 1
    return counts

"""What each action did to its team's chance of a shot, and what each player's actions add up to."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from jaxphase.graphs.chains import Chains
from jaxphase.runlength import owners
from jaxphase.tracking.match import ABSENT, Match


class ShotChances(NamedTuple):
    """A shot model's answers for the steps of a match's chains."""

    chains: Chains
    row: Int[np.ndarray, " steps"]
    team: Int[np.ndarray, " steps"]
    probability: Float[np.ndarray, " steps"]
    """That the chain ends in a shot."""
    soon: Float[np.ndarray, " steps"]
    """That it does within 10 s."""

    @property
    def value(self) -> Float[np.ndarray, " steps"]:
        """The probability after each action less that before it. After a chain's last, it is 1 for a shot, or 0."""
        after, last = np.roll(self.probability, -1), np.cumsum(self.chains.lengths) - 1
        after[last] = self.chains.outcomes[last, 0]
        return after - self.probability


def event_columns(match: Match, events: Int[np.ndarray, " n"]) -> pd.DataFrame:
    """When some of a match's events were, and whose."""
    row = match.events.row[events]
    columns = {
        "match_id": match.id,
        "event": match.events.number[events],
        "period": match.period[row].astype(int),
        "time_s": match.time[row].round(3),
        "team": np.array(match.teams, dtype=object)[match.events.team[events]],
        "player": np.array([*match.player_names, ""], dtype=object)[match.events.player[events]],
    }
    return pd.DataFrame(columns)


def chance_table(match: Match, chances: ShotChances) -> pd.DataFrame:
    table = event_columns(match, chances.chains.event)
    table.insert(4, "chain", owners(chances.chains.lengths) + 1)
    numbers = {"shot_probability": chances.probability, "shot_within_10s": chances.soon, "value": chances.value}
    return table.assign(**{name: values.astype(float).round(5) for name, values in numbers.items()})


def player_totals(match: Match, chances: ShotChances) -> pd.DataFrame:
    """For one match, a row for each player who is named as acting."""
    player, value = match.events.player[chances.chains.event], chances.value.astype(float)
    columns = {
        "team": np.array(match.teams, dtype=object)[chances.team],
        "player_id": np.array([*match.player_ids, ""], dtype=object)[player],
        "player": np.array([*match.player_names, ""], dtype=object)[player],
        "actions": 1,
        "gained": value.clip(min=0),
        "lost": value.clip(max=0),
    }
    table = pd.DataFrame(columns)[player != ABSENT]
    return table.groupby(["team", "player_id", "player"], as_index=False).sum().assign(matches=1)


def player_values(totals: list[pd.DataFrame]) -> pd.DataFrame:
    """`player_totals` of any number of matches as one table, those who added most first. Values are in shots."""
    sums = dict.fromkeys(("matches", "actions", "gained", "lost"), "sum")
    table = pd.concat(totals).groupby(["team", "player_id"], as_index=False).agg({"player": "first"} | sums)
    table["value"] = table["gained"] + table["lost"]
    table["value_per_100_actions"] = 100 * table["value"] / table["actions"]
    return table.sort_values("value", ascending=False, ignore_index=True).round(3)

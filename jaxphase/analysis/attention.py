"""Which role groups the pooling attends to in each phase, and where they stand."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxphase.analysis.annotation import Annotation
from jaxphase.errors import ConfigError
from jaxphase.tracking.match import ABSENT, ROLES, SIDE

SIDES = ("in possession", "out of possession")
GRID = (42, 28)


class RoleAttention(NamedTuple):
    table: pd.DataFrame
    """`attention` is a player's mean weight as a multiple of an even share of his team's."""
    density: dict[tuple[str, str], Float[np.ndarray, "x y"]]
    """By phase and side: where the top-ranked group stands, weighted by attention."""
    pitch: tuple[float, float]
    titles: dict[str, str]
    """Of the phases, from the least advanced to the most."""


def role_attention(annotation: Annotation) -> RoleAttention:
    match, steps = annotation.match, annotation.steps
    if steps.attention is None:
        cause = "pools no players" if len(steps.decoded) else f"has no stable possession in match {match.id}"
        raise ConfigError(f"the model '{annotation.run.name}' {cause}, so there is no attention to show")
    place, identity = annotation.scene.players
    seen = identity != ABSENT
    relative = steps.attention * np.repeat(seen.reshape(-1, 2, SIDE).sum(axis=2), SIDE, axis=1)
    step, slot = np.nonzero(seen)
    players = pd.DataFrame(
        {
            "phase": pd.Categorical.from_codes(steps.decoded[step], annotation.taxonomy.names),
            "side": pd.Categorical.from_codes(slot // SIDE, SIDES),
            "role": pd.Categorical.from_codes(match.roles[identity[seen]], ROLES),
            "attention": relative[seen].astype(float),
            "x": place.real[seen],
            "y": place.imag[seen],
        }
    )
    groups = players.groupby(["phase", "side", "role"], observed=True)
    table = groups["attention"].agg(attention="mean", sightings="size").reset_index()
    table["rank"] = (
        table.groupby(["phase", "side"], observed=True)["attention"].rank("first", ascending=False).astype(int)
    )
    table = table.sort_values(["phase", "side", "rank"], ignore_index=True).round(3)

    extent = [(-side / 2, side / 2) for side in match.pitch]
    density = {}
    for phase, side, role in table.loc[table["rank"] == 1, ["phase", "side", "role"]].itertuples(index=False):
        own = groups.get_group((phase, side, role))
        density[phase, side] = np.histogram2d(own["x"], own["y"], GRID, extent, weights=own["attention"])[0]
    taxonomy = annotation.taxonomy
    titles = {taxonomy.names[phase]: taxonomy.titles[phase] for phase in taxonomy.in_order}
    return RoleAttention(table, density, match.pitch, titles)

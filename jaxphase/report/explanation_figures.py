"""Figures of attention and of explanations."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from jaxphase.analysis.attention import SIDES, RoleAttention
from jaxphase.analysis.explain import ChainExplanations
from jaxphase.graphs.scene import facing, players_at
from jaxphase.report.canvas import draw_density, draw_pitch, grid, styled
from jaxphase.report.palette import FAINT, INK, TEAMS
from jaxphase.runlength import offsets
from jaxphase.tracking.match import SIDE

SHOWN_STEPS, SHOWN_EDGES, SHOWN_FEATURES = 3, 10, 10


@styled
def attention_maps(attention: RoleAttention) -> Figure:
    """For each phase and side: role groups ranked by attention, and where the first stands. Play is to the right."""
    table = attention.table
    phases = list(dict.fromkeys(table["phase"]))
    figure, panels = grid(len(phases), 4, 3.0, 2.1)
    for phase, row in zip(phases, panels):
        for side, colour, bars, pitch in zip(SIDES, TEAMS, row[::2], row[1::2]):
            own = table[(table["phase"] == phase) & (table["side"] == side)]
            if own.empty:
                continue
            bars.barh(own["role"].astype(str), own["attention"], color=colour)
            bars.axvline(1, color=FAINT, zorder=0)
            bars.set(title=f"{phase}, {side}", xlim=(0, 1.05 * table["attention"].max()))
            bars.invert_yaxis()
            draw_density(pitch, attention.density[phase, side], attention.pitch, colour)
            pitch.set_title(f"{own['role'].iloc[0]} (attack →)")
    for bars in panels[-1, ::2]:
        bars.set_xlabel("Attention per player; 1 is an even share")
    return figure


@styled
def chain_masks(explanations: ChainExplanations, chain: int) -> Figure:
    """The last steps of a chain, counted from 0: players sized by their feature masks, and the strongest edges."""
    match, sequences, masks = explanations.match, explanations.sequences, explanations.masks
    steps = offsets(sequences.lengths)[chain] + np.arange(sequences.lengths[chain])
    shown = steps[-SHOWN_STEPS:]
    rows, team = match.nearest_row(sequences.clock[shown]), sequences.team[shown]
    (places, identities), balls = players_at(match, rows, team), facing(match.ball[rows], team)
    weights, edges = np.asarray(masks.nodes)[shown].mean(axis=2), np.asarray(masks.edges)[shown]
    figure, (panels,) = grid(1, len(shown) + 1, 4.4, 3.6)
    for index, (axes, place) in enumerate(zip(panels, places)):
        draw_pitch(axes, match.pitch)
        xy = np.column_stack([place.real, place.imag])
        top = np.unravel_index(np.argsort(-edges[index], axis=None)[:SHOWN_EDGES], edges[index].shape)
        widths = 2.5 * edges[index][top] / max(edges.max(), 1e-9)
        axes.add_collection(LineCollection(list(xy[np.transpose(top)]), linewidths=widths, colors=INK, alpha=0.6))
        sizes = 15 + 170 * weights[index] / max(weights.max(), 1e-9)
        axes.scatter(*xy.T, sizes, np.repeat(TEAMS, SIDE), edgecolors="white", zorder=3)
        axes.plot(balls[index].real, balls[index].imag, "o", color="white", markeredgecolor=INK, markersize=5, zorder=4)
        for slot in np.argsort(-weights[index])[:2]:
            axes.annotate(
                match.player_names[identities[index, slot]],
                xy[slot],
                (0, 8),
                textcoords="offset points",
                ha="center",
                size=7,
            )
        minutes, seconds = divmod(int(match.time[rows[index]]), 60)
        axes.set_title(
            f"Step {shown[index] - steps[0] + 1} of {len(steps)}, "
            f"period {match.period[rows[index]]}, {minutes}:{seconds:02}"
        )

    names = [f"player {name}" for name in sequences.features.nodes] + list(sequences.features.context)
    means = np.concatenate([masks.nodes[steps[-1]].mean(axis=0), masks.context[steps[-1]]])
    order = np.argsort(means)[-SHOWN_FEATURES:]
    panels[-1].barh([names[index] for index in order], means[order], color=TEAMS[0])
    panels[-1].set(title="Feature masks at the last step", xlim=(0, 1))
    ending = "ended in a shot" if explanations.shot[chain] else "no shot"
    figure.suptitle(
        f"Chain {chain + 1}, {match.teams[team[0]]} (dark, attacking →): "
        f"probability {explanations.probability[chain]:.2f}, {ending}"
    )
    return figure

"""Figures of attention and of explanations."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxphase.analysis.attention import SIDES, RoleAttention
from jaxphase.analysis.explain import ChainExplanations
from jaxphase.graphs.scene import facing, players_at
from jaxphase.report.canvas import draw_density, draw_pitch, grid, legend, styled
from jaxphase.report.palette import FAINT, HIGHLIGHT, INK, TEAMS
from jaxphase.runlength import offsets
from jaxphase.tracking.clock import match_minute
from jaxphase.tracking.match import ABSENT, SIDE

SHOWN_STEPS, SHOWN_PLAYERS = 6, 3


@styled
def attention_maps(attention: RoleAttention) -> Figure:
    """For each phase and side: role groups ranked by attention, and where the first stands. Play is to the right."""
    table = attention.table
    phases = [name for name in attention.titles if name in set(table["phase"])]
    figure, panels = grid(len(phases), 4, 3.3, 2.1)
    for phase, row in zip(phases, panels):
        for side, colour, bars, pitch in zip(SIDES, TEAMS, row[::2], row[1::2]):
            own = table[(table["phase"] == phase) & (table["side"] == side)]
            if own.empty:
                continue
            bars.barh(own["role"].astype(str), own["attention"], color=colour)
            bars.axvline(1, color=FAINT, zorder=0)
            bars.set(title=f"{attention.titles[phase]}, {side}", xlim=(0, 1.05 * table["attention"].max()))
            bars.invert_yaxis()
            draw_density(pitch, attention.density[phase, side], attention.pitch, colour)
            pitch.set_title(f"{own['role'].iloc[0]} (attack →)")
    for bars in panels[-1, ::2]:
        bars.set_xlabel("Attention; 1 is an even share")
    figure.suptitle("The model's attention per player, by role, and where the role with the most stands")
    return figure


def _draw_move(axes: Axes, explanations: ChainExplanations, steps: np.ndarray, marked: list[int]) -> list[str]:
    """The last step's players, and the ball's way there. Gives the marked players' names."""
    match, sequences = explanations.match, explanations.sequences
    rows, team = match.nearest_row(sequences.clock[steps]), sequences.team[steps]
    place, identity = (own[0] for own in players_at(match, rows[-1:], team[-1:]))
    ball = facing(match.ball[rows], team)
    ball = ball[np.isfinite(ball)][-SHOWN_STEPS:]
    draw_pitch(axes, match.pitch)
    shown = np.array(
        [*ball, *place[marked], complex(match.pitch[0] / 2 - 25, 15), complex(0, -15) + match.pitch[0] / 2]
    )
    axes.set(xlim=(np.nanmin(shown.real) - 8, None), ylim=(np.nanmin(shown.imag) - 7, np.nanmax(shown.imag) + 7))
    for start, end in zip(ball, ball[1:]):
        arrow = {"arrowstyle": "-|>", "color": "#59636e", "shrinkA": 0, "shrinkB": 0, "linewidth": 1.2}
        axes.annotate("", (end.real, end.imag), (start.real, start.imag), arrowprops=arrow, zorder=2)
    for slot in np.flatnonzero(identity != ABSENT).tolist():
        at, number = (place[slot].real, place[slot].imag), match.numbers[identity[slot]]
        ring = {"edgecolors": HIGHLIGHT, "linewidths": 3.5} if slot in marked else {"edgecolors": "white"}
        axes.scatter(*at, 230, TEAMS[slot // SIDE], zorder=3 + (slot in marked), **ring)
        font: Any = {"ha": "center", "va": "center", "weight": "bold", "clip_on": True}
        axes.text(*at, "" if number == ABSENT else number, color="white", size=8, zorder=3.1 + (slot in marked), **font)
        if slot in marked:
            tag = {"boxstyle": "round,pad=0.15", "color": HIGHLIGHT}
            letter, beside = "ABC"[marked.index(slot)], 17 * 1j ** (0.5 + 1.3 * marked.index(slot))
            axes.annotate(
                letter, at, (beside.real, beside.imag), textcoords="offset points", bbox=tag, zorder=6, **font
            )
    axes.plot(ball[-1:].real, ball[-1:].imag, "o", color="white", markeredgecolor=INK, markersize=7, zorder=5)
    kinds = ("A teammate", "An opponent")
    return [match.player_names[identity[slot]] or kinds[slot // SIDE] for slot in marked]


@styled
def chain_masks(explanations: ChainExplanations, chain: int) -> Figure:
    """A chain, counted from 0: the move, the players who mattered most at its end, and how the chance grew."""
    match, sequences, effect = explanations.match, explanations.sequences, np.abs(explanations.effect[chain])
    steps = offsets(sequences.lengths)[chain] + np.arange(sequences.lengths[chain])
    marked = [slot for slot in np.argsort(-effect)[:SHOWN_PLAYERS].tolist() if effect[slot] > 0]
    figure = Figure(figsize=(12, 5.6), layout="constrained")
    panels = figure.subplot_mosaic([["move", "players"], ["move", "growth"]], width_ratios=[1.5, 1])
    names = _draw_move(panels["move"], explanations, steps, marked)
    panels["move"].set_title("The last action, and the ball's way there (attack →)")

    probability, axes = 100 * explanations.probability[chain], panels["players"]
    without, rows = 100 * explanations.without[chain, marked], np.arange(len(marked))
    bars = axes.barh(rows, without, 0.6, color=[TEAMS[slot // SIDE] for slot in marked])
    axes.bar_label(bars, fmt="{:.0f}%", padding=3, bbox={"color": "white", "pad": 1})
    axes.axvline(probability, color=INK, linestyle=":", zorder=0)
    axes.set_yticks(rows, [f"{letter}:  {name}" for letter, name in zip("ABC", names)])
    axes.set(
        title="Chance of a shot without this player", xlabel=f"%. The dotted line is with everyone: {probability:.0f}%"
    )
    axes.set_xlim(0, 1.15 * max([probability, *without]))
    axes.invert_yaxis()

    seconds = sequences.clock[steps] - sequences.clock[steps[-1]]
    panels["growth"].plot(seconds, 100 * explanations.probabilities[steps], ".-", color=TEAMS[0])
    panels["growth"].set(title="Chance of a shot at each action", xlabel="Seconds to the last action", ylabel="%")
    panels["growth"].set(ylim=(0, None), xlim=(min(seconds[0], -2) * 1.05, -min(seconds[0], -2) * 0.05))
    team, row = sequences.team[steps[-1]], match.nearest_row(sequences.clock[steps[-1:]])[0]
    ending = "ended in a shot" if explanations.shot[chain] else "did not end in a shot"
    when = match_minute(int(match.period[row]), match.time[row])
    figure.suptitle(f"{match.teams[team]} at {when}: chain {chain + 1}, which {ending}", weight="bold")
    legend(figure, [match.teams[team], match.teams[1 - team], "Mattered most"], [*TEAMS, HIGHLIGHT])
    return figure

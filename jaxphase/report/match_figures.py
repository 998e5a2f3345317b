"""Figures of a match and of teams."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxphase.analysis.annotation import Annotation
from jaxphase.analysis.profiles import transitions
from jaxphase.report.canvas import draw_density, draw_matrix, grid, legend, styled
from jaxphase.report.palette import INK, colours
from jaxphase.taxonomy import Taxonomy
from jaxphase.tracking.match import SHOT


@styled
def timeline(annotation: Annotation) -> Figure:
    """Both teams' phases through each period, with recorded shots and, for a shot model, its probabilities."""
    match, names, phases = annotation.match, annotation.taxonomy.names, annotation.phases
    periods, palette = np.unique(match.period).tolist(), colours(len(names))
    height = 1.0 + 1.5 * len(periods)
    figure = Figure(figsize=(15, height))
    margins = {"left": 0.13, "right": 0.99, "top": 1 - 0.6 / height, "bottom": 0.8 / height, "hspace": 0.6}
    panels = figure.subplots(len(periods), squeeze=False, gridspec_kw=margins)[:, 0]
    shots, shows_chances = match.events.kind == SHOT, "shot_probability" in annotation.frames
    for period, axes in zip(periods, panels):
        for team, name in enumerate(match.teams):
            own = phases[(phases["period"] == period) & (phases["team"] == name)]
            spans = np.column_stack([own["start_s"], own["end_s"] - own["start_s"]]) / 60
            faces = [palette[names.index(phase)] for phase in own["phase"]]
            axes.broken_barh(spans.tolist(), (-team - 0.35, 0.7), facecolors=faces, alpha=0.35 if shows_chances else 1)
            rows = match.events.row[shots & (match.events.team == team)]
            minutes = match.time[rows[match.period[rows] == period]] / 60
            axes.plot(minutes, np.full(len(minutes), 0.48 - team), "v", color=INK, markersize=5)
            if shows_chances:
                _, rows, side, probability, _ = annotation.shot_chances
                here = (side == team) & (match.period[rows] == period)
                axes.vlines(
                    match.time[rows[here]] / 60,
                    -team - 0.35,
                    -team - 0.35 + 0.7 * probability[here],
                    INK,
                    linewidth=0.8,
                )
        axes.set_yticks([0, -1], [textwrap.fill(team, 26) for team in match.teams])
        axes.set(xlim=(0, max(match.time.max() / 60, 0.1)), ylim=(-1.45, 0.65))
        axes.text(0, 1.03, f"Period {period}", transform=axes.transAxes, weight="bold")
    panels[-1].set_xlabel("Minutes from the period's kick-off")
    extras = ["▼ shot"] * bool(shots.any()) + ["bars: shot probability, 0 to 1"] * shows_chances
    figure.suptitle("   ·   ".join([" v ".join(match.teams), f"model: {annotation.run.name}", *extras]))
    legend(figure, names, palette)
    return figure


@styled
def phase_shares(profiles: pd.DataFrame, taxonomy: Taxonomy) -> Figure:
    """Each team's share of possession time by phase, from `team_profiles` of one match or many."""
    shares = profiles.pivot(index="team", columns="phase", values="share").reindex(columns=taxonomy.names)
    figure, ((axes,),) = grid(1, 1, 11, 1.4 + 0.4 * len(shares))
    palette, left, rows = colours(len(taxonomy.names)), np.zeros(len(shares)), np.arange(len(shares))
    for name, colour in zip(taxonomy.names, palette):
        bars = axes.barh(rows, 100 * shares[name], left=left, color=colour, edgecolor="white")
        axes.bar_label(bars, [f"{share:.0%}" if share >= 0.03 else "" for share in shares[name]], label_type="center")
        left += 100 * shares[name].to_numpy()
    axes.set_yticks(rows, shares.index)
    axes.set(xlim=(0, 100), xlabel="Share of the team's time in stable possession (%)")
    axes.invert_yaxis()
    legend(figure, taxonomy.names, palette)
    return figure


@styled
def phase_transitions(annotation: Annotation) -> Figure:
    """How often each phase led to each other, for both teams."""
    names = annotation.taxonomy.names
    figure, (row,) = grid(1, 2, 5.5, 4.6)
    for axes, team in zip(row, annotation.match.teams):
        draw_matrix(axes, transitions(annotation.phases, annotation.taxonomy, team), names, [*names, "(end)"], "{:d}")
        axes.set(title=team, ylabel="From", xlabel="To")
    return figure


@styled
def phase_maps(annotation: Annotation) -> Figure:
    """Where the ball is in each phase, each team attacking to the right."""
    names, pitch, ball = annotation.taxonomy.names, annotation.match.pitch, annotation.scene.ball()
    figure, panels = grid(2, len(names), 2.3, 1.9)
    for (team, phase), axes in np.ndenumerate(panels):
        own = ball[(annotation.scene.team == team) & (annotation.steps.decoded == phase)]
        counts = np.histogram2d(own.real, own.imag, (42, 28), [(-side / 2, side / 2) for side in pitch])[0]
        draw_density(axes, counts, pitch, colours(len(names))[phase])
        axes.set_title(f"{annotation.match.teams[team]}\n{names[phase]}", fontsize=8)
    return figure

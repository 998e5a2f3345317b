"""Figures of a match and of teams."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxphase.analysis.annotation import Annotation
from jaxphase.analysis.profiles import transitions
from jaxphase.graphs.scene import facing
from jaxphase.report.canvas import draw_density, draw_matrix, grid, legend, styled
from jaxphase.report.palette import FAINT, INK, colours, text_on
from jaxphase.taxonomy import Taxonomy
from jaxphase.tracking.clock import MATCH_CLOCK, PERIOD_NAMES
from jaxphase.tracking.match import SHOT, SHOT_OUTCOMES


def _draw_period(axes: Axes, annotation: Annotation, period: int, team: int, chances: bool) -> None:
    """A lane for each phase from the least advanced up, and over them one for the shots."""
    match, segments, order = annotation.match, annotation.segments, annotation.taxonomy.in_order
    minute, palette = (match.time + MATCH_CLOCK[period]) / 60, colours(len(order))
    for lane, phase in enumerate(order):
        own = (segments.team == team) & (segments.phase == phase) & (match.period[segments.start] == period)
        start, end = minute[segments.start[own]], minute[segments.stop[own] - 1]
        axes.axhline(lane, color=FAINT, linewidth=0.4, zorder=0)
        axes.broken_barh([*zip(start, end - start)], (lane - 0.4, 0.8), color=palette[phase], linewidth=1.1)
    events = match.events
    shots = (events.kind == SHOT) & (events.team == team) & (match.period[events.row] == period)
    faces = np.where(events.outcome[shots] == SHOT_OUTCOMES.index("goal"), INK, "none")
    axes.scatter(minute[events.row[shots]], np.full(len(faces), len(order)), 30, faces, edgecolors=INK, clip_on=False)
    if chances:
        _, rows, side, probability, _ = annotation.shot_chances
        own = (side == team) & (match.period[rows] == period)
        axes.vlines(minute[rows[own]], len(order) + 0.7, len(order) + 0.7 + 3 * probability[own], INK, linewidth=0.8)
    axes.set_xlim(MATCH_CLOCK[period] / 60, max(minute[match.period == period].max(), MATCH_CLOCK[period] / 60 + 0.1))


@styled
def timeline(annotation: Annotation) -> Figure:
    """Both teams' phases through each period, with recorded shots and, for a shot model, its probabilities."""
    match, taxonomy = annotation.match, annotation.taxonomy
    periods, chances = np.unique(match.period).tolist(), annotation.run.task.needs_events
    lanes = [taxonomy.titles[phase] for phase in taxonomy.in_order] + ["○ Shot  ● Goal"] * bool(len(annotation.shots))
    labels = dict(enumerate(lanes)) | ({len(taxonomy.phases) + 2: "Chance of a\nshot, 0 to 1"} if chances else {})
    top = max(labels) + (1.7 if chances else 0.6)
    height, lengths = 2.0 + 0.42 * top, [max(match.time[match.period == own].max(), 60) for own in periods]
    figure = Figure(figsize=(13, height))  # fixed margins, since solving a layout takes as long as the drawing
    margins = {"left": 0.115, "right": 0.985, "top": 1 - 0.8 / height, "bottom": 0.6 / height, "wspace": 0.03}
    panels = figure.subplots(
        2, len(periods), squeeze=False, sharey=True, width_ratios=lengths, gridspec_kw=margins | {"hspace": 2.9 / top}
    )
    for (team, column), axes in np.ndenumerate(panels):
        _draw_period(axes, annotation, periods[column], team, chances)
        axes.tick_params(axis="y", length=0)
        axes.set_xlabel(f"Match minute, {PERIOD_NAMES[periods[column]].lower()}" * team)
    panels[0, 0].set_yticks(
        list(labels), [textwrap.shorten(own, 22, placeholder="…") if len(own) > 24 else own for own in labels.values()]
    )
    panels[0, 0].set_ylim(-0.6, top)
    for axes, name in zip(panels[:, 0], match.teams):
        axes.set_title(name, loc="left", weight="bold")
    by = f"the model “{annotation.phase_run.name}”" + " with your corrections" * bool(annotation.segments.by_user.any())
    figure.suptitle(f"Phases of play with the ball, as labelled by {by}")
    return figure


@styled
def phase_shares(profiles: pd.DataFrame, taxonomy: Taxonomy) -> Figure:
    """Each team's share of possession time by phase, from `team_profiles` of one match or many."""
    shares = profiles.pivot(index="team", columns="phase", values="share").reindex(columns=taxonomy.names)
    figure, ((axes,),) = grid(1, 1, 11, 1.7 + 0.4 * len(shares))
    palette, left, rows = colours(len(taxonomy.names)), np.zeros(len(shares)), np.arange(len(shares))
    for phase in taxonomy.in_order:
        own = shares[taxonomy.names[phase]].to_numpy()
        bars = axes.barh(rows, 100 * own, left=left, color=palette[phase], edgecolor="white")
        labels = [f"{share:.0%}" if share >= 0.035 else "" for share in own]
        axes.bar_label(bars, labels, label_type="center", color=text_on(palette[phase]))
        left += 100 * own
    minutes = profiles.groupby("team")["seconds"].sum() / 60
    axes.set_yticks(rows, [f"{team} ({minutes[team]:,.0f} min)" for team in shares.index])
    axes.set(xlim=(0, 100), xlabel="Share of the team's time in stable possession (%)")
    axes.invert_yaxis()
    figure.suptitle("How each team spends its possession, from the least advanced phase to the most")
    legend(figure, *([own[phase] for phase in taxonomy.in_order] for own in (taxonomy.titles, palette)))
    return figure


@styled
def phase_transitions(annotation: Annotation) -> Figure:
    """How often each phase led to each other, for both teams."""
    taxonomy, order = annotation.taxonomy, annotation.taxonomy.in_order
    titles = [taxonomy.titles[phase] for phase in order]
    figure, (row,) = grid(1, 2, 5.8, 4.8)
    for axes, team in zip(row, annotation.match.teams):
        counts = transitions(annotation.phases, taxonomy, team)[order][:, [*order, -1]]
        draw_matrix(axes, counts, titles, [*titles, "Possession ends"], "{:d}")
        axes.set(title=team, ylabel="From", xlabel="To")
    figure.suptitle("How many times each phase led to each other")
    return figure


@styled
def phase_maps(annotation: Annotation) -> Figure:
    """Where the ball is in each phase, each team attacking to the right."""
    match, taxonomy, frames = annotation.match, annotation.taxonomy, annotation.labelled
    owner = match.owner[frames.row]
    ball = facing(match.ball[frames.row], owner)
    figure, panels = grid(2, len(taxonomy.phases), 2.1, 2.1)
    for (team, column), axes in np.ndenumerate(panels):
        phase = taxonomy.in_order[column]
        own = ball[(owner == team) & (frames.phase == phase)]
        counts = np.histogram2d(own.real, own.imag, (42, 28), [(-side / 2, side / 2) for side in match.pitch])[0]
        draw_density(axes, counts, match.pitch, colours(len(taxonomy.phases))[phase])
        axes.set_title(f"{taxonomy.titles[phase]}, {len(own) / match.rate / 60:.1f} min", fontsize=10)
    for axes, name in zip(panels[:, 0], match.teams):
        axes.text(0, 1.25, name, transform=axes.transAxes, weight="bold", in_layout=False)
    figure.suptitle("Where the ball is in each phase, attacking to the right. Darker is more often")
    return figure

"""The chart of what players added to their teams' chances."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxphase.report.canvas import grid, legend, styled
from jaxphase.report.palette import COLOURS, INK

SHOWN_PLAYERS = 20


@styled
def player_chart(players: pd.DataFrame) -> Figure:
    """Those who added most, from `player_values`."""
    shown = players.head(SHOWN_PLAYERS)
    figure, ((axes,),) = grid(1, 1, 9, 1.6 + 0.3 * len(shown))
    rows, colours = np.arange(len(shown)), [COLOURS[0], COLOURS[4]]
    for name, colour in zip(("gained", "lost"), colours):
        axes.barh(rows, shown[name], color=colour)
    axes.plot(shown["value"], rows, "D", color=INK, markersize=5)
    axes.set_yticks(rows, [f"{own.player} ({own.team})" for own in shown.itertuples()])
    axes.axvline(0, color=INK, linewidth=0.7)
    axes.set(xlabel="Change in shot probability, summed over actions (shots)", ylim=(len(shown) - 0.4, -0.6))
    counts = axes.secondary_yaxis("right")
    counts.set_yticks(rows, [f"{own.value:+.1f} in {own.actions:,} actions" for own in shown.itertuples()])
    counts.tick_params(length=0)
    counts.spines[:].set_visible(False)
    figure.suptitle("What each player's actions added to the chance of a shot")
    legend(
        figure, ["Actions that raised it", "Actions that lowered it, lost balls included", "◆ Net"], [*colours, "none"]
    )
    return figure

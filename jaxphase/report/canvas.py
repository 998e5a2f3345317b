"""What all figures share. They use no pyplot, so they need no display and leave no global state."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Rectangle
from matplotlib.rcsetup import cycler

from jaxphase.graphs.scene import BOX_DEPTH, BOX_HALF_WIDTH
from jaxphase.report.lettering import families, make_legible
from jaxphase.report.palette import COLOURS, INK, LINES

_Arguments = ParamSpec("_Arguments")
_STYLE: Any = {
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "font.size": 10,
    "figure.titleweight": "bold",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=LINES),
    "legend.frameon": False,
    "figure.dpi": 110,
}
DIVERGING = LinearSegmentedColormap.from_list("diverging", [COLOURS[5], "white", COLOURS[3]])


def style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE | {"font.family": families()})


def styled(draw: Callable[_Arguments, Figure]) -> Callable[_Arguments, Figure]:
    @functools.wraps(draw)
    def wrapped(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Figure:
        with style():
            make_legible(figure := draw(*args, **kwargs))
        return figure

    return wrapped


def grid(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, Any]:
    """A figure and its 2-D array of axes, each of the given size in inches."""
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def fading(colour: str) -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("fading", ["white", colour])


def legend(figure: Figure, names: list[str], colours: list[str]) -> None:
    place: Any = "outside lower center" if figure.get_layout_engine() else "lower center"
    figure.legend([Patch(color=colour) for colour in colours], names, loc=place, ncols=min(len(names), 8))


def draw_pitch(axes: Axes, pitch: tuple[float, float]) -> None:
    x, y = pitch[0] / 2, pitch[1] / 2
    lines: dict[str, Any] = {"fill": False, "edgecolor": "#7d8791", "linewidth": 0.7, "zorder": 1.5}
    axes.add_patch(Circle((0, 0), 9.15, **lines))
    for side in (-1, 1):
        for depth, reach in ((x, y), (BOX_DEPTH, BOX_HALF_WIDTH), (5.5, 9.16), (-1.5, 3.66)):
            axes.add_patch(Rectangle((side * x, -reach), -side * depth, 2 * reach, **lines))
    axes.set(xlim=(-x - 3, x + 3), ylim=(-y - 3, y + 3), aspect="equal")
    axes.set_axis_off()


def draw_density(axes: Axes, counts: Float[np.ndarray, "x y"], pitch: tuple[float, float], colour: str) -> None:
    from scipy.ndimage import gaussian_filter

    extent = (-pitch[0] / 2, pitch[0] / 2, -pitch[1] / 2, pitch[1] / 2)
    axes.imshow(
        gaussian_filter(counts, 1.2).T, fading(colour), origin="lower", extent=extent, vmin=0, interpolation="bicubic"
    )
    draw_pitch(axes, pitch)


def draw_matrix(
    axes: Axes, values: np.ndarray, rows: list[str], columns: list[str], form: str = "{:.2f}", **image: Any
) -> None:
    defaults: dict[str, Any] = {"cmap": fading(COLOURS[3]), "vmin": 0}
    shown = axes.imshow(values, **defaults | image)
    axes.set_xticks(range(len(columns)), columns, rotation=35, ha="right")
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(values):
        dark = sum(shown.to_rgba(value)[:3]) < 1.5
        axes.text(
            column, row, form.format(value), ha="center", va="center", fontsize=8.5, color="white" if dark else INK
        )

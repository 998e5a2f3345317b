"""`clip`: one moment of a match, as a still or a GIF."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from jaxphase.analysis.annotation import Annotation, annotate
from jaxphase.errors import ConfigError, OutputError
from jaxphase.files import local_path
from jaxphase.graphs.scene import facing, players_at
from jaxphase.outputs import staged_file
from jaxphase.report.canvas import draw_pitch, style
from jaxphase.report.lettering import legible
from jaxphase.report.palette import INK, TEAMS
from jaxphase.report.replay import SHOT_WORDS
from jaxphase.tracking.clock import minute_at, moment_of
from jaxphase.tracking.match import ABSENT, PERIOD_SPACING, ROLES, SHOT, SHOT_OUTCOMES, SIDE, Match

STILLS = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
LONGEST_SECONDS = 60.0
_FRAMES_A_SECOND = 10
_TRAIL_SECONDS, _REACH_SECONDS, _SHOT_SHOWN_SECONDS = 2.0, 1.0, 1.5


def clock_at(match: Match, minute: str) -> float:
    """The time on `Match.clock` of the frame at a match minute. Of freeze frames, that may be a few seconds off."""
    period, seconds = moment_of(minute, np.unique(match.period).tolist())
    nearest = float(match.clock[match.nearest_row(np.array([wanted := period * PERIOD_SPACING + seconds]))[0]])
    if abs(nearest - wanted) > _REACH_SECONDS * (1 + 9 * match.freeze_frames):
        raise ConfigError(f"match {match.id} has no frame at {minute}; the nearest is at {minute_at(nearest)}")
    return nearest


class _Picture:
    """A pitch on which the team that has the ball at the chosen moment attacks to the right."""

    def __init__(self, annotation: Annotation, clock: float) -> None:
        self.annotation, match = annotation, annotation.match
        owners = match.owner[: match.nearest_row(np.array([clock]))[0] + 1]
        self.team = int(np.append(0, owners[owners != ABSENT])[-1])
        self.figure = Figure(figsize=(9, 6.7))
        self.axes = axes = self.figure.add_axes((0, 0.05, 1, 0.86))
        draw_pitch(axes, match.pitch)
        self.colours = np.repeat([TEAMS[self.team], TEAMS[1 - self.team]], SIDE)
        self.trails = LineCollection([], colors=[*self.colours, INK], linewidths=1.2, alpha=0.4)
        axes.add_collection(self.trails, autolim=False)
        self.markers = [axes.scatter([], [], 250, marker=shape, edgecolors="white", zorder=3) for shape in "os"]
        font: Any = {"ha": "center", "va": "center_baseline", "color": "white", "weight": "bold", "size": 9}
        self.numbers = [axes.text(0, 0, "", **font) for _ in self.colours]
        (self.ball,) = axes.plot([], [], "o", color="white", markeredgecolor=INK, markersize=8, zorder=5)
        self.title = self.figure.text(0.5, 0.95, "", ha="center", va="center", size=14, weight="bold", color=INK)
        names = [f"{match.teams[self.team]}, attacking →", match.teams[1 - self.team], "Goalkeeper"]
        keys = [Line2D([], [], ls="", marker=m, ms=9, color=c) for m, c in zip("oos", [*self.colours[::SIDE], "grey"])]
        if not match.freeze_frames:
            keys, names = [*keys, Line2D([], [], color="grey")], [*names, f"The last {_TRAIL_SECONDS:g} s"]
        self.figure.legend(
            keys, [*map(legible, names)], loc="lower center", ncols=4, handletextpad=0.3, columnspacing=1.2
        )
        self.show(clock)

    @property
    def moving(self) -> list[Any]:
        return [self.trails, *self.markers, *self.numbers, self.ball, self.title]

    def _caption(self, row: int) -> str:
        match, segments, events = self.annotation.match, self.annotation.segments, self.annotation.match.events
        since = match.clock[row] - match.clock[events.row]
        for shot in np.flatnonzero((events.kind == SHOT) & (since >= 0) & (since < _SHOT_SHOWN_SECONDS)):
            return f"{match.teams[events.team[shot]]}: {SHOT_WORDS[SHOT_OUTCOMES[events.outcome[shot]]]}"
        if (match.identity[row] == ABSENT).all():
            return "The players were not tracked here"
        for own in np.flatnonzero((segments.start <= row) & (row < segments.stop)):
            return f"{match.teams[segments.team[own]]}: {self.annotation.taxonomy.titles[segments.phase[own]]}"
        return " v ".join(match.teams)

    def show(self, clock: float) -> None:
        match = self.annotation.match
        first, row = match.nearest_row(np.array([clock - _TRAIL_SECONDS * (not match.freeze_frames), clock]))
        rows, team = np.arange(first, row + 1), np.full(row + 1 - first, self.team)
        place, identity = players_at(match, rows, team)
        place = np.column_stack([np.where(identity == identity[-1], place, np.nan), facing(match.ball[rows], team)])
        xy, who = np.stack([place.real, place.imag], axis=-1), identity[-1]
        self.trails.set_segments(list(xy.transpose(1, 0, 2)))
        for keeps_goal, markers in enumerate(self.markers):
            own = (who != ABSENT) & ((match.roles[who] == ROLES.index("GK")) == keeps_goal)
            markers.set(offsets=xy[-1, :-1][own], facecolor=self.colours[own])
        for text, at, player in zip(self.numbers, xy[-1], who):
            is_shown = ABSENT not in (player, match.numbers[player])
            text.set(text=str(match.numbers[player]) * is_shown, position=np.nan_to_num(at))
        self.ball.set_data(xy[-1, -1, :1], xy[-1, -1, 1:])
        self.title.set_text(legible(f"{minute_at(match.clock[row])}   {self._caption(row)}"))

    def frames(self, clocks: np.ndarray) -> Iterator[Image.Image]:
        """The pitch is drawn once, and only what moves is drawn again."""
        canvas = FigureCanvasAgg(self.figure)
        for artist in self.moving:
            artist.set_animated(True)
        canvas.draw()
        pitch = canvas.copy_from_bbox(self.figure.bbox)
        for clock in clocks:
            canvas.restore_region(pitch)
            self.show(clock)
            for artist in self.moving:
                self.figure.draw_artist(artist)
            yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _gif(picture: _Picture, clocks: np.ndarray) -> bytes:
    frames = picture.frames(clocks)
    first = next(frames).quantize(128)
    rest = (frame.quantize(palette=first, dither=Image.Dither.NONE) for frame in frames)
    first.save(
        file := io.BytesIO(),
        "GIF",
        save_all=True,
        append_images=rest,
        duration=1000 // _FRAMES_A_SECOND,
        loop=0,
        optimize=False,
    )
    return file.getvalue()


def clip(
    match: Any, at: str, out: str | Path, *, before: float = 4.0, after: float = 6.0, overwrite: bool = False
) -> None:
    """Draw a moment.

    Args:
        match: The result of `annotate`, whose phases are then named, or anything that `load_match` takes.
        at: A time on the match's clock, such as `63:12` or `45+1:30`.
        out: A `.gif` from `before` seconds earlier to `after` later, or a still: `.png`, `.jpg`, `.pdf`, `.svg`.
    """
    path = require_clip(out, at, before, after, overwrite)
    annotation = match if isinstance(match, Annotation) else annotate(match)
    clock, kind = clock_at(match := annotation.match, at), path.suffix.casefold()
    if kind == ".gif" and match.freeze_frames:
        raise ConfigError(f"match {match.id} has positions only at its events; ask for a still, such as a .png")
    with style(), staged_file(path) as scratch:
        picture = _Picture(annotation, clock)
        if kind == ".gif":
            clocks = (
                clock
                + np.arange(-round(before * _FRAMES_A_SECOND), round(after * _FRAMES_A_SECOND) + 1) / _FRAMES_A_SECOND
            )
            tracked = np.abs(match.clock[match.nearest_row(clocks)] - clocks) <= max(0.5 / match.rate, 0.06)
            scratch.write_bytes(_gif(picture, clocks[tracked]))
        else:
            picture.figure.savefig(scratch, dpi=200)


def require_clip(out: str | Path, at: str, before: float, after: float, overwrite: bool) -> Path:
    path = local_path(out)
    moment_of(at, ())
    if path.suffix.casefold() not in (".gif", *STILLS):
        raise ConfigError(f"{out}: a clip's name ends in .gif, or for a still in {', '.join(STILLS)}")
    if not (min(before, after) >= 0 and before + after <= LONGEST_SECONDS):
        raise ConfigError(f"the seconds before and after must not be negative, nor over {LONGEST_SECONDS:g} together")
    if path.is_dir() or (path.exists() and not overwrite):
        raise OutputError(f"{path}: exists; choose another name" + " or pass --overwrite" * path.is_file())
    return path

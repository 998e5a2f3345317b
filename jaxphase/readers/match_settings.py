"""`match.yaml`: what a match's files leave unsaid."""

import re
from typing import Any, Literal, Self

import pydantic

from jaxphase.settings import Settings
from jaxphase.taxonomy import slug
from jaxphase.tracking.clock import Clock
from jaxphase.tracking.event_names import IGNORE
from jaxphase.tracking.feed import pitch_in_metres
from jaxphase.tracking.match import EVENT_KINDS

YARD = 0.9144
LONGEST_PITCH_METRES = 110
"""The Laws' limit for international matches. A longer pitch is more likely given in yards."""
TABLE_ONLY = ("origin", "y_axis", "time_units", "kick_offs")
_SPELLINGS = {
    "metres": ("m", "metre", "meter", "meters"),
    "centimetres": ("cm", "centimetre", "centimeter", "centimeters"),
    "yards": ("yd", "yds", "yard"),
    "fraction": ("fractions", "normalised", "normalized"),
    "percent": ("percentage", "percentages", "per_cent"),
    "centre": ("center", "centre_spot", "center_spot"),
    "seconds": ("s", "second"),
    "minutes": ("min", "minute"),
    "milliseconds": ("ms", "millisecond"),
}


class MatchSettings(Settings):
    id: str | None = None
    home: str | None = None
    away: str | None = None
    score: tuple[pydantic.NonNegativeInt, pydantic.NonNegativeInt] | None = None
    teams: dict[str, Literal["home", "away"]] = {}  # noqa: RUF012
    """The side of each code that the tables use for a team."""
    pitch_length: str | None = None
    pitch_width: str | None = None
    units: Literal["metres", "centimetres", "yards", "fraction", "percent"] | None = None
    origin: Literal["centre", "corner"] | None = None
    y_axis: Literal["up", "down"] | None = None
    time_units: Literal["seconds", "minutes", "milliseconds"] | None = None
    kick_offs: tuple[float, ...] | None = pydantic.Field(default=None, max_length=4)
    """The tracking table's time at each period's kick-off, in seconds."""
    first_period: int | None = pydantic.Field(default=None, ge=0, le=1)
    clock: Clock | None = None
    """What the times of labels and events count from, where more than one reading fits."""
    events: dict[str, str] = {}  # noqa: RUF012
    """The kind of each event type that jaxphase does not know, or takes wrongly."""

    @pydantic.field_validator("units", "origin", "y_axis", "time_units", "clock", mode="before")
    @classmethod
    def _one_spelling(cls, word: Any) -> Any:
        if not isinstance(word, str):
            return word
        return next((name for name, others in _SPELLINGS.items() if slug(word) in others), slug(word))

    @pydantic.field_validator("score", mode="before")
    @classmethod
    def _as_people_write_it(cls, score: Any) -> Any:
        return re.split(r"\s*[-:–]\s*", score) if isinstance(score, str) else score

    @pydantic.field_validator("events")
    @classmethod
    def _known_kinds(cls, events: dict[str, str]) -> dict[str, str]:
        for name, kind in events.items():
            if slug(kind) not in (*EVENT_KINDS, IGNORE):
                raise ValueError(f"{name}: '{kind}' is none of {', '.join(EVENT_KINDS)}, {IGNORE}")
        return {name: slug(kind) for name, kind in events.items()}

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.home and self.home == self.away:
            raise ValueError(f"home and away are both '{self.home}'")
        if bool(self.pitch_length) != bool(self.pitch_width):
            raise ValueError("pitch_length and pitch_width go together")
        if (size := self.pitch) and size[0] > LONGEST_PITCH_METRES and self.units is None:
            raise ValueError(f"a pitch {size[0]:g} long may be in yards; state `units: yards` or `units: metres`")
        return self

    @property
    def pitch(self) -> tuple[float, float] | None:
        """In metres. With `units: yards`, a size that is too long for metres is yards."""
        size = pitch_in_metres(self.pitch_length, self.pitch_width)
        if size and self.units == "yards" and size[0] > LONGEST_PITCH_METRES:
            return round(size[0] * YARD, 2), round(size[1] * YARD, 2)
        return size

"""What a reader hands over: a match in metres from the centre spot, otherwise as the provider had it."""

import dataclasses
import re
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxphase.tracking.match import ABSENT, ROLES

PITCH_SETTINGS = ("pitch_length", "pitch_width")

# The first pattern that matches decides. Codes are the usual English ones, and the DFL's as Li and Link group them.
_ROLE_PATTERNS = {
    "GK": r"keeper|^(g|gk|tw)$",
    "Back": r"back|defender|^([lr]?c?b|[lr]wb|wb[lr]|d|df|def|iv[lrz]|[lr]v)$",
    "Winger": r"wing|wide|^(left|right) ?(midfield(er)?|forward)$|^([lr][wmaf]|o[lr]m|[lr]om|o?h[lr])$",
    "Mid": r"mid|^([lrc]?[dac]m|[dac]m[lrcz]|m|m[fz]|d[lr]m|z[odm]|ss)$",
    "Forward": r"forward|striker|attacker|^([lr]?cf|st[lrz]?|a|f|fw|hst)$",
}


def role_group(position: object) -> int:
    """The index in `ROLES` of a position given as a name, a code or one of kloppy's enums; else `ABSENT`."""
    text = str(getattr(position, "name", position)).strip().casefold()
    return next((ROLES.index(role) for role, pattern in _ROLE_PATTERNS.items() if re.search(pattern, text)), ABSENT)


class Player(NamedTuple):
    id: str
    name: str
    team: int
    role: int
    number: int = ABSENT
    """On the shirt."""


@dataclasses.dataclass
class Feed:
    """Frames may be unordered or repeated, and teams may attack either way."""

    id: str
    provider: str
    teams: tuple[str, str]
    pitch: tuple[float, float]
    players: list[Player]
    frame: Int[np.ndarray, " frames"]
    period: Int[np.ndarray, " frames"]
    time: Float[np.ndarray, " frames"]
    ball: Float[np.ndarray, "frames 3"]
    owner: Int[np.ndarray, " frames"]
    """`ABSENT` throughout if the feed does not say."""
    alive: Bool[np.ndarray, " frames"] | None
    row: Int[np.ndarray, " sightings"]
    player: Int[np.ndarray, " sightings"]
    position: Float[np.ndarray, "sightings 2"]
    rate: float | None = None
    score: tuple[int, int] | None = None
    stated_direction: dict[int, int] = dataclasses.field(default_factory=dict)
    """Per period, the sign of x towards which the metadata says that the home team attacks."""
    known_direction: dict[int, int] = dataclasses.field(default_factory=dict)
    """The same, where the format itself fixes it."""
    freeze_frames: bool = False
    notes: list[str] = dataclasses.field(default_factory=list)
    guessed: tuple[str, ...] = ()
    """The settings of `match.yaml` that nothing stated, and that the positions therefore have to bear out."""
    from_corner: bool = False
    """Whether the file gives lengths from a corner, so that the centre spot's place follows from the pitch size."""
    kick_offs: dict[int, float] | None = None
    """Each period's kick-off on the feed's clock, where the reader has settled them."""


def pitch_in_metres(length: object, width: object) -> tuple[float, float] | None:
    """A pitch size from numbers or text, in metres or centimetres. `None` if it is not given."""
    if not length or not width:
        return None
    x, y = (float(str(side).replace(",", ".")) for side in (length, width))
    x, y = (x / 100, y / 100) if x > 1000 else (x, y)
    if not (40 <= x <= 130 and 25 <= y <= min(x, 100)):
        raise ValueError(f"a pitch {length} long and {width} wide is neither metres nor centimetres")
    return x, y

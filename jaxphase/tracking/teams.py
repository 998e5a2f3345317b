"""Which side a team's name stands for, however a file spells it."""

import unicodedata
from collections.abc import Iterable, Mapping

from jaxphase.taxonomy import slug

SIDE_WORDS = {"home": 0, "home_team": 0, "away": 1, "away_team": 1}
_CLUB_WORDS = {"fc", "afc", "cf", "sc", "ac", "fk", "ff", "sv", "club", "the"}
_SAME, _SAME_BUT_CLUB_WORDS, _PART = 3, 2, 1


def _words(name: str) -> list[str]:
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c) and c != ".")
    return slug("".join(letters)).split("_")


def likeness(first: str, second: str) -> int:
    """From 0 for other teams to 3 for the same name. `Sydney` is more like `Sydney FC` than like `Western Sydney`."""
    if first == second or "".join(_words(first)) == "".join(_words(second)) != "":
        return _SAME
    own, other = (set(_words(name)) - _CLUB_WORDS - {""} for name in (first, second))
    if not own or not other:
        return 0
    return _SAME_BUT_CLUB_WORDS if own == other else _PART if own < other or other < own else 0


def sides_of(
    spellings: Iterable[str], names: tuple[str | None, str | None], stated: Mapping[str, str]
) -> dict[str, int]:
    """The side of each spelling that has one reading.

    Args:
        names: The home and the away team, as far as they are known.
        stated: `home` or `away` for spellings that the user has listed.
    """
    known = SIDE_WORDS | {slug(spelling): SIDE_WORDS[side] for spelling, side in stated.items()}
    spellings = list(dict.fromkeys(spellings))
    if {slug(spelling) for spelling in spellings} == {"h", "a"}:
        known = {"h": 0, "a": 1} | known
    sides = {spelling: known[slug(spelling)] for spelling in spellings if slug(spelling) in known}
    scores = {own: [likeness(own, name) if name else 0 for name in names] for own in spellings if own not in sides}
    best = [max((score[side] for score in scores.values()), default=0) for side in (0, 1)]
    for spelling, score in scores.items():
        # A part of a name counts only for a team that no other spelling names better, unless both are named.
        both_named = min(best) > _PART
        fits = [own if own > _PART or own == best[side] or both_named else 0 for side, own in enumerate(score)]
        if fits[0] != fits[1]:
            sides[spelling] = int(fits[1] > fits[0])
    return sides

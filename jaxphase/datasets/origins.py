"""Where labels come from."""

from collections.abc import Iterable

ORIGINS = {
    "user": "the user's own label files",
    "authors": "Li and Link's own labels",
    "vendor": "SkillCorner's phases of play",
    "vendor-derived": "labels derived from SkillCorner's phases of play, not the paper's own",
    "rules": "labels made by the paper's rules, not by people",
    "events": "shots recorded in the events",
}
"""The best phase labels come first."""


def joined_origins(origins: Iterable[str]) -> str:
    """Several matches' origins as one, such as `user+vendor`."""
    return "+".join(sorted(set(origins), key=list(ORIGINS).index))


def in_words(origins: str) -> str:
    return " and, for other matches, ".join(ORIGINS[origin] for origin in origins.split("+"))

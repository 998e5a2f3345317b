"""Sportscode timelines as labels. A real one holds dozens of codes that are not phases."""

import difflib
import re
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from jaxphase.errors import InputError
from jaxphase.files import MAX_TABLE_BYTES, read_bytes
from jaxphase.readers.sheets import Row
from jaxphase.taxonomy import Taxonomy, slug
from jaxphase.tracking.teams import SIDE_WORDS, likeness

_START = r"start|starts|kick_?off|ko|begin"
_HALF = r"(?:period|half|p|h)_?([1-4])|([1-4])(?:st|nd|rd|th)?_?(?:period|half|h)|(first|second)_(?:half|period)"
_KICK_OFF = re.compile(rf"(?:(?:{_START})_(?:of_)?)?(?:{_HALF})(?:_(?:{_START}))?")
_MARKER_CODES = re.compile(rf"offsets?|periods?|half|halves|markers?|sync|{_START}")
_SEPARATOR = re.compile(r"\s[-–—/]\s|[:|()\[\]]")


class Instance(NamedTuple):
    row: Row
    """With the cells `start`, `end` and `code`."""
    labels: list[tuple[str, str]]
    """Each label's group and text."""

    @property
    def code(self) -> str:
        return self.row.text("code")

    def group(self, name: str) -> list[str]:
        return [text for group, text in self.labels if slug(group) == slug(name)]

    @property
    def kicks_off(self) -> int | None:
        """The period whose start this instance marks. A label that only says which half it is in marks none."""
        is_marker = _MARKER_CODES.fullmatch(slug(self.code))
        texts = [self.code, *(text for _, text in self.labels if is_marker or re.search(_START, slug(text)))]
        marks = (mark for text in texts if (mark := _KICK_OFF.fullmatch(slug(text))))
        return next((int(mark[1] or mark[2] or 1 + (mark[3] == "second")) for mark in marks), None)


def read_instances(path: Path) -> list[Instance]:
    try:
        root = etree.fromstring(read_bytes(path, MAX_TABLE_BYTES).lstrip(), etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}: truncated or malformed ({error})") from error

    def text(element: etree._Element, name: str) -> str:
        return (element.findtext(name) or "").strip()

    return [
        Instance(
            Row(path, element.sourceline, {name: text(element, name) for name in ("start", "end", "code")}),
            [(text(label, "group"), text(label, "text")) for label in element.iter("label") if text(label, "text")],
        )
        for element in root.iter("instance")
    ]


def _split_code(code: str, taxonomy: Taxonomy) -> tuple[str, str] | None:
    """A code such as `Rovers - Build Up` as its phase and the rest. The longest phase name wins."""
    words = slug(code).split("_")[:20]
    cuts = [(words[at:], words[:at]) for at in range(1, len(words))] + [
        (words[:at], words[at:]) for at in range(1, len(words))
    ]
    found = [(" ".join(own), " ".join(rest)) for own, rest in cuts if taxonomy.find("".join(own)) is not None]
    return max(found, key=lambda cut: len(cut[0]), default=None)


def _phases_of_codes(codes: set[str], taxonomy: Taxonomy, teams: tuple[str, ...]) -> dict[str, str]:
    """The codes that are a phase, alone or with a team. `Failed Counter Attack` is neither."""
    phases = {code: code for code in codes if taxonomy.find(code) is not None}
    splits = {code: split for code in codes - phases.keys() if (split := _split_code(code, taxonomy))}
    set_apart = {code for code in splits if any(taxonomy.find(part) is not None for part in _SEPARATOR.split(code))}
    two_teams = len({splits[code][1] for code in set_apart}) <= 2
    for code, (phase, rest) in splits.items():
        is_team = slug(rest) in SIDE_WORDS or any(likeness(rest, team) for team in teams)
        if is_team or (two_teams and code in set_apart):
            phases[code] = phase
    return phases


def phases_of(instances: list[Instance], taxonomy: Taxonomy, teams: tuple[str, ...]) -> list[list[str]]:
    """The distinct phases that each instance names: by its code, and by its labels in the group `Phase`.

    A label in another group counts if the code holds it too, or if nothing else in the timeline names a phase.
    """
    by_code = _phases_of_codes({instance.code for instance in instances}, taxonomy, teams)
    only_labels = not by_code and not any(instance.group("phase") for instance in instances)
    found = []
    for instance in instances:
        names = instance.group("phase") + ([by_code[instance.code]] if instance.code in by_code else [])
        others = [text for _, text in instance.labels if only_labels or slug(text) in slug(instance.code)]
        names = names or [text for text in others if taxonomy.find(text) is not None]
        found.append(list({slug(name).replace("_", ""): name for name in names}.values()))
    return found


def misspelled(code: str, taxonomy: Taxonomy) -> bool:
    """Whether a code that names no phase is so like one that skipping it would lose labels."""
    return bool(difflib.get_close_matches(slug(code), map(slug, taxonomy.names), cutoff=0.87))

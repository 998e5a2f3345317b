"""Intentions, phases and their rules, as data."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pydantic
from jaxtyping import Bool, Int

from jaxphase.bundled import bundled, locate
from jaxphase.settings import Settings, read_yaml

UNLABELLED = -1


@functools.lru_cache(maxsize=4096)
def slug(name: str) -> str:
    """One spelling for `Counter attack`, `counter_attack` and `COUNTER-ATTACK`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFC", name).casefold()).strip("_")


class Phase(Settings):
    name: str
    intention: str | None = None
    """Without one, the phase is its own intention."""
    min_seconds: float = pydantic.Field(default=1.0, ge=0, le=30)
    never_after: tuple[str, ...] = ()
    """Phases that this one cannot directly follow within a possession."""
    opens_only: bool = False
    """Whether it occurs only at the start of a possession."""
    rank: int = 0
    """A segment succeeds if the next one in its possession has a higher rank, or if a shot follows."""
    title: str = ""
    """What reports call it."""
    meaning: str = ""
    """A sentence for a coach."""
    defending: str = ""
    """Its name from the side without the ball."""


class Wording(NamedTuple):
    title: str
    meaning: str
    defending: str


class Taxonomy(Settings):
    """The classes of a phase model. Labels are indices into `phases`."""

    name: str
    phases: tuple[Phase, ...] = pydantic.Field(min_length=2, max_length=64)

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if len({slug(name) for name in self.names} - {""}) < len(self.phases):
            raise ValueError("each phase needs a name of its own")
        for phase in self.phases:
            for other in phase.never_after:
                if self.find(other) is None:
                    raise ValueError(f"{phase.name}: never_after names '{other}', not one of {', '.join(self.names)}")
        return self

    @property
    def names(self) -> list[str]:
        return [phase.name for phase in self.phases]

    @property
    def wording(self) -> list[Wording]:
        """For readers. A stored copy of a bundled taxonomy takes from it the words that it lacks."""
        same = (own for own in bundled_taxonomies() if own.name == self.name and own.names == self.names)
        return [
            Wording(
                title := own.title or other.title or own.name,
                own.meaning or other.meaning,
                own.defending or other.defending or f"Against {title}",
            )
            for own, other in zip(self.phases, next(same, self).phases)
        ]

    @property
    def titles(self) -> list[str]:
        return [own.title for own in self.wording]

    @property
    def ranks(self) -> Int[np.ndarray, " phases"]:
        return np.array([phase.rank for phase in self.phases])

    @property
    def in_order(self) -> list[int]:
        """The phases from the least advanced to the most."""
        return np.argsort(self.ranks, kind="stable").tolist()

    @property
    def intentions(self) -> list[str]:
        return list(dict.fromkeys(phase.intention or phase.name for phase in self.phases))

    @property
    def parent(self) -> Int[np.ndarray, " phases"]:
        """Each phase's intention."""
        return np.array([self.intentions.index(phase.intention or phase.name) for phase in self.phases])

    @property
    def allowed(self) -> Bool[np.ndarray, "previous next"]:
        """Whether one phase may give way to another."""
        allowed = ~np.eye(len(self.phases), dtype=bool)
        for index, phase in enumerate(self.phases):
            barred = {self.find(other) for other in phase.never_after}
            allowed[:, index] &= [not phase.opens_only and other not in barred for other in range(len(self.phases))]
        return allowed

    def find(self, name: str) -> int | None:
        """By its name or else its title."""
        slugs = [slug(own).replace("_", "") for own in (*self.names, *(phase.title for phase in self.phases))]
        wanted = slug(name).replace("_", "")
        return slugs.index(wanted) % len(self.phases) if wanted and wanted in slugs else None

    def intention_of(self, labels: Int[np.ndarray, " steps"]) -> Int[np.ndarray, " steps"]:
        return np.where(labels == UNLABELLED, UNLABELLED, self.parent[labels])

    def same_classes(self, other: "Taxonomy") -> bool:
        return self.names == other.names and np.array_equal(self.parent, other.parent)


def without_wording(stored: dict[str, Any]) -> dict[str, Any]:
    """All of a stored taxonomy that labels and models depend on."""
    phases = [{key: own[key] for key in own if key not in Wording._fields} for own in stored["phases"]]
    return stored | {"phases": phases}


def load_taxonomy(name: str | Path | Taxonomy) -> Taxonomy:
    """`paper`, `skillcorner`, or the path of a YAML file."""
    if isinstance(name, Taxonomy):
        return name
    path = locate(name, "taxonomies", "taxonomy")
    return Taxonomy.checked({"name": path.stem} | read_yaml(path), path)


@functools.cache
def bundled_taxonomies() -> list[Taxonomy]:
    return [Taxonomy.checked({"name": name} | read_yaml(path), path) for name, path in bundled("taxonomies").items()]


def titled(names: Iterable[str]) -> list[str]:
    """For scores, which hold no taxonomy: the titles of a bundled one's phases, and other names as they are."""
    names = list(names)
    return next((own.titles for own in bundled_taxonomies() if own.names == names), names)

"""Intentions, phases and their rules, as data."""

import functools
import re
from pathlib import Path
from typing import Self

import numpy as np
import pydantic
from jaxtyping import Bool, Int

from jaxphase.bundled import bundled, locate
from jaxphase.settings import Settings, read_yaml

UNLABELLED = -1


@functools.lru_cache(maxsize=4096)
def slug(name: str) -> str:
    """One spelling for `Counter attack`, `counter_attack` and `COUNTER-ATTACK`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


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
    """A segment succeeds if the next one in its possession has a higher rank."""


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
        slugs = [slug(own).replace("_", "") for own in self.names]
        wanted = slug(name).replace("_", "")
        return slugs.index(wanted) if wanted in slugs else None

    def intention_of(self, labels: Int[np.ndarray, " steps"]) -> Int[np.ndarray, " steps"]:
        return np.where(labels == UNLABELLED, UNLABELLED, self.parent[labels])

    def same_classes(self, other: "Taxonomy") -> bool:
        return self.names == other.names and np.array_equal(self.parent, other.parent)


def load_taxonomy(name: str | Path | Taxonomy) -> Taxonomy:
    """`paper`, `skillcorner`, or the path of a YAML file."""
    if isinstance(name, Taxonomy):
        return name
    path = locate(name, "taxonomies", "taxonomy")
    return Taxonomy.checked({"name": path.stem} | read_yaml(path), path)


@functools.cache
def bundled_taxonomies() -> list[Taxonomy]:
    return [Taxonomy.checked({"name": name} | read_yaml(path), path) for name, path in bundled("taxonomies").items()]

"""`similar`: the moments most like a given one."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxphase.analysis.moments import Moments, embedder_key, moments_of
from jaxphase.errors import ConfigError, InputError
from jaxphase.readers.load import DistinctMatches, given_matches, load_match
from jaxphase.tracking.clock import minute_at, moment_of
from jaxphase.tracking.match import PERIOD_SPACING, Match

MOST_MOMENTS = 100
_COMPONENTS, _BALL_METRES = 64, 20.0
_REACH_SECONDS = 2.0
"""How far the time asked for may lie from a stable possession."""


def _measure(asked: Moments, moment: int) -> Callable[[Moments], Float[np.ndarray, " moments"]]:
    """The cosine of whitened embeddings, less a little for where the ball is, on whichever wing.

    Most of an embedding's spread says only which phase it is. Whitening over the match lets the rest count.
    """
    centre = asked.embedding.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(asked.embedding.T, bias=True))
    whitening = (axes / np.sqrt(variances + 1e-4 * variances[-1] + 1e-12))[:, -_COMPONENTS:].astype(np.float32)
    query, ball = (asked.embedding[moment] - centre) @ whitening, asked.ball[moment]

    def similarity(own: Moments) -> Float[np.ndarray, " moments"]:
        white = own.embedding @ whitening - centre @ whitening
        cosine = white @ query / np.sqrt(np.einsum("ij,ij->i", white, white) * (query @ query) + 1e-12)
        apart = np.hypot(own.ball.real - ball.real, np.abs(own.ball.imag) - abs(ball.imag))
        return cosine - (apart / _BALL_METRES) ** 2 / 2

    return similarity


class Hit(NamedTuple):
    match: int
    moment: int
    similarity: float


@dataclasses.dataclass(frozen=True, repr=False)
class Season:
    """Embedded matches, to search any number of times."""

    sources: list[Any]
    moments: list[Moments]
    provider: str | None
    failures: list[str]
    """Why matches were left out."""

    def moment_at(self, minute: str, match: int = 0) -> int:
        own = self.moments[match]
        if not len(own.clock):
            raise InputError(f"match {own.id} has no stable possession to compare")
        period, seconds = moment_of(minute, set((own.clock // PERIOD_SPACING).astype(int).tolist()))
        away = np.abs(own.clock - (period * PERIOD_SPACING + seconds))
        if away.min() > _REACH_SECONDS:
            nearest = minute_at(own.clock[away.argmin()])
            raise ConfigError(f"at {minute} in match {own.id}, no team is seen in stable possession; try {nearest}")
        return int(away.argmin())

    def nearest(self, match: int, moment: int, count: int) -> list[Hit]:
        """The best moment of each other possession, for the `count` best possessions."""
        similarity_to, hits = _measure(self.moments[match], moment), []
        for number, own in enumerate(self.moments):
            similarity = similarity_to(own) if len(own.clock) else np.zeros(0)
            order = np.argsort(-similarity)
            if number == match:
                order = order[own.possession[order] != own.possession[moment]]
            best = order[np.sort(np.unique(own.possession[order], return_index=True)[1])[:count]]
            hits += [Hit(number, index, value) for index, value in zip(best.tolist(), similarity[best].tolist())]
        return sorted(hits, key=lambda hit: -hit.similarity)[:count]

    def similar(self, to: str, count: int = 10, match: str | None = None) -> "Similar":
        """To a time such as `63:12` in the match with the given id, by default the first."""
        ids = [own.id for own in self.moments]
        if not 1 <= count <= MOST_MOMENTS:
            raise ConfigError(f"the count must be from 1 to {MOST_MOMENTS}")
        if match is not None and match not in ids:
            raise ConfigError(f"no match has the id '{match}'; there are {', '.join(ids[:8])}")
        number = 0 if match is None else ids.index(match)
        moment = self.moment_at(to, number)
        return Similar(self, Hit(number, moment, 1.0), self.nearest(number, moment, count))


@dataclasses.dataclass(frozen=True, repr=False)
class Similar:
    season: Season
    query: Hit
    hits: list[Hit]

    def load(self, match: int) -> Match:
        return load_match(self.season.sources[match], self.season.provider)

    def describe(self, hit: Hit) -> dict[str, Any]:
        own, asked = self.season.moments[hit.match], self.season.moments[self.query.match].ball[self.query.moment]
        clock, team = float(own.clock[hit.moment]), own.team[hit.moment]
        return {
            "match_id": own.id,
            "period": int(clock // PERIOD_SPACING),
            "time_s": round(clock % PERIOD_SPACING, 3),
            "minute": minute_at(clock),
            "team": own.teams[team],
            "opponent": own.teams[1 - team],
            "phase": own.names[own.phase[hit.moment]],
            "other_wing": bool(own.ball[hit.moment].imag * asked.imag < 0),
            "similarity": round(hit.similarity, 4),
        }

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        """A row for each moment found, the most similar first."""
        rows = [{"rank": rank} | self.describe(hit) for rank, hit in enumerate(self.hits, 1)]
        return pd.DataFrame(rows, columns=["rank", *self.describe(self.query)])


def embed(matches: Any, model: Any = "tgan", provider: str | None = None) -> Season:
    """Matches as a phase model sees them. Those read from files are embedded once, and then come from the cache.

    Args:
        matches: A folder of matches, or a list of anything that `load_match` takes. The first must be readable.
    """
    season, distinct, key = Season([], [], provider, []), DistinctMatches(), embedder_key(model)
    for match in given_matches(matches, season.failures):
        try:
            moments = moments_of(match, model, provider, key)
            if not season.moments or moments[:2] != season.moments[0][:2]:  # the first may lie among the rest too
                distinct.add(moments.id, moments.signature, match)
                season.sources.append(match)
                season.moments.append(moments)
        except InputError as error:
            if not season.moments:
                raise
            season.failures.append(str(error))
    if not season.moments:
        raise InputError("no match was given")
    return season


def similar(matches: Any, to: str, model: Any = "tgan", count: int = 10, provider: str | None = None) -> Similar:
    """The moments most like the one at `to`, such as `63:12`, in the first match: see `.table`."""
    moment_of(to, ())  # a mistyped time is refused before a season is read
    return embed(matches, model, provider).similar(to, count)

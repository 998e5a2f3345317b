"""Whether similar moments go on alike, beside those nearest by the ball's position."""

from typing import Any

import numpy as np

import jaxphase
from jaxphase.analysis.moments import Moments
from jaxphase.analysis.similar import Season
from jaxphase.graphs.scene import facing
from jaxphase.markdown import table
from jaxphase.tracking.control import ball_at
from jaxphase.tracking.match import SHOT, Match

NEIGHBOURS, BALL_SECONDS, SAME_METRES, SHOT_SECONDS = 5, 5.0, 10.0, 10.0


def sequels(match: Match, moments: Moments) -> np.ndarray:
    """For each moment: the ball, the ball later, and whether the team soon shoots. All are on the left wing."""
    later = facing(ball_at(match.ball, match.clock, moments.clock + BALL_SECONDS), moments.team)
    shots = match.events.kind == SHOT
    wait = match.clock[match.events.row[shots]] - moments.clock[:, None]
    shoots = ((wait >= 0) & (wait <= SHOT_SECONDS) & (match.events.team[shots] == moments.team[:, None])).any(axis=1)
    both = np.stack([moments.ball, later, shoots], axis=1)
    return np.where(moments.ball.imag[:, None] < 0, both.conj(), both)


def report(run: Any, matches: list[Any]) -> str:
    """The matches need events, and the run must not have learned from them. Each moment is sought in the others."""
    season = jaxphase.embed(matches, run)
    known = [sequels(jaxphase.load_match(source), own) for source, own in zip(season.sources, season.moments)]
    pairs: dict[str, list[np.ndarray]] = {"embedding": [], "ball": []}
    for number, asked in enumerate(known):
        for moment, own in enumerate(asked):
            others = [other for other in range(len(known)) if other != number]
            query = season.moments[number]._replace(possession=0 * season.moments[number].possession)
            hits = Season([], [query, *(season.moments[n] for n in others)], None, []).nearest(0, moment, NEIGHBOURS)
            found = {"embedding": np.array([known[others[hit.match - 1]][hit.moment] for hit in hits])}
            rest = np.concatenate([known[n] for n in others])
            possession = np.concatenate([season.moments[n].possession * len(known) + n for n in others])
            order = np.argsort(np.abs(rest[:, 0] - own[0]))
            found["ball"] = rest[order[np.sort(np.unique(possession[order], return_index=True)[1])[:NEIGHBOURS]]]
            for name, neighbours in found.items():
                pairs[name] += [np.stack([own, other]) for other in neighbours]
    rows = []
    for name, both in pairs.items():
        (_, later, shoots), (_, their_later, they_shoot) = np.array(both).transpose(1, 2, 0)
        same_place, same_end = np.abs(later - their_later) <= SAME_METRES, shoots == they_shoot
        rows.append([name, len(both) // NEIGHBOURS, same_place.mean(), same_end.mean(), same_end[shoots != 0].mean()])
    return table(
        ["Nearest by", "Moments", "The ball goes alike", "Both or neither shoot", "Where the query does"], rows
    )

"""Whether similar moments go on alike, beside those nearest by the ball's position.

    python scripts/check_similar.py RUN MATCH MATCH ...

The matches need events, and the run must not have learned from them. Each moment is sought in the other matches.
"""

import sys

import numpy as np

import jaxphase
from jaxphase.analysis.moments import Moments
from jaxphase.analysis.similar import Season
from jaxphase.graphs.scene import facing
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


def main(run: str, folders: list[str]) -> None:
    season = jaxphase.embed(folders, run)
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
    for name, own in pairs.items():
        (_, later, shoots), (_, their_later, they_shoot) = np.array(own).transpose(1, 2, 0)
        same_place = (np.abs(later - their_later) <= SAME_METRES)[np.isfinite(later)].mean()
        print(
            f"{name}: {len(own) // NEIGHBOURS} moments; the ball {same_place:.1%}; shot or none "
            f"{(shoots == they_shoot).mean():.1%}; a shot, where one follows {they_shoot.real[shoots != 0].mean():.1%}"
        )


if __name__ == "__main__":
    jaxphase.tune_jax()
    main(sys.argv[1], sys.argv[2:])

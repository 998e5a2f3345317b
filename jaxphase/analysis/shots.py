"""The recorded shots, and the phases that led to each."""

import numpy as np
import pandas as pd

from jaxphase.analysis.chances import event_columns
from jaxphase.analysis.segments import Segments
from jaxphase.tracking.match import ABSENT, SHOT_OUTCOMES, Match

THEN = " > "


def shot_table(match: Match, segments: Segments, names: list[str]) -> pd.DataFrame:
    """Both phase columns are empty for a shot that came from no stable possession."""
    shots, ended = segments.of_shots(match)
    moves = [[""] if own == ABSENT else [names[phase] for phase in segments.phase[segments.move(own)]] for own in ended]
    return event_columns(match, shots).assign(
        outcome=np.array(SHOT_OUTCOMES, dtype=object)[match.events.outcome[shots]],
        phase=np.array([move[-1] for move in moves], dtype=object),
        phases_before=np.array([THEN.join(move[:-1]) for move in moves], dtype=object),
    )


def first_phases(shots: pd.DataFrame) -> pd.Series:
    """The phase in which each shot's move began."""
    firsts = [before.partition(THEN)[0] or phase for before, phase in zip(shots["phases_before"], shots["phase"])]
    return pd.Series(firsts, shots.index, object)

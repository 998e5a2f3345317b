"""A user's own phases, laid over a model's."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int

from jaxphase.errors import InputError
from jaxphase.files import local_path
from jaxphase.readers.checksums import State, state_of, table_state
from jaxphase.readers.intervals import likeliest_taxonomy, read_label_file
from jaxphase.readers.labels import labels_on_frames
from jaxphase.readers.match_settings import MatchSettings
from jaxphase.taxonomy import UNLABELLED, Taxonomy
from jaxphase.tracking.match import Match

_SHIPPED = {"paper": "tgan", "skillcorner": "skillcorner"}


def _label_path(name: str | Path) -> Path:
    if not (path := local_path(name)).is_file():
        raise InputError(f"{name}: no such file of labels")
    return path


def shipped_model_for(labels: str | Path) -> str:
    """The one that knows most of a label file's phases."""
    return _SHIPPED[likeliest_taxonomy(read_label_file(_label_path(labels)).intervals).name]


class UserLabels(NamedTuple):
    classes: Int[np.ndarray, " frames"]
    state: State
    summary: str

    @classmethod
    def read(cls, name: str | Path, match: Match, taxonomy: Taxonomy, settings: MatchSettings | None) -> Self:
        """The file may hold other matches' labels too."""
        file = read_label_file(_label_path(name), taxonomy, match.teams)
        own = [interval for interval in file.intervals if interval.match_id in ("", match.id)]
        file = file._replace(intervals=own or file.intervals)
        state = state_of(file.path) if file.is_timeline else table_state(own)
        return cls(labels_on_frames(file, match, taxonomy, settings), state, file.summary)

    def over(
        self, rows: Int[np.ndarray, " n"], phase: Int[np.ndarray, " n"]
    ) -> tuple[Int[np.ndarray, " n"], Bool[np.ndarray, " n"]]:
        """The phases of some frames, and which are the user's. Of a model's corrected output, only the changes are."""
        own = self.classes[rows]
        given = own != UNLABELLED
        by_user = given & {"own": True, "edited": own != phase, "untouched": False}[self.state]
        return np.where(given, own, phase), by_user

    def account(self, match: Match, rows: Int[np.ndarray, " n"]) -> str:
        """`rows` are the frames that get a phase."""
        seconds = ((self.classes != UNLABELLED).sum() - (self.classes[rows] != UNLABELLED).sum()) / match.rate
        left_out = f"; {seconds:,.1f} s of them lie outside stable possessions, and are left out" * bool(seconds)
        return self.summary + left_out + "; nothing in it has been corrected" * (self.state == "untouched")

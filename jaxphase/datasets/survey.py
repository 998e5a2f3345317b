"""The first pass of `prepare`: everything about each match but its graphs."""

import dataclasses
import hashlib
from typing import Any, NamedTuple

import numpy as np

from jaxphase.datasets.labelling import Labelling
from jaxphase.datasets.store import ScoredFrames
from jaxphase.errors import JaxphaseError
from jaxphase.graphs.causal_scene import CausalScene
from jaxphase.graphs.chains import find_chains
from jaxphase.graphs.scene import Scene
from jaxphase.readers.load import load_match
from jaxphase.readers.source import Source
from jaxphase.runlength import ranges
from jaxphase.taxonomy import UNLABELLED
from jaxphase.tracking.match import Match
from jaxphase.tracking.possession import account, spells


class Surveyed(NamedTuple):
    id: str
    entry: dict[str, Any]
    """The match's part of the manifest."""
    arrays: dict[str, np.ndarray]
    """Its index file."""
    players: tuple[str, ...]


class Failure(NamedTuple):
    id: str | None
    """`None` if not even the tracking could be read."""
    message: str


@dataclasses.dataclass(frozen=True)
class Survey:
    provider: str | None
    labelling: Labelling
    rate: float
    periods: tuple[int, ...] = ()
    """Those that are kept, if not all."""

    def load(self, item: Source | Match) -> Match:
        match = load_match(item, self.provider)
        if not self.periods or (kept := np.isin(match.period, self.periods)).all():
            return match
        note = f"left out by the recipe: periods {', '.join(map(str, np.unique(match.period[~kept])))}"
        return dataclasses.replace(match.select(kept), notes=(*match.notes, note))

    def __call__(self, item: Source | Match) -> Surveyed | Failure:
        """It leaves the parsed match in the cache."""
        source, match = item if isinstance(item, Source) else None, None
        try:
            match = self.load(item)
            labels = self.labelling.read(match, source, self.rate)
        except JaxphaseError as error:
            return Failure(match.id if match else None, str(error))
        scene, chains, scored = Scene.of(match, self.rate), find_chains(match), spells(match).stable(match)
        rows = ranges(scored.start, scored.stop)
        frames = ScoredFrames(
            labels.classes[rows], scored.containing(rows).astype(np.int32), scene.step_at(rows).astype(np.int32)
        )
        index = {
            "phase_lengths": scene.lengths,
            "phase_labels": labels.classes[match.nearest_row(scene.clock)],
            "chain_lengths": chains.lengths,
            "chain_labels": chains.outcomes,
            **frames._asdict(),
        }
        labelled = int((index["phase_labels"] != UNLABELLED).sum())
        lines = account(match)
        if labels.summary:
            lines.insert(1, f"{labelled / self.rate / 60:.1f} min labelled: {labels.summary}")
        lines.insert(len(lines) - len(match.notes), f"{len(chains.lengths)} chains of events")
        if source:
            used = [*match.files, *([labels.file.name] if labels.file else [])]
            lines += source.account(list(dict.fromkeys(used)), self.labelling.reasons(source, labels))
        contents = (match.positions, match.ball, match.roles, *match.events[:6], *index.values())  # as in format 1
        live = CausalScene.of(match, self.rate)
        index |= {"live_lengths": live.lengths, "live_labels": labels.classes[live.row]}
        index["live_step"] = live.step_at(rows).astype(np.int32)
        entry = {
            "teams": list(match.teams),
            "provider": match.provider,
            "digest": hashlib.sha256(b"".join(array.tobytes() for array in contents)).hexdigest()[:24],
            "signature": match.signature,
            "labels": labels.origin,
            "phase_labels": labelled,
            "chain_labels": len(chains.event),
            "live_labels": int((index["live_labels"] != UNLABELLED).sum()),
            "account": lines,
        }
        return Surveyed(match.id, entry, index, match.player_ids)

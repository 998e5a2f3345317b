"""Which labels a data set gets, and reading them for one match."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Int

from jaxphase.errors import ConfigError, InputError
from jaxphase.graphs.paper_features import paper_sequences
from jaxphase.graphs.rules import rule_phases
from jaxphase.graphs.scene import Scene
from jaxphase.readers.intervals import likeliest_taxonomy, read_intervals
from jaxphase.readers.labels import read_labels, vendor_derived
from jaxphase.readers.recognise import strangers
from jaxphase.readers.source import Source
from jaxphase.taxonomy import UNLABELLED, Taxonomy, load_taxonomy
from jaxphase.tracking.match import Match

_FILES = {"user": "user/labels", "authors": "tgan_demo/labels", "vendor": "skillcorner/phases"}
ORIGINS = {
    "user": "the user's own label files",
    "authors": "Li and Link's own labels",
    "vendor": "SkillCorner's phases of play",
    "vendor-derived": "labels derived from SkillCorner's phases of play, not the paper's own",
    "rules": "labels made by the paper's rules, not by people",
    "events": "shots recorded in the events",
}


@dataclasses.dataclass(frozen=True)
class Labelling:
    origin: str
    """A key of `ORIGINS`."""
    taxonomy: Taxonomy
    file: Path | None = None
    """One label file for all matches, in place of one in each folder."""

    @classmethod
    def choose(cls, labels: str | Path, taxonomy: str | Path | Taxonomy | None, sources: list[Source]) -> Self:
        """`labels` is `auto`, `user`, `vendor`, `rules` or a file. `auto` takes the best that any match has."""
        file = None if str(labels) in ("auto", "rules", *_FILES) else Path(labels)
        if file and not file.is_file():
            raise InputError(f"{labels}: no such file; labels are auto, user, vendor, rules or a file")
        origin = "user" if file else str(labels)
        if origin == "auto":
            # A label file that cannot be read must not quietly turn into rule labels.
            names = [path.name.casefold() for source in sources for path in source.paths]
            present = {kind for source in sources for kind in source.files}
            present |= {"skillcorner/phases" for name in names if "phases_of_play" in name}
            present |= {"user/labels" for name in names if name.startswith(("labels.", "phases."))}
            origin = next((name for name, kind in _FILES.items() if kind in present), "rules")
        chosen = load_taxonomy(taxonomy or ("skillcorner" if origin == "vendor" else "paper"))
        if origin == "user" and taxonomy is None:
            files = [file] if file else [path for source in sources for path in source.files.get(_FILES[origin], [])]
            for path in files:
                with contextlib.suppress(InputError):  # reported later, with its match
                    chosen = likeliest_taxonomy(read_intervals(path))
                    break
        is_paper = chosen.same_classes(load_taxonomy("paper"))
        if origin == "rules" and not is_paper:
            raise ConfigError(f"the rules give the paper's six phases, not those of '{chosen.name}'; add label files")
        return cls("vendor-derived" if origin == "vendor" and is_paper else origin, chosen, file)

    def read(self, match: Match, source: Source | None, rate: float) -> Int[np.ndarray, " frames"]:
        if self.origin == "rules":
            scene = Scene.of(match, rate)
            sequences = paper_sequences(scene)
            phases = np.append(rule_phases(sequences.graphs.context, sequences.features), UNLABELLED)
            return phases[scene.step_at(np.arange(len(match.frame)))].astype(np.int8)
        kind = _FILES[self.origin.removesuffix("-derived")]
        path = self.file or (source and source.optional(kind))
        if not path:
            place, others = (source.place, strangers(source.files)) if source else (match.id, "")
            raise InputError(f"{place}: no {kind.replace('/', ' ')} file{others}; add one, or pass --labels rules")
        if self.origin == "vendor-derived":
            if not len(match.events.row):
                raise InputError(f"{path.parent}: vendor-derived labels need the events file, for Finishing")
            return vendor_derived(read_labels(path, match, load_taxonomy("skillcorner")), match)
        return read_labels(path, match, self.taxonomy)

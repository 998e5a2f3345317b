"""Which labels each match of a data set gets."""

import collections
import contextlib
import dataclasses
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

from jaxphase.errors import ConfigError, InputError
from jaxphase.files import local_path
from jaxphase.graphs.paper_features import without_areas
from jaxphase.graphs.rules import rule_phases
from jaxphase.graphs.scene import Scene
from jaxphase.graphs.tensors import Features
from jaxphase.readers.checksums import state_of, table_state
from jaxphase.readers.intervals import LabelFile, likeliest_taxonomy, read_label_file
from jaxphase.readers.labels import labels_on_frames, vendor_derived
from jaxphase.readers.recognise import LABELS, faults, unrecognised
from jaxphase.readers.source import LABEL_KINDS, Source
from jaxphase.taxonomy import UNLABELLED, Taxonomy, load_taxonomy
from jaxphase.tracking.match import Match

_AUTHORS, _VENDOR = "tgan_demo/labels", "skillcorner/phases"
_CHOICES = ("auto", "user", "authors", "vendor", "rules")
UNTOUCHED = "is a model's output, and nothing in it has been corrected"


class MatchLabels(NamedTuple):
    classes: Int[np.ndarray, " frames"]
    origin: str
    """A key of `ORIGINS`."""
    summary: str
    file: Path | None = None


def own_files(source: Source) -> list[Path]:
    """The label files that the user wrote or corrected."""
    return [path for path in source.files.get(LABELS, []) if state_of(path) != "untouched"]


def _users_taxonomy(files: list[Path]) -> Taxonomy | None:
    for path in files:
        with contextlib.suppress(InputError):  # reported later, with its match
            intervals = read_label_file(path).intervals
            taxonomy = likeliest_taxonomy(intervals)
            if any(taxonomy.find(name) is not None for name in {interval.phase for interval in intervals}):
                return taxonomy
    return None


@dataclasses.dataclass(frozen=True)
class Labelling:
    wanted: str
    """One of `_CHOICES`. With `auto`, each match takes the best labels that it has in the taxonomy."""
    taxonomy: Taxonomy
    file: LabelFile | None = None
    """The user's labels for all matches, in place of a file in each folder."""

    @classmethod
    def choose(cls, labels: str | Path, taxonomy: str | Path | Taxonomy | None, sources: list[Source]) -> Self:
        """`labels` is one of `_CHOICES`, or a file. By default the taxonomy is that of the best labels of any match."""
        path = None if str(labels) in _CHOICES else local_path(labels)
        if path and not path.is_file():
            raise InputError(f"{labels}: no such file; labels are auto, user, vendor, rules or a file")
        if path and state_of(path) == "untouched":
            raise InputError(f"{path}: {UNTOUCHED}; to vouch for it as it is, delete its checksum")
        wanted, chosen = "auto" if path else str(labels), load_taxonomy(taxonomy) if taxonomy else None
        if not chosen and wanted in ("auto", "user"):
            chosen = _users_taxonomy([path] if path else [own for source in sources for own in own_files(source)])
        if not chosen:
            kinds = {kind for source in sources for kind in source.files}
            by_vendor = wanted == "vendor" or (wanted == "auto" and _VENDOR in kinds and _AUTHORS not in kinds)
            chosen = load_taxonomy("skillcorner" if by_vendor else "paper")
        if wanted == "rules" and not chosen.same_classes(load_taxonomy("paper")):
            raise ConfigError(f"the rules give the paper's six phases, not those of '{chosen.name}'; add label files")
        file = read_label_file(path, chosen) if path else None
        return cls(wanted, chosen, file)

    def require_ids(self) -> None:
        """For several matches."""
        for interval in self.file.intervals if self.file else ():
            if not interval.match_id:
                raise interval.row.error("labels for several matches need a match_id in each row")

    def unclaimed(self, ids: set[str]) -> str | None:
        """An account of the rows of `file` that name other matches. One such row alone is more likely a slip."""
        others = [own for own in self.file.intervals if own.match_id not in {"", *ids}] if self.file else []
        counts = collections.Counter(interval.match_id for interval in others)
        for interval in others:
            if counts[interval.match_id] == 1 or (self.file and len(others) == len(self.file.intervals)):
                raise interval.row.error(f"has labels of match {interval.match_id}, which is not among these matches")
        return f"not used: {len(others):,} labels of other matches ({', '.join(list(counts)[:8])})" if others else None

    def read(self, match: Match, source: Source | None, rate: float) -> MatchLabels:
        if match.freeze_frames:
            return MatchLabels(np.full(len(match.frame), UNLABELLED, np.int8), "events", "")
        source = source or Source(match.id, match.id, {})
        readers = {"user": self._user, "authors": self._authors, "vendor": self._vendor}
        for origin, reader in readers.items():
            if self.wanted in ("auto", origin) and (labels := reader(match, source)):
                return labels
        if self.wanted in ("auto", "rules") and self.taxonomy.same_classes(load_taxonomy("paper")):
            return _by_rules(match, rate)
        whose = "" if self.wanted == "auto" else f"{self.wanted} "
        raise InputError(
            f"{source.place}: no {whose}labels in the taxonomy '{self.taxonomy.name}'{unrecognised(source.files)}; "
            "add a label file, or pass --labels rules"
        )

    def reasons(self, source: Source, labels: MatchLabels) -> dict[Path, str]:
        """Why each other label file of a match is not used."""
        taken = (
            f"holds labels, but {labels.file.name}'s are taken"
            if labels.file
            else "holds labels, but the rules' are taken"
        )
        paths = [path for kind in LABEL_KINDS for path in source.files.get(kind, []) if path != labels.file]
        return {path: UNTOUCHED if state_of(path) == "untouched" else taken for path in paths}

    def _from(self, file: LabelFile, origin: str, match: Match, source: Source) -> MatchLabels:
        classes = labels_on_frames(file, match, self.taxonomy, source.settings)
        corrected = ", a model's output with corrections" * (table_state(file.intervals) == "edited")
        return MatchLabels(classes, origin, file.summary + corrected, file.path)

    def _read(self, path: Path, source: Source, match: Match, taxonomy: Taxonomy) -> LabelFile:
        if fault := faults(source.files).get(path):
            raise InputError(f"{path} {fault}")
        return read_label_file(path, taxonomy, match.teams)

    def _user(self, match: Match, source: Source) -> MatchLabels | None:
        if self.file:
            file = self._read(self.file.path, source, match, self.taxonomy) if self.file.is_timeline else self.file
            own = [interval for interval in file.intervals if interval.match_id in ("", match.id)]
            if own and table_state(own) != "untouched":
                return self._from(file._replace(intervals=own), "user", match, source)
        files = [self._read(path, source, match, self.taxonomy) for path in own_files(source)]
        found = [self._from(file, "user", match, source) for file in files]
        if any((labels.classes != found[0].classes).any() for labels in found):
            names = ", ".join(file.path.name for file in files)
            raise InputError(f"{source.place}: has label files that differ ({names}); keep one, or pass it as --labels")
        if not found and source.stray_labels:
            raise InputError(f"{source.stray_labels[0]}: holds labels; move it beside the tracking, or pass --labels")
        return found[0] if found else None

    def _authors(self, match: Match, source: Source) -> MatchLabels | None:
        path = source.optional(_AUTHORS)
        return self._from(self._read(path, source, match, self.taxonomy), "authors", match, source) if path else None

    def _vendor(self, match: Match, source: Source) -> MatchLabels | None:
        """SkillCorner's phases, or for the paper's taxonomy those derived from them and the shots."""
        eight, is_paper = load_taxonomy("skillcorner"), self.taxonomy.same_classes(load_taxonomy("paper"))
        knows_them = all(self.taxonomy.find(name) is not None for name in eight.names)
        if not (path := source.optional(_VENDOR)) or not (is_paper or knows_them or self.wanted == "vendor"):
            return None
        file = self._read(path, source, match, eight)
        if not is_paper:
            return self._from(file, "vendor", match, source)
        if not len(match.events.row):
            raise InputError(f"{source.place}: vendor-derived labels need the events file, for Finishing")
        classes = vendor_derived(labels_on_frames(file, match, eight), match)
        return MatchLabels(classes, "vendor-derived", f"labels derived from {file.summary}", path)


def _by_rules(match: Match, rate: float) -> MatchLabels:
    scene = Scene.of(match, rate)
    columns = without_areas(scene)[1]
    context = np.stack(list(columns.values()), axis=-1, dtype=np.float32).astype(np.float16)
    phases = np.append(rule_phases(context, Features("paper", rate, (), tuple(columns))), UNLABELLED)
    classes = phases[scene.step_at(np.arange(len(match.frame)))].astype(np.int8)
    return MatchLabels(classes, "rules", "labels made by the paper's rules")

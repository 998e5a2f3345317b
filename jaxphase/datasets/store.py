"""A prepared data set on disk.

dataset.json          format version, settings, feature lists and an account of each match
index/<n>.npz         each match's sequence lengths and labels, small enough to hold in memory
tgan/ paper/ ...      a TFDS data set for each feature set
"""

import dataclasses
import functools
import json
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from jaxphase.buckets import Download
from jaxphase.datasets.corpus import Corpus, Stored
from jaxphase.datasets.origins import ORIGINS, joined_origins
from jaxphase.errors import ConfigError, InputError, nearest
from jaxphase.files import local_path, read_head, read_text, url_of
from jaxphase.graphs.build import family
from jaxphase.graphs.tensors import Features
from jaxphase.registry import FEATURES
from jaxphase.runlength import offsets
from jaxphase.taxonomy import Taxonomy
from jaxphase.tracking.match import ABSENT, same_match

DATASET_FORMAT = 2
MANIFEST = "dataset.json"
_PER_MATCH, _OPEN_FILES = 1 << 24, 128
_SEQUENCES = {"phase": "stable possession", "live": "possession", "chain": "chains of events"}


class ScoredFrames(NamedTuple):
    """What phases are scored on: the feed's own frames, in spells of 3 s or more."""

    truth: Int[np.ndarray, " frames"]
    spell: Int[np.ndarray, " frames"]
    step: Int[np.ndarray, " frames"]
    """The step whose prediction a frame takes, or `ABSENT` if it gets none."""


def is_manifest(path: Path) -> bool:
    """Whether jaxphase wrote this file, and so its folder. Other tools use the same file names."""
    return path.is_file() and b'"format_version"' in read_head(path, 64)


def read_manifest(folder: Path, name: str, what: str, version: int) -> dict[str, Any]:
    """The JSON file that says what a folder is, if this release can read it."""
    if not (folder / name).is_file():
        raise InputError(f"{folder}: not a {what}: {f'it has no {name}' if folder.is_dir() else 'no such folder'}")
    try:
        manifest = json.loads(read_text(folder / name))
        found = manifest["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / name}: damaged, or not written by jaxphase ({error})") from error
    if found not in range(1, version + 1):
        raise InputError(
            f"{folder}: {what} of format version {found}, but this jaxphase reads up to {version}; upgrade it"
        )
    return manifest


def _migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """In version 1, all matches had labels of one origin, and none had a signature."""
    if manifest["format_version"] == 1:
        for entry in manifest["matches"].values():
            entry |= {"labels": manifest["labels"], "signature": None}
        manifest |= {"account": []}
    return manifest


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an .npz file. Pickled objects are refused."""
    try:
        with path.open("rb") as handle, np.load(handle, allow_pickle=False) as file:
            return dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: missing or damaged ({error})") from error


def records_name(features: str) -> str:
    """A feature set's folder, named as TFDS requires."""
    return features.replace("-", "_").lower()


def _are_copies(entry: dict[str, Any], other: dict[str, Any]) -> bool:
    return entry["digest"] == other["digest"] or same_match(entry["signature"], other["signature"])


class _Records(Stored):
    """The sequences of one feature set. An id is the match's number times `_PER_MATCH`, plus the sequence's."""

    def __init__(self, data: "Dataset", name: str, features: Features) -> None:
        from jaxphase.datasets.records import open_records, records_file  # array_record is not made for every platform

        @functools.lru_cache(_OPEN_FILES)
        def reader(match: int) -> Callable[[int], list[memoryview]]:
            return open_records(data.files([records_file(name, match)])[0], features)

        self.features, self.place, self.reader = features, data.folder / name, reader

    def fields(self, id: int) -> list[memoryview]:
        try:
            return self.reader(id // _PER_MATCH)(id % _PER_MATCH)
        except (OSError, RuntimeError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{self.place}: damaged; prepare it again ({error})") from error


@dataclasses.dataclass(frozen=True)
class Dataset:
    folder: Path
    """For a URL, the copy in the cache, which has only the files that have been read."""
    manifest: dict[str, Any] = dataclasses.field(repr=False)
    _download: Download | None = dataclasses.field(default=None, repr=False, compare=False)
    _sources: dict[str, _Records] = dataclasses.field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def open(cls, folder: "str | Path | Dataset") -> "Dataset":
        if isinstance(folder, Dataset):
            return folder
        download = Download(url, MANIFEST) if (url := url_of(folder)) else None
        folder = download.local if download else local_path(folder)
        return cls(folder, _migrated(read_manifest(folder, MANIFEST, "prepared data set", DATASET_FORMAT)), download)

    def files(self, names: list[Path]) -> list[Path]:
        """Their local paths."""
        if self._download:
            self._download.fetch(names)
        return [self.folder / name for name in names]

    @property
    def matches(self) -> list[str]:
        return list(self.manifest["matches"])

    @property
    def failures(self) -> list[str]:
        """Why matches were left out."""
        return self.manifest["failures"]

    @functools.cached_property
    def taxonomy(self) -> Taxonomy:
        return Taxonomy.checked(self.manifest["taxonomy"], self.folder / MANIFEST)

    def features(self, name: str) -> Features:
        if name not in self.manifest["features"]:
            if any(entry.get(f"{family(name)}_labels", True) for entry in self.manifest["matches"].values()):
                plugin = ", with their plugin" * (not FEATURES[name].is_built_in)
                raise ConfigError(f"{self.folder}: has no features '{name}'; prepare it again{plugin}")
            frozen = self.manifest["labels"] == "events" and family(name) != "chain"
            cause = ", since they have positions only at their events; train a shot model" * frozen
            raise ConfigError(f"{self.folder}: its matches have no {_SEQUENCES[family(name)]}{cause}")
        return Features.from_json(self.manifest["features"][name])

    def usable(self, features: str) -> list[str]:
        """The matches that have something labelled for a feature set."""
        self.features(features)
        return [id for id, entry in self.manifest["matches"].items() if entry[f"{family(features)}_labels"]]

    def distinct(self, features: str, besides: Iterable[str] = ()) -> list[str]:
        """The usable matches, each once whatever its names, without those in `besides` or their copies."""
        taken = {self.original[id] for id in besides}
        return [id for id in self.usable(features) if self.original[id] == id and id not in taken]

    def origins(self, matches: Iterable[str]) -> str:
        """Where these matches' phase labels come from: keys of `ORIGINS`, joined by `+`."""
        return joined_origins(self.manifest["matches"][id]["labels"] for id in matches)

    @functools.cached_property
    def original(self) -> dict[str, str]:
        """For each match, the one that stands for all its copies under other names: that with the best labels."""
        entries, original = self.manifest["matches"], dict[str, str]()
        distinct: list[str] = []
        for id in sorted(entries, key=lambda id: list(ORIGINS).index(entries[id]["labels"])):
            original[id] = next((other for other in distinct if _are_copies(entries[id], entries[other])), id)
            distinct += [id] * (original[id] == id)
        return original

    def require(self, matches: Iterable[str], setting: str | None = None) -> None:
        """`setting` is the one that names them."""
        for id in matches:
            if id not in self.matches:
                advice = f" It is named by {setting}; change that, as in '{setting}=[{self.matches[-1]}]'" * bool(
                    setting
                )
                raise ConfigError(
                    f"{self.folder}: has no match '{id}'; did you mean '{nearest(id, self.matches)}'?{advice}"
                )

    def _index(self, matches: list[str], *keys: str) -> list[list[np.ndarray]]:
        self.require(matches)
        files = map(read_arrays, self.files([Path("index", f"{self.matches.index(id)}.npz") for id in matches]))
        return [list(column) for column in zip(*([file[key] for key in keys] for file in files))]

    def corpus(self, features: str, matches: list[str]) -> Corpus:
        """The matches' sequences, which are read from disk when they are needed."""
        spec = self.features(features)
        lengths, labels = self._index(matches, f"{family(features)}_lengths", f"{family(features)}_labels")
        if not any(len(own) for own in lengths):
            raise ConfigError(f"{self.folder}: nothing to read in {', '.join(matches)}")
        source = self._sources.setdefault(features, _Records(self, records_name(features), spec))
        ids = [self.matches.index(id) * _PER_MATCH + np.arange(len(own)) for id, own in zip(matches, lengths)]
        return Corpus(spec, np.concatenate(lengths), source, np.concatenate(labels), np.concatenate(ids))

    def steps(self, matches: list[str], features: str) -> Int[np.ndarray, " matches"]:
        """How many steps each match has."""
        return np.array([own.sum() for own in self._index(matches, f"{family(features)}_lengths")[0]], dtype=int)

    def frames(self, matches: list[str], features: str = "tgan") -> ScoredFrames:
        step_key = "live_step" if family(features) == "live" else "step"
        truth, spell, step, labels = self._index(matches, "truth", "spell", step_key, f"{family(features)}_labels")
        first_spell = offsets(np.array([own.max(initial=-1) + 1 for own in spell]))
        first_step = offsets(np.array([len(own) for own in labels]))
        return ScoredFrames(
            np.concatenate(truth),
            np.concatenate([own + first for own, first in zip(spell, first_spell)]),
            np.concatenate([np.where(own == ABSENT, ABSENT, own + first) for own, first in zip(step, first_step)]),
        )

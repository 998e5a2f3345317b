"""Finding every match in folders and zip archives, however deep."""

import contextlib
import dataclasses
import re
import tempfile
from pathlib import Path

from jaxphase.errors import InputError
from jaxphase.files import local_path, unzip
from jaxphase.outputs import cache_folder, fingerprint, writing
from jaxphase.ownership import WRITTEN
from jaxphase.readers.checksums import state_of
from jaxphase.readers.recognise import LABELS, RESULTS, faults, recognise, visible
from jaxphase.readers.source import FREEZE_FRAME_KINDS, LABEL_KINDS, Source, kloppy_samples

SAMPLE = "sample"
MAX_FOLDERS = 20_000
MAX_NESTED_ARCHIVES = 2
_DATA_FILE = re.compile(r"\.(jsonl?|csv|tsv|xml|dat|parquet|gz|bz2|xz)$", re.IGNORECASE)
_POSITIONS = ("/tracking", *FREEZE_FRAME_KINDS)
# PFF and StatsBomb deliver a folder for each kind of file, in which a match's file is named by its id.
_FOLDERS_BY_KIND = {"event data", "tracking data", "metadata", "rosters", "events", "three-sixty", "lineups"}
_FOLDERS_OF_POSITIONS = {"event data", "tracking data", "three-sixty"}
_OUTPUT_MARKS = [{WRITTEN}, {"dataset.json", "index"}, {"run.json", "config.yaml"}, {"crossval.json"}]
_OUTPUT_MARKS += [{"phases.csv", "report.html"}, {"phases.csv", "styles.csv"}, {"attention.csv"}, {"contributions.csv"}]
_OUTPUT_MARKS += [{"chances.csv", "players.csv"}]


@dataclasses.dataclass
class Found:
    sources: list[Source] = dataclasses.field(default_factory=list)
    failures: list[str] = dataclasses.field(default_factory=list)
    """Why folders or archives that may hold matches could not be looked into."""
    unused: dict[str, str] = dataclasses.field(default_factory=dict)
    """What belongs to no match, with the reason."""
    stray_labels: list[Path] = dataclasses.field(default_factory=list)

    def add(self, other: "Found") -> None:
        self.sources += other.sources
        self.failures += other.failures
        self.unused |= other.unused
        self.stray_labels += other.stray_labels


def is_archive(path: Path) -> bool:
    return path.suffix.casefold() == ".zip" and path.is_file()


def unpacked(archive: Path) -> Path:
    """The folder in the cache that holds a zip archive's files. It appears whole, so commands can share it."""
    folder = cache_folder() / "archives" / fingerprint([archive]) / archive.stem
    if not folder.is_dir():
        with writing(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                (whole := Path(scratch) / "files").mkdir()
                unzip(archive, whole)
                with contextlib.suppress(OSError):  # another command was first
                    whole.rename(folder)
    return folder


def _has(source: Source, *parts: str) -> bool:
    return any(kind.endswith(parts) for kind in source.files)


def _across(folders: list[Path], place: str) -> list[Source]:
    """The matches whose files lie one in each folder."""
    files: dict[str, list[Path]] = {}
    for path in (path for folder in folders for path in visible(folder) if path.is_file()):
        files.setdefault(path.name.split(".")[0], []).append(path)
    return [
        Source(id, f"{place} (match {id})", recognise(paths))
        for id, paths in sorted(files.items())
        if any(path.parent.name.casefold() in _FOLDERS_OF_POSITIONS for path in paths)
    ]


class _Search:
    def __init__(self) -> None:
        self.visited: set[Path] = set()

    def entry(self, path: Path, place: str, archives: int) -> Found:
        """What a folder or an archive holds. `place` is what the user calls it."""
        if path.resolve() in self.visited:
            return Found()
        self.visited.add(path.resolve())
        try:
            if not is_archive(path):
                return self.folder(path, place, archives)
            if archives >= MAX_NESTED_ARCHIVES:
                raise InputError(f"{place}: lies within more than the limit of {MAX_NESTED_ARCHIVES} archives")
            return self.folder(unpacked(path), place, archives + 1)
        except InputError as error:
            return Found(failures=[str(error)])
        except OSError as error:
            return Found(failures=[f"{place}: cannot be read ({error.strerror})"])

    def folder(self, folder: Path, place: str, archives: int) -> Found:
        if len(self.visited) > MAX_FOLDERS:
            raise OverflowError
        entries, names = visible(folder), {path.name for path in folder.iterdir()}
        source = Source(folder.resolve().name, place, recognise([path for path in entries if path.is_file()]))
        is_match, is_output = _has(source, *_POSITIONS), any(marks <= names for marks in _OUTPUT_MARKS)

        found, empty = Found(), []
        if not is_match and _FOLDERS_OF_POSITIONS & {path.name.casefold() for path in entries if path.is_dir()}:
            by_kind = [path for path in entries if path.is_dir() and path.name.casefold() in _FOLDERS_BY_KIND]
            if sources := _across(by_kind, place):
                found.sources, entries = sources, [path for path in entries if path not in by_kind]
        for path in entries:
            if path.is_dir() or (is_archive(path) and not is_match):
                below = self.entry(path, str(Path(place) / path.name), archives)
                # What lies within a match or among results is a match only if it has tracking.
                if is_match or is_output:
                    below.sources = [own for own in below.sources if _has(own, *_POSITIONS)]
                empty += [] if below.sources else [path]
                found.add(below)
        if is_match:
            own = dataclasses.replace(source, subfolders=tuple(empty), stray_labels=tuple(found.stray_labels))
            return Found([own, *found.sources], found.failures)
        users = {"edited"} if is_output else {"edited", "own"}
        labels = [path for path in source.files.get(LABELS, []) if state_of(path) in users]
        if is_output and not found.sources and not _has(source, "/metadata"):
            return Found(unused={place: "holds jaxphase's results"}, stray_labels=labels)
        if not found.sources and self.is_broken_match(source):
            return Found([source], found.failures)
        for path in entries:
            if path.is_file() and not is_archive(path):
                found.unused[str(Path(place) / path.name)] = "is in no match's folder"
        found.stray_labels += labels
        return found

    @staticmethod
    def is_broken_match(source: Source) -> bool:
        """Whether a folder without tracking was meant to hold a match, so that its lack gets reported."""
        known = any(not kind.startswith("?/") and kind not in (*LABEL_KINDS, RESULTS) for kind in source.files)
        return known or any(_DATA_FILE.search(path.name) for path in faults(source.files))


def holds_match(path: Path) -> bool:
    """Whether a name that is also that of a recipe or of the sample means the user's own folder."""
    return path.is_dir() and any(_has(source, *_POSITIONS) for source in _search(path).sources)


def _search(path: Path) -> Found:
    try:
        return _Search().entry(path, str(path), archives=0)
    except (OverflowError, RecursionError):
        raise InputError(f"{path}: holds more than the limit of {MAX_FOLDERS:,} folders; give a nearer one") from None


def find_sources(name: str | Path) -> Found:
    """The matches in or under a folder or zip archive, or the sample."""
    path = local_path(name)
    if str(name) == SAMPLE and not holds_match(path):
        names = ("skillcorner_match_data.json", "skillcorner_structured_data.json")
        return Found([Source(SAMPLE, SAMPLE, recognise([kloppy_samples() / name for name in names]))])
    if not path.is_dir() and not is_archive(path):
        cause = "is a file; give the folder that holds the match's files" if path.exists() else "no such folder"
        raise InputError(f"{path}: {cause}")
    found = _search(path)
    if not found.sources:
        raise InputError(found.failures[0] if found.failures else f"{path}: holds no tracking file")
    return found


def one_source(name: str | Path) -> Source:
    """The match in a folder itself, or else the only one under it."""
    sources = find_sources(name).sources
    if len(sources) > 1 and sources[0].place != str(local_path(name)):
        raise InputError(f"{name}: holds {len(sources)} matches; give the folder of one")
    return sources[0]

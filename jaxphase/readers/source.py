"""Finding matches on disk."""

import dataclasses
import importlib.util
from pathlib import Path

from jaxphase.errors import InputError
from jaxphase.files import unzip
from jaxphase.outputs import cache_folder, fingerprint, staged_folder
from jaxphase.readers.recognise import Files, recognise, strangers, visible

SAMPLE = "sample"


@dataclasses.dataclass(frozen=True)
class Source:
    """The files of one match."""

    name: str
    """Serves as the match's id where the files have none."""
    place: str
    """What error messages call it."""
    files: Files

    @property
    def paths(self) -> list[Path]:
        return [path for paths in self.files.values() for path in paths]

    def many(self, kind: str) -> list[Path]:
        if kind not in self.files:
            raise InputError(f"{self.place}: no {kind.replace('/', ' ')} file{strangers(self.files)}")
        return self.files[kind]

    def one(self, kind: str) -> Path:
        paths = self.many(kind)
        if len(paths) > 1:
            names = ", ".join(path.name for path in paths[:4])
            raise InputError(f"{self.place}: more than one {kind.replace('/', ' ')} file ({names}); keep one")
        return paths[0]

    def optional(self, kind: str) -> Path | None:
        return self.one(kind) if kind in self.files else None


def kloppy_samples() -> Path:
    """The folder of real provider files in kloppy's wheel."""
    spec = importlib.util.find_spec("kloppy")
    assert spec and spec.origin
    return Path(spec.origin).parent / "tests" / "files"


def unpacked(archive: Path) -> Path:
    """The folder in the cache that holds a zip archive's files."""
    home = cache_folder() / "archives" / fingerprint([archive])
    if not (home / archive.stem).is_dir():
        with staged_folder(home) as scratch:
            unzip(archive, scratch / archive.stem)
    return home / archive.stem


def find_sources(path: str | Path) -> list[Source]:
    """The match in a folder or zip archive, or those in the folders below it, or the sample."""
    if str(path) == SAMPLE and not Path(path).is_dir():
        names = ("skillcorner_match_data.json", "skillcorner_structured_data.json")
        return [Source(SAMPLE, SAMPLE, recognise([kloppy_samples() / name for name in names]))]
    path = Path(path)
    if path.is_file() and path.suffix == ".zip":
        path = unpacked(path)
    if not path.is_dir():
        cause = "is a file; give the folder that holds the match's files" if path.exists() else "no such folder"
        raise InputError(f"{path}: {cause}")
    return _below(path, depth=3) or [_source(path)]


def _source(folder: Path) -> Source:
    return Source(folder.resolve().name, str(folder), recognise([path for path in visible(folder) if path.is_file()]))


def _below(folder: Path, depth: int) -> list[Source]:
    """Matches in `folder` or under it. A bottom folder of unreadable files counts, so that it gets reported."""
    source = _source(folder)
    if any(kind.endswith(("/tracking", "/metadata")) for kind in source.files):
        return [source]
    folders = [path for path in visible(folder) if path.is_dir()]
    if not folders:
        return [source] if any(kind.startswith("?/") for kind in source.files) else []
    return [found for child in folders for found in _below(child, depth - 1)] if depth else []

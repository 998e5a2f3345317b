"""Folders at URLs such as `gs://bucket/run`, through fsspec. The rest of jaxphase works on local copies of them.

A bucket cannot rename, so an upload goes to a staging folder, and a journal there then commits it. Whoever writes next
completes an upload that has a journal. Each upload therefore takes effect whole or not at all.
"""

import concurrent.futures
import contextlib
import fnmatch
import hashlib
import json
import os
import posixpath
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from jaxphase.errors import SHOWN_AS, InputError, JaxphaseError, OutputError
from jaxphase.outputs import LOCK, PARTIAL, cache_folder, remove, staged_file

STAGING, JOURNAL = f"{PARTIAL}-upload", "journal.json"
_OWN_FOLDER = {"dataset.json", "run.json", "crossval.json", ".jaxphase-written.json"}
_VERSION_KEYS = ("size", "generation", "ETag", "etag", "mtime", "created")
_TRANSFERS = 16


class _Folder:
    def __init__(self, url: str, local: Path, failure: type[JaxphaseError]) -> None:
        import fsspec

        self.url, self.local, self.failure = url, local, failure
        with self.reaching():
            self.files, root = fsspec.url_to_fs(url)
        self.root = root.rstrip("/")

    @contextlib.contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except JaxphaseError:
            raise
        except Exception as error:  # each file system has errors of its own
            action = "read" if self.failure is InputError else "written"
            raise self.failure(f"{self.url}: cannot be {action} ({type(error).__name__}: {error})") from error

    def each(self, action: Callable[[str], Any], names: Iterable[str]) -> None:
        with concurrent.futures.ThreadPoolExecutor(_TRANSFERS if self.files.async_impl else 1) as pool:
            list(pool.map(action, names))

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def versions(self, under: str = "") -> dict[str, list]:
        """Of the files, by their names within the folder. A name that leads out of it is none of its files."""
        self.files.invalidate_cache()
        found = self.files.find(self.path(under).rstrip("/"), detail=True)
        if self.root in found and found[self.root]["size"]:
            raise self.failure(f"{self.url}: is a file, not a folder")
        names = {path.removeprefix(self.path("")): info for path, info in found.items() if path != self.root}
        return {
            name: [info.get(key) for key in _VERSION_KEYS]
            for name, info in names.items()
            if not {"", ".", ".."} & set(name.replace("\\", "/").split("/"))
        }

    def journals(self, names: Iterable[str]) -> dict[str, dict[str, list[str]]]:
        """The committed uploads, by their staging folders."""
        found = [name for name in names if name.split("/")[::2] == [STAGING, JOURNAL]]
        return {posixpath.dirname(name): json.loads(self.files.cat_file(self.path(name))) for name in found}


class Download(_Folder):
    """A folder to read. Its files come into the cache when asked for, and stay while its manifest is the same."""

    def __init__(self, url: str, manifest: str) -> None:
        super().__init__(url, cache_folder() / "buckets" / _digest(url.encode()), InputError)
        self.manifest = manifest
        with self.reaching():
            self.contents = self._manifest()
            for other in self.local.glob("*"):
                if other.name != _digest(self.contents):
                    remove(other)
        self.local = self.local / _digest(self.contents) / posixpath.basename(self.root)
        SHOWN_AS[str(self.local)] = url
        with staged_file(self.local / manifest) as scratch:
            scratch.write_bytes(self.contents)

    def _manifest(self) -> bytes:
        try:
            return self.files.cat_file(self.path(self.manifest))
        except FileNotFoundError:
            raise InputError(f"{self.url}: no such folder, or it has no {self.manifest}") from None

    def fetch(self, names: Iterable[str | Path], again: bool = False) -> None:
        """Those that do not exist are absent afterwards. `again` is for files that change while the manifest stays."""
        missing = [Path(name).as_posix() for name in names if again or not (self.local / name).exists()]
        if not missing:
            return
        with self.reaching(), tempfile.TemporaryDirectory(prefix=PARTIAL, dir=self.local) as scratch:
            self.files.invalidate_cache()
            found: dict[str, Path] = {}

            def get(name: str) -> None:
                with contextlib.suppress(FileNotFoundError):
                    self.files.get_file(self.path(name), str(path := Path(scratch, _digest(name.encode()))))
                    found[name] = path

            self.each(get, missing)
            moving = [name for own in self.journals(self.versions(STAGING)).values() for name in own["written"]]
            if {self.manifest, *missing} & set(moving) or self._manifest() != self.contents:
                raise InputError(
                    f"{self.url}: is being replaced; try again once the command that writes it has finished"
                )
            for name in missing:
                (self.local / name).parent.mkdir(parents=True, exist_ok=True)
                if name in found:
                    found[name].replace(self.local / name)
                else:
                    remove(self.local / name)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class _WorkingCopy(_Folder):
    """A folder to write. There is no lock to go stale: an upload fails if another has changed one of its files."""

    def download(self, unread: str) -> None:
        """Files that need not be read are made empty: those that match `unread`, and all of a foreign folder."""
        with self.reaching():
            listed = self.versions()
            for staging, journal in (journals := self.journals(listed)).items():
                self._complete(staging, journal)
            self.known = self.versions() if journals else listed
            names = [name for name in self.known if not name.startswith(STAGING)]
            for name in names:
                (self.local / name).parent.mkdir(parents=True, exist_ok=True)
                (self.local / name).touch()
            needed = [name for name in names if not fnmatch.fnmatch(name, unread)] if _OWN_FOLDER & set(names) else []
            self.each(lambda name: self.files.get_file(self.path(name), str(self.local / name)), needed)
            for name in names:
                os.utime(self.local / name, (0, 0))
        self.uploaded = self._stamps()

    def _stamps(self) -> dict[str, tuple[int, int, int]]:
        files = {
            path.relative_to(self.local).as_posix(): path.stat() for path in self.local.rglob("*") if path.is_file()
        }
        return {name: (own.st_size, own.st_mtime_ns, own.st_ino) for name, own in files.items() if name != LOCK}

    def _new(self, name: str) -> str:
        """The path of a file that is to be written. Object stores, which are asynchronous, have no folders to make."""
        if not self.files.async_impl:
            self.files.makedirs(posixpath.dirname(self.path(name)), exist_ok=True)
        return self.path(name)

    def _delete(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.files.rm_file(self.path(name))

    def _complete(self, staging: str, journal: dict[str, list[str]]) -> None:
        staged = {name: f"{staging}/{number}" for number, name in enumerate(journal["written"])}
        if not all(".." not in name.split("/") for name in [*staged, *journal["deleted"]]):
            raise OutputError(f"{self.url}/{staging}: damaged; delete it")
        self.each(lambda name: self.files.cp_file(self.path(staged[name]), self._new(name)), staged)
        self.each(self._delete, journal["deleted"])
        self._delete(f"{staging}/{JOURNAL}")
        self.each(self._delete, staged.values())
        if not self.files.async_impl:
            gone = [*journal["deleted"], f"{staging}/{JOURNAL}"]
            for folder in sorted({str(own) for name in gone for own in PurePosixPath(name).parents[:-1]}, reverse=True):
                with contextlib.suppress(OSError):
                    if not self.files.ls(self.path(folder)):
                        self.files.rmdir(self.path(folder))

    def upload(self) -> None:
        stamps, staging = self._stamps(), f"{STAGING}/{uuid.uuid4().hex}"
        written = {name: own for name, own in stamps.items() if own != self.uploaded.get(name)}
        journal = {"written": list(written), "deleted": sorted(self.uploaded.keys() - stamps.keys())}
        changed = [*written, *journal["deleted"]]
        if not changed:
            return
        with self.reaching():
            staged = {name: f"{staging}/{number}" for number, name in enumerate(written)}
            self.each(lambda name: self.files.put_file(str(self.local / name), self._new(staged[name])), staged)
            now = self.versions()
            if any(now.get(name) != self.known.get(name) for name in changed):
                self.each(self._delete, staged.values())
                raise OutputError(f"{self.url}: another command has written there meanwhile, so this one has stopped")
            self.files.pipe_file(self._new(f"{staging}/{JOURNAL}"), json.dumps(journal).encode())
            self._complete(staging, journal)
            self.each(self._delete, [name for name in self.known if name.startswith(STAGING) and name in now])
            now = self.versions()
        self.known |= {name: now[name] for name in written}
        self.known = {name: own for name, own in self.known.items() if name in stamps}
        self.uploaded = stamps


_copies: list[_WorkingCopy] = []


@contextlib.contextmanager
def working_copy(url: str, unread: str = "") -> Iterator[Path]:
    """A local folder with the URL's files. What changes in it is uploaded by `upload`, and if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix="jaxphase-") as scratch:
        copy = _WorkingCopy(url, Path(scratch).resolve() / url.rpartition("/")[2], OutputError)
        SHOWN_AS[str(copy.local)] = url
        copy.local.mkdir(exist_ok=True)
        copy.download(unread)
        _copies.append(copy)
        try:
            yield copy.local
            copy.upload()
        finally:
            _copies.remove(copy)


def upload(path: Path) -> None:
    """If `path` is in a working copy, bring that copy's URL up to date. Nothing else may be writing to it."""
    for copy in _copies:
        if path.is_relative_to(copy.local):
            copy.upload()

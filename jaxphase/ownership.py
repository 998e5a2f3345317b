"""Who may write an output folder, and which of its files are still jaxphase's to replace."""

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxphase.buckets import working_copy
from jaxphase.errors import OutputError
from jaxphase.files import local_path, url_of
from jaxphase.outputs import LOCK, PARTIAL, remove, staged_folder, write_json, writing

WRITTEN = ".jaxphase-written.json"
"""For each file written to a folder: the command that wrote it, and its SHA-256."""


@contextlib.contextmanager
def locked(name: str | Path, unread: str = "") -> Iterator[Path]:
    """The folder, which no other command can take meanwhile. If it was made here and stays empty, it goes again.

    For a URL it is a `working_copy`, without the contents of files that match `unread`.
    """
    import filelock

    if url := url_of(name):
        with working_copy(url, unread) as copy, locked(copy) as folder:
            yield folder
        return
    folder = local_path(name)
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder}: is a file, not a folder")
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    lock = filelock.FileLock(folder.resolve() / LOCK, timeout=0, is_singleton=True)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise OutputError(f"{folder}: another jaxphase command is writing there; choose another folder") from None
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            if lock.lock_counter == 1:
                (folder / LOCK).unlink()
        lock.release()
        with contextlib.suppress(OSError):
            for path in made:
                path.rmdir()


def require_free(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that holds anything but jaxphase's bookkeeping and the remains of an interrupted write."""
    if not overwrite and folder.is_dir():
        for entry in folder.iterdir():
            if PARTIAL not in entry.name and entry.name not in (LOCK, WRITTEN):
                raise OutputError(f"{folder}: is not empty; choose another folder or pass --overwrite")


def require_absent(folder: Path, names: Iterable[str]) -> None:
    """In a folder that jaxphase did not write, not even `--overwrite` replaces entries that may be whole folders."""
    for name in names:
        if (folder / name).exists():
            raise OutputError(f"{folder / name}: is in the way, and jaxphase did not write it; choose another folder")


def sha256(path: Path) -> str:
    """Of a file, or of all the files in a folder."""
    if path.is_dir():
        return hashlib.sha256(repr([(own.name, sha256(own)) for own in sorted(path.iterdir())]).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _record(folder: Path) -> dict[str, dict]:
    try:
        entries = json.loads((folder / WRITTEN).read_bytes()).items()
        return {
            name: {"by": own["by"], "sha256": list(own["sha256"])} for name, own in entries if Path(name).name == name
        }
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return {}


def _is_untouched(path: Path, record: dict[str, dict]) -> bool:
    return path.exists() and path.name in record and sha256(path) in record[path.name]["sha256"]


def require_untouched(folder: Path, names: Iterable[str]) -> None:
    """Refuse to replace a file that is not as jaxphase wrote it."""
    record = _record(folder)
    for path in (folder / name for name in names):
        if path.exists() and not _is_untouched(path, record):
            cause = (
                "has been edited since jaxphase wrote it" if path.name in record else "is not on record as jaxphase's"
            )
            raise OutputError(f"{path}: {cause}, so it is not replaced; move it, or choose another folder")


@contextlib.contextmanager
def results(name: str | Path, command: str, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch folder. If the block succeeds, its files take the place of `command`'s earlier results."""
    with locked(name) as folder:
        require_free(folder, overwrite)
        with staged_folder(folder) as scratch:
            yield scratch
            new = {path.name: sha256(path) for path in scratch.iterdir()}
            changed = [name for name in new if not ((folder / name).exists() and sha256(folder / name) == new[name])]
            require_untouched(folder, changed)
            old = _record(folder)
            # While the files move, either version of each counts as untouched.
            either = {name: [new[name], *old.get(name, {}).get("sha256", ())] for name in new}
            write_json(folder / WRITTEN, old | {name: {"by": command, "sha256": either[name]} for name in new})
        for name in old.keys() - new.keys():
            if old[name]["by"] == command and _is_untouched(folder / name, old):
                remove(folder / name)
        kept = {name: entry for name, entry in old.items() if (folder / name).exists()}
        write_json(folder / WRITTEN, kept | {name: {"by": command, "sha256": [new[name]]} for name in new})

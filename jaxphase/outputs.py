"""Writing results so that a failure leaves nothing half-written."""

import contextlib
import hashlib
import io
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxphase.errors import OutputError

PARTIAL, LOCK = ".jaxphase-partial", ".jaxphase-lock"


def file_name(text: str) -> str:
    """Any text as a name that is safe on every file system, and that no other text gets."""
    kept = "-_.=" if " " in text and "=" in text else "-_"  # a sweep's variants stay readable
    return "".join(
        c if c.isalnum() or c in kept else "+" if c == " " and "=" in kept else f"%{ord(c):02X}" for c in text
    )


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextlib.contextmanager
def writing(target: Path) -> Iterator[None]:
    """Report a failed write, such as a full disk, under the name of its target."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{target}: cannot be written ({error.strerror or error})") from error


@contextlib.contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` in one step if the block succeeds."""
    scratch = path.with_name(f"{PARTIAL}-{os.getpid()}-{path.name}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def staged_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose entries move into `folder` if the block succeeds. Other entries stay."""
    scratch = folder.absolute() / PARTIAL
    existed = folder.exists()
    with writing(folder):
        remove(scratch)
        scratch.mkdir(parents=True)
        try:
            yield scratch
            for entry in sorted(scratch.iterdir()):
                if entry.is_dir():
                    remove(folder / entry.name)
                entry.replace(folder / entry.name)
        finally:
            remove(scratch)
            if not existed and not any(folder.iterdir()):
                folder.rmdir()


def write_text(path: Path, text: str) -> None:
    with staged_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def write_arrays(path: Path, arrays: Mapping[str, Any], compress: bool = False) -> None:
    """As an .npz file. It is made in memory, since older NumPy leaves one open that it fails to write."""
    import numpy as np

    (np.savez_compressed if compress else np.savez)(buffer := io.BytesIO(), **arrays)
    with staged_file(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())


def cache_folder() -> Path:
    """Where parsed matches, downloads and compiled programs are kept. Only its owner can read it."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("JAXPHASE_CACHE") or home / "jaxphase")
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def fingerprint(files: Iterable[Path], *settings: object) -> str:
    """A key that changes when any of the files or settings does."""
    stamps = [(str(path.resolve()), (s := path.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns) for path in files]
    return hashlib.sha256(repr((sorted(stamps), settings)).encode()).hexdigest()[:24]

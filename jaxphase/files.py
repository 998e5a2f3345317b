"""Reading users' files within the stated limits."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from jaxphase.errors import InputError

MAX_TRACKING_BYTES = 4 << 30
MAX_TABLE_BYTES = 256 << 20
MAX_SETTINGS_BYTES = 1 << 20
MAX_ARCHIVE_BYTES = 32 << 30
MAX_ARCHIVE_FILES = 10_000
MAX_FRAMES = 1_000_000

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK = 64 << 20


def _open(path: Path) -> IO[bytes]:
    return _OPENERS.get(path.suffix, open)(path, "rb")


def read_head(path: Path, size: int) -> bytes:
    """At most the first `size` bytes, decompressed and without a byte-order mark."""
    try:
        with _open(path) as file:
            return file.read(size).removeprefix(codecs.BOM_UTF8)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({getattr(error, 'strerror', None) or error})") from error


def read_bytes(path: Path, limit: int) -> bytes:
    """The whole file, as `read_head` gives it. Refuses one that is empty, past `limit` or declares XML entities."""
    too_large = InputError(f"{path}: larger than the limit of {limit >> 20} MB")
    if path.is_file() and path.stat().st_size > limit:
        raise too_large
    size = _CHUNK if path.suffix in _OPENERS else limit
    while len(data := read_head(path, min(size, limit) + 4)) > size and size < limit:
        size *= 8  # a compressed file's size is known only by reading it
    if len(data) > limit:
        raise too_large
    if not data or data.isspace():
        raise InputError(f"{path}: the file is empty")
    if data[:64].lstrip().startswith(b"<") and b"<!ENTITY" in data:
        raise InputError(f"{path}: XML that declares entities is not read")
    return data


def read_text(path: Path, limit: int = MAX_TABLE_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8 ('CSV UTF-8' in a spreadsheet)") from error


def unzip(archive: Path, folder: Path) -> None:
    """Unpack `archive`, having checked that it is within the limits and stays inside `folder`."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            members = zipped.infolist()
            if len(members) > MAX_ARCHIVE_FILES or sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
                limits = f"{MAX_ARCHIVE_FILES} files and {MAX_ARCHIVE_BYTES >> 30} GB"
                raise InputError(f"{archive}: holds more than the limit of {limits}")
            for member in members:
                if not (folder / member.filename).resolve().is_relative_to(folder.resolve()):
                    raise InputError(f"{archive}: {member.filename!r} would lie outside the archive's folder")
            zipped.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{archive}: not a readable zip archive ({error})") from error

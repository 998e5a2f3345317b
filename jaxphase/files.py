"""Reading users' files within the stated limits."""

import bz2
import codecs
import contextlib
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from jaxphase.errors import InputError

MAX_TRACKING_BYTES = 4 << 30
MAX_TABLE_BYTES = 256 << 20
MAX_SETTINGS_BYTES = 1 << 20
MAX_ARCHIVE_BYTES = 32 << 30
MAX_ARCHIVE_FILES = 10_000
MAX_FRAMES = 1_000_000
MAX_COMPRESSION = 200
"""Tracking data shrinks 5 to 50 times. What shrinks far more only serves to fill the memory."""

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK = 32 << 20


def url_of(name: str | Path) -> str | None:
    """The URL that a name is, if it is one, also once `Path` has made one slash of its two."""
    found = re.fullmatch(r"([A-Za-z][A-Za-z0-9+]+):([/\\]+)(.*?)/*", str(name), re.DOTALL)
    return found and f"{found[1]}://{'/' * (len(found[2]) > 2 or found[1] == 'file')}{found[3]}"


def local_path(name: str | Path) -> Path:
    """A user's path, where a URL will not do."""
    if url := url_of(name):
        raise InputError(f"{url}: only data sets, runs and output folders can be URLs; copy or mount it first")
    return Path(name).expanduser()


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file as it is stored, and its decompressed contents."""
    try:
        with local_path(path).open("rb") as stored:
            yield stored, DECOMPRESSORS[path.suffix](stored) if path.suffix in DECOMPRESSORS else stored
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({getattr(error, 'strerror', None) or error})") from error


def read_head(path: Path, size: int = -1) -> bytes:
    """At most the first `size` bytes, decompressed and without UTF-8's byte-order mark."""
    with _opened(path) as (_, contents):
        return contents.read(size).removeprefix(codecs.BOM_UTF8)


def chunks(path: Path, limit: int, size: int = _CHUNK) -> Iterator[bytes]:
    """A file's decompressed contents, for as long as they stay within the limits."""
    with _opened(path) as (stored, contents):
        consumed = expanded = 0
        while chunk := contents.read(size):
            if contents.tell() > limit:
                raise InputError(f"{path}: larger than the limit of {limit >> 20} MB")
            if contents.tell() - expanded >= _CHUNK:
                if contents.tell() - expanded > MAX_COMPRESSION * (stored.tell() - consumed):
                    raise InputError(f"{path}: expands beyond the limit of {MAX_COMPRESSION} times its size")
                consumed, expanded = stored.tell(), contents.tell()
            yield chunk


def _decompressed(path: Path, limit: int) -> bytes:
    """A compressed file's size is known only by reading it. A large one is measured first, and kept only then."""
    kept, rest = [], chunks(path, limit)
    for chunk in rest:
        kept.append(chunk)
        if len(kept) * _CHUNK > MAX_TABLE_BYTES:
            kept.clear()
            for _ in rest:
                pass
            return read_head(path)
    return b"".join(kept).removeprefix(codecs.BOM_UTF8)


def read_bytes(path: Path, limit: int) -> bytes:
    """The whole file, as `read_head` gives it. Refuses one that is empty, past `limit` or declares XML entities."""
    if path.is_file() and path.stat().st_size > limit:
        raise InputError(f"{path}: larger than the limit of {limit >> 20} MB")
    data = _decompressed(path, limit) if path.suffix in DECOMPRESSORS else read_head(path, limit)
    if not data or data.isspace():
        raise InputError(f"{path}: the file is empty")
    if is_xml(data) and any("<!ENTITY".encode(encoding) in data for encoding in ("utf-8", "utf-16-le")):
        raise InputError(f"{path}: XML that declares entities is not read")
    return data


def decode(data: bytes) -> str:
    """Text in UTF-8, in UTF-16 with its byte-order mark, or in Excel's Windows-1252."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


def is_xml(data: bytes) -> bool:
    return decode(data[:256]).lstrip().startswith("<")


def read_text(path: Path, limit: int = MAX_TABLE_BYTES) -> str:
    return decode(read_bytes(path, limit))


@contextlib.contextmanager
def checked_zip(archive: Path, limit: int) -> Iterator[zipfile.ZipFile]:
    """A zip archive whose contents are within the limits."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            members = zipped.infolist()
            if len(members) > MAX_ARCHIVE_FILES or sum(member.file_size for member in members) > limit:
                raise InputError(
                    f"{archive}: holds more than the limit of {MAX_ARCHIVE_FILES} files and {limit >> 20:,} MB"
                )
            if any(member.file_size > max(_CHUNK, MAX_COMPRESSION * member.compress_size) for member in members):
                raise InputError(f"{archive}: expands beyond the limit of {MAX_COMPRESSION} times its size")
            yield zipped
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{archive}: not a readable zip archive ({error})") from error


def unzip(archive: Path, folder: Path) -> None:
    """Unpack `archive`, having checked that it is within the limits and stays inside `folder`."""
    with checked_zip(archive, MAX_ARCHIVE_BYTES) as zipped:
        for name in zipped.namelist():
            if not (folder / name).resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{archive}: {name!r} would lie outside the archive's folder")
        zipped.extractall(folder)

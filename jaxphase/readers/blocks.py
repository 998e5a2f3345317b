"""A large file as blocks of whole records, which can be parsed side by side in little memory."""

import codecs
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from jaxphase.errors import InputError
from jaxphase.files import MAX_TABLE_BYTES, MAX_TRACKING_BYTES, chunks, read_head

BLOCK_BYTES = 2 << 20
MAX_RECORD_BYTES = 32 << 20
ROWS = "rows"
"""The key under which `json_blocks` gives the records of an array."""
OPENING = b'{"%s":[' % ROWS.encode()
_HEAD_BYTES = 64 << 10
_DOCUMENT_BYTES = 512 << 10
"""Arrow 27 parses no JSON document of over 1 MB."""


class Growing:
    """An array that is built block by block. Joining the parts at the end would take twice the memory."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype, self.contents = np.dtype(dtype), bytearray()

    def add(self, values: ArrayLike) -> None:
        self.contents += np.ascontiguousarray(values, self.dtype).data

    def array(self) -> np.ndarray:
        return np.frombuffer(self.contents, self.dtype)


def _without_mark(path: Path, limit: int, size: int) -> Iterator[bytes]:
    """A file's contents without a byte-order mark, and as UTF-8 if the mark is that of UTF-16."""
    stream = chunks(path, limit, size)
    if read_head(path, 2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        yield from (text.encode() for text in codecs.iterdecode(stream, "utf-16"))
    else:
        yield next(stream, b"").removeprefix(codecs.BOM_UTF8)
        yield from stream


def head_of(path: Path) -> bytes:
    """The start of a file, as its blocks have it."""
    head = read_head(path, _HEAD_BYTES)
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return head.decode("utf-16", "ignore").encode() if is_wide else head


def blocks(path: Path, last_start: Callable[[bytes], int]) -> Iterator[tuple[bytes, bool]]:
    """Each block, and whether it is the last. `last_start` gives where the last record in some bytes starts."""
    rest = b""
    for chunk in _without_mark(path, MAX_TRACKING_BYTES, BLOCK_BYTES):
        if (cut := last_start(chunk)) > 0:
            yield b"".join([rest, memoryview(chunk)[:cut]]), False
            rest = chunk[cut:]
        elif len(rest := rest + chunk) > MAX_RECORD_BYTES:
            raise InputError(f"{path}: has a line or record longer than the limit of {MAX_RECORD_BYTES >> 20} MB")
    yield rest, True


def line_blocks(path: Path) -> Iterator[bytes]:
    """Whole lines, which end in a line feed whatever the file has."""

    def last_start(data: bytes) -> int:
        return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1

    for block, _ in blocks(path, last_start):
        if block:
            yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _array(data: bytes, key: str) -> re.Match[bytes] | None:
    """Where the records of a bare array, or of that under `key`, start. Its second group is their first key."""
    return re.search(rb'(\A\s*|"%s"\s*:\s*)\[\s*(?=\{\s*("[^"]*"))' % re.escape(key.encode()), data)


def _last_record(data: bytes, first_key: bytes, start: int, stop: int) -> int:
    """Where the last record but the first opens, or 0. Their first key tells records from the objects within them."""
    while (stop := data.rfind(first_key, start, stop)) > 0:
        brace = data.rfind(b"{", 0, stop)
        if not data[brace + 1 : stop].strip() and data[max(brace - 256, 0) : brace].rstrip().endswith(b","):
            return brace
    return 0


def _in_documents(data: bytes, first_key: bytes, start: int, stop: int, seam: bytes) -> list[Any]:
    """The parts of `data[:stop]`, with `seam` in place of the comma between two records every so often."""
    view, parts, done, at = memoryview(data), [], 0, start
    while (at := at + _DOCUMENT_BYTES) < stop - _DOCUMENT_BYTES // 4:
        if cut := _last_record(data, first_key, max(start, done) + len(first_key) + 256, at):
            parts += [view[done : data.rindex(b",", 0, cut)], seam]
            done = at = cut
    return [*parts, view[done:stop]]


def json_blocks(path: Path, array_key: str = "frames") -> Iterator[bytes]:
    """JSON Lines as they are, and an array of records, bare or under `array_key`, as several `{"rows": [...]}`."""
    if not (array := _array(head_of(path), array_key)):
        yield from (block for block, _ in blocks(path, lambda data: data.rfind(b"\n{") + 1) if b"{" in block)
        return
    first_key, is_bare, start = array[2], not array[1].strip(), array.end()
    for block, is_last in blocks(path, lambda data: _last_record(data, first_key, array.end(), len(data))):
        records, start = block[start:], 0
        parts = _in_documents(
            records, first_key, 0, len(records) if is_last else records.rindex(b","), b"]}\n" + OPENING
        )
        yield b"".join([OPENING, *parts, b"}" * is_bare if is_last else b"]}"])


def json_document(path: Path, *keys: str) -> bytes:
    """One document with a long array under the nested `keys`, as several that each have a part of that array."""
    data = b"".join(_without_mark(path, MAX_TABLE_BYTES, MAX_RECORD_BYTES))
    if not (array := _array(data, keys[-1])):
        return data
    seam = "]" + "}" * len(keys) + "\n" + "".join(f'{{"{key}":' for key in keys) + "["
    return b"".join(_in_documents(data, array[2], array.end(), len(data), seam.encode()))

"""Blocks of JSON and of delimited text as Arrow's columns, and those as NumPy arrays."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
from jaxtyping import Float, Int

from jaxphase.readers.blocks import OPENING, ROWS
from jaxphase.readers.documents import text
from jaxphase.tracking.match import ABSENT

NUMBER, LENGTH, TEXT, TRUTH = pa.float64(), pa.float32(), pa.string(), pa.bool_()
ANY = None
"""A value that deliveries write in different ways, such as an id: as text, as a number or as true or false."""
Layout = Mapping[str, Any]
"""The wanted fields of a JSON object. Each is one of the types above, a layout, or a list of one of these."""


def first_value(block: bytes, key: str) -> bytes:
    """The first character of the first value under `key` that is not null."""
    found = re.search(rb'"%s"\s*:\s*([^n\s])' % key.encode(), block)
    return found[1] if found else b""


def _arrow_type(layout: Any, key: str, block: bytes) -> pa.DataType:
    if isinstance(layout, Mapping):
        return pa.struct({key: _arrow_type(own, key, block) for key, own in layout.items()})
    if isinstance(layout, list):
        return pa.list_(_arrow_type(layout[0], key, block))
    if layout is ANY:
        return {b'"': TEXT, b"t": TRUTH, b"f": TRUTH}.get(first_value(block, key), NUMBER)
    return layout


def parse_json(block: bytes, layout: Layout) -> pa.StructArray:
    """The records of one of `json_blocks`. Fields that a record lacks are null."""
    if b"NaN" in block or b"Infinity" in block:  # as Python writes them, though JSON has neither
        block = re.sub(rb"-?Infinity|NaN", b"null", block)
    is_array = block.startswith(OPENING)
    schema = pa.schema(_arrow_type({ROWS: [layout]} if is_array else layout, "", block))
    table = pyarrow.json.read_json(
        pa.BufferReader(block),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )
    records = pa.StructArray.from_arrays([pa.concat_arrays(own.chunks) for own in table.columns], schema.names)
    return records.field(ROWS).flatten() if is_array else records


def parse_numbers(block: bytes, columns: int, delimiter: str = ",") -> Float[np.ndarray, "columns lines"]:
    """The lines whose first cell is filled. Where commas do not part the cells, they may mark decimals."""
    block = block.replace(b" ", b"")
    names = list(map(str, range(columns)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block if delimiter == "," else block.replace(b",", b".")),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, NUMBER)),
    )
    cells = np.stack([own.to_numpy() for own in table.columns])
    return cells[:, np.isfinite(cells[0])] if np.isnan(cells[0]).any() else cells


def field(records: pa.Array, *path: str) -> pa.Array:
    return pc.struct_field(records, list(path))


def members(lists: pa.Array) -> tuple[Int[np.ndarray, " members"], pa.Array]:
    """Which list each member belongs to, and the members."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(lists), dtype=np.int32), lengths), lists.flatten()


def nth(lists: pa.Array, index: int) -> pa.Array:
    """Null for a list that is too short."""
    offsets = lists.offsets.to_numpy()
    at = offsets[:-1] + index
    is_short = at >= offsets[1:]
    return lists.values.take(pa.array(at, mask=is_short if is_short.any() else None))


def split(texts: pa.Array, separator: str) -> pa.Array:
    return pc.split_pattern(texts, separator)


def pieces(block: bytes, separator: str) -> pa.Array:
    return split(pa.array([block], pa.binary()).view(TEXT), separator).values


def lines(block: bytes) -> pa.Array:
    """Those that are not blank."""
    every = pc.ascii_trim_whitespace(pieces(block, "\n"))
    return every.filter(pc.not_equal(every, ""))


def joined(texts: pa.Array) -> bytes:
    """The inverse of `lines`."""
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "\n")[0].as_buffer().to_pybytes()


def listed_cells(texts: pa.Array) -> tuple[Int[np.ndarray, " objects"], pa.Array]:
    """For texts such as `a,b;c,d;`: which text each object is in, and its cells."""
    row, objects = members(split(pc.ascii_trim(texts, ";"), ";"))
    return row, split(objects, ",")


def numbers(values: pa.Array, kind: pa.DataType = NUMBER) -> Float[np.ndarray, " n"]:
    """NaN for null and for empty text."""
    if values.type == TEXT and pc.min(pc.binary_length(values)).as_py() == 0:
        values = pc.if_else(pc.equal(values, ""), None, values)
    return values.cast(kind).to_numpy(zero_copy_only=False)


def coordinates(values: pa.Array, axes: Any) -> Float[np.ndarray, "n axes"]:
    """Of records by their fields' names, or of lists by their places."""
    columns = [nth(values, axis) if isinstance(axis, int) else field(values, axis) for axis in axes]
    return np.stack([numbers(column, LENGTH) for column in columns], axis=1)


def distinct(values: pa.Array) -> tuple[Int[np.ndarray, " n"], list[str]]:
    """Each value's index into the distinct values, and those as text, in the order of their first appearance."""
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    return encoded.indices.to_numpy(), [text(value) for value in encoded.dictionary.to_pylist()]


def meanings(values: pa.Array, known: Mapping[str, int]) -> Int[np.ndarray, " n"]:
    """What `known` says of each value in lower case, or `ABSENT`."""
    index, words = distinct(values)
    return np.array([known.get(word.casefold(), ABSENT) if word else ABSENT for word in words], dtype=np.int8)[index]

"""The TFDS side of a data set: one array_record split per match, one record per sequence. No TensorFlow."""

import contextlib
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow_datasets as tfds
from absl import logging
from array_record.python.array_record_module import ArrayRecordReader, ArrayRecordWriter

from jaxphase.datasets.corpus import Corpus
from jaxphase.graphs.tensors import Features

TFDS_VERSION = "1.0.0"
# Compression would save a sixth of the space, and make reading several times slower.
_WRITING = "group_size:1,uncompressed"
_READING = "readahead_buffer_size:0,max_parallelism:0"


def records_file(name: str, match: int) -> Path:
    """Within a data set's folder."""
    return Path(name, TFDS_VERSION, f"{name}-match_{match}.array_record-00000-of-00001")


class Split(NamedTuple):
    """What TFDS has to know of one match's records."""

    info: Any
    examples: dict[str, np.ndarray]
    """One step of each field."""


def write_split(folder: Path, name: str, match: int, corpus: Corpus) -> Split:
    """One match's part of the TFDS data set `folder/name`."""
    path = folder / records_file(name, match)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        writer = ArrayRecordWriter(str(path), _WRITING)
        for index, labels in enumerate(np.split(corpus.targets, corpus.starts[1:])):
            example = tfds.proto.tf_example_pb2.Example()
            for key, values in (corpus.read(index)._asdict() | {"label": labels}).items():
                example.features.feature[key].bytes_list.value.append(values.tobytes())
            writer.write(example.SerializeToString())
        writer.close()
    except RuntimeError as error:  # how array_record reports a failed write, such as to a full disk
        cause = re.search(r"failed: ([^;]+)", str(error))
        raise OSError(cause[1] if cause else str(error).splitlines()[0]) from error
    info = tfds.core.SplitInfo(f"match_{match}", [len(corpus.lengths)], path.stat().st_size)
    return Split(info, corpus.features.blank()._asdict() | {"label": corpus.targets[0].copy()})


def write_description(folder: Path, name: str, splits: list[Split]) -> None:
    """What makes the splits a TFDS data set."""
    tensors = {
        key: tfds.features.Tensor(shape=(None, *own.shape), dtype=own.dtype.type, encoding="bytes")
        for key, own in splits[0].examples.items()
    }
    logging.set_verbosity(logging.ERROR)
    with contextlib.redirect_stdout(io.StringIO()):
        tfds.folder_dataset.write_metadata(
            data_dir=folder / name / TFDS_VERSION,
            features=tfds.features.FeaturesDict(tensors),
            split_infos=[split.info for split in splits],
            check_data=False,
            disable_shuffling=True,
        )


def _field(record: bytes, at: int) -> tuple[int, int]:
    """Where the contents of a protocol buffer's field start and stop, if its tag is at `at` and a length follows."""
    size = shift = 0
    while True:
        at += 1
        size, shift = size | (record[at] & 127) << shift, shift + 7
        if record[at] < 128:
            return at + 1, at + 1 + size


def _entries(record: bytes) -> dict[bytes, tuple[int, int]]:
    """Where each feature of a `tf.train.Example` starts and stops. It begins with its name and ends with its value."""
    entries, stop = {}, _field(record, 0)[0]
    while stop < len(record):
        start, stop = _field(record, stop)
        entries[record[start + 2 : start + 2 + record[start + 1]]] = start, stop
    return entries


def open_records(path: Path, features: Features) -> Callable[[int], list[memoryview]]:
    """A reader of one match's sequences. It gives the bytes of each field of `Graphs`, as views of the record."""
    reader, blank = ArrayRecordReader(str(path), _READING, file_reader_buffer_size=1 << 15), features.blank()
    sizes, edges = {key.encode(): own.nbytes for key, own in blank._asdict().items()}, blank.edges.nbytes

    def read(index: int) -> list[memoryview]:
        entries = _entries(record := reader.read([index])[0])
        steps, view = (entries[b"edges"][1] - entries[b"edges"][0]) // edges, memoryview(record)
        return [view[entries[key][1] - steps * size : entries[key][1]] for key, size in sizes.items()]

    return read

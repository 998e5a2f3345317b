"""The TFDS side of a data set: one array_record split per match, one record per sequence. No TensorFlow."""

import contextlib
import io
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from absl import logging

from jaxphase.datasets.corpus import Corpus
from jaxphase.graphs.tensors import Graphs
from jaxphase.outputs import remove

TFDS_VERSION = "1.0.0"


def write_records(folder: Path, name: str, example: Corpus, splits: Mapping[str, Callable[[], Corpus]]) -> None:
    """Write the TFDS data set `folder/name`. Each split's corpus is made when its turn comes."""

    def record(corpus: Corpus, index: int) -> dict[str, np.ndarray]:
        start = corpus.starts[index]
        return corpus.read(index)._asdict() | {"label": corpus.targets[start : start + corpus.lengths[index]]}

    class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
        VERSION = tfds.core.Version(TFDS_VERSION)
        pkg_dir_path = folder

        def _info(self) -> Any:
            tensors = {
                key: tfds.features.Tensor(shape=(None, *value.shape[1:]), dtype=value.dtype.type, encoding="bytes")
                for key, value in record(example, 0).items()
            }
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(tensors), disable_shuffling=True
            )

        def _split_generators(self, _: Any) -> dict[str, Iterator]:
            return {split: self._generate_examples(make) for split, make in splits.items()}

        def _generate_examples(self, make: Callable[[], Corpus]) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
            corpus = make()
            for index in range(len(corpus.lengths)):
                yield index, record(corpus, index)

    Builder.name = name
    tfds.disable_progress_bar()
    logging.set_verbosity(logging.ERROR)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            Builder(data_dir=folder, file_format="array_record").download_and_prepare(
                download_config=tfds.download.DownloadConfig(try_download_gcs=False)
            )
    except RuntimeError as error:  # how array_record reports a failed write, such as to a full disk
        cause = re.search(r"failed: ([^;]+)", str(error))
        raise OSError(cause[1] if cause else str(error).splitlines()[0]) from error
    remove(folder / "downloads")


def open_records(folder: Path, name: str, splits: list[str]) -> Callable[[int], Graphs]:
    """A reader of the splits' sequences, numbered in order."""
    builder = tfds.builder_from_directory(folder / name / TFDS_VERSION)
    source = builder.as_data_source(split="+".join(splits))

    def read(index: int) -> Graphs:
        record = source[index]
        return Graphs(*(record[key] for key in Graphs._fields))

    return read

"""A model's embedding of every second of a match, kept in the cache. Reading it back needs no JAX."""

import contextlib
import hashlib
import zipfile
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Complex, Float, Int

from jaxphase.errors import ConfigError, OutputError
from jaxphase.outputs import cache_folder, fingerprint, write_arrays
from jaxphase.readers.load import cache_entry, load_match
from jaxphase.readers.source import Source
from jaxphase.runs.locating import model_files
from jaxphase.tracking.match import ABSENT

SECONDS_APART = 1.0


class Moments(NamedTuple):
    """Of one match's stable possessions."""

    id: str
    signature: str
    teams: tuple[str, str]
    names: tuple[str, ...]
    titles: tuple[str, ...]
    """Of the phases."""
    clock: Float[np.ndarray, " moments"]
    possession: Int[np.ndarray, " moments"]
    team: Int[np.ndarray, " moments"]
    phase: Int[np.ndarray, " moments"]
    ball: Complex[np.ndarray, " moments"]
    """As the team in possession sees it."""
    embedding: Float[np.ndarray, "moments width"]
    """Of length 1."""

    @classmethod
    def embed(cls, match: Any, model: Any) -> Self:
        from jaxphase.analysis.annotation import annotate

        annotation = annotate(match, model)
        if not annotation.run.task.has_classes:
            raise ConfigError(f"'{annotation.run.name}' is a shot model; moments are compared by a phase model")
        match, scene, taxonomy = annotation.match, annotation.scene, annotation.taxonomy
        on_time = (np.arange(len(scene.clock)) - scene.first) % max(round(SECONDS_APART * scene.rate), 1) == 0
        kept = np.flatnonzero(on_time & (scene.players[1] != ABSENT).any(axis=1))  # empty pitches are all alike
        embedding = annotation.embeddings.steps[kept] if len(kept) else np.zeros((0, 0))
        embedding = embedding / np.maximum(np.linalg.norm(embedding, axis=1, keepdims=True), 1e-9)
        columns = scene.clock, scene.sequence, scene.team, annotation.steps.decoded, scene.ball()
        about = match.id, match.signature, match.teams, tuple(taxonomy.names), tuple(taxonomy.titles)
        return cls(*about, *(own[kept] for own in columns), embedding.astype(np.float32))  # type: ignore[call-arg]

    def save(self, path: Path) -> None:
        """In three arrays, since opening each takes longer than reading it."""
        words = [self.id, self.signature, *self.teams, *self.names, *self.titles]
        columns = np.stack([self.clock, self.possession, self.team, self.phase, self.ball.real, self.ball.imag])
        write_arrays(path, {"words": np.array(words), "columns": columns, "embedding": self.embedding})

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            (id, signature, home, away, *phases), columns = file["words"].tolist(), file["columns"]
            names, titles = tuple(phases[: len(phases) // 2]), tuple(phases[len(phases) // 2 :])
            possession, team, phase = columns[1:4].astype(int)
            ball = columns[4] + 1j * columns[5]
            return cls(
                id, signature, (home, away), names, titles, columns[0], possession, team, phase, ball, file["embedding"]
            )


def embedder_key(model: Any) -> str | None:
    """Changes with a stored model's files, and with the code that makes embeddings."""
    package = Path(__file__).parents[1]
    code = [
        Path(__file__),
        *(path for part in ("graphs", "models", "decoding", "systems") for path in package.glob(f"{part}/*.py")),
    ]
    return fingerprint([*files, *code]) if (files := model_files(model)) else None


def moments_of(match: Any, model: Any, provider: str | None, key: str | None) -> Moments:
    if not (isinstance(match, Source) and key):
        return Moments.embed(load_match(match, provider), model)
    name = hashlib.sha256(f"{cache_entry(match, provider).name} {key}".encode()).hexdigest()[:24]
    entry = cache_folder() / "moments" / f"{name}.npz"
    with contextlib.suppress(OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return Moments.load(entry)
    moments = Moments.embed(load_match(match, provider), model)
    with contextlib.suppress(OutputError):
        moments.save(entry)
    return moments

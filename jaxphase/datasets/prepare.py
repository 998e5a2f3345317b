"""`prepare`: matches to a data set."""

import concurrent.futures
import functools
import hashlib
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.labelling import Labelling
from jaxphase.datasets.recipes import Recipe, load_recipe, recipe_sources
from jaxphase.datasets.store import DATASET_FORMAT, MANIFEST, Dataset, Frames, family, is_manifest
from jaxphase.errors import ConfigError, InputError, JaxphaseError, OutputError
from jaxphase.graphs.attributes import Attributes, read_attributes
from jaxphase.graphs.build import DEFAULT_RATE, FEATURE_SETS, build_graphs
from jaxphase.graphs.chains import find_chains
from jaxphase.graphs.scene import Scene
from jaxphase.outputs import fingerprint, require_absent, require_free, staged_folder, write_json
from jaxphase.readers.intervals import read_intervals
from jaxphase.readers.load import cache_entry, load_match
from jaxphase.readers.source import Source, find_sources
from jaxphase.runlength import ranges
from jaxphase.settings import bundled
from jaxphase.taxonomy import UNLABELLED, Taxonomy
from jaxphase.tracking.match import Match
from jaxphase.tracking.possession import account, spells

_UNFINISHED = ".jaxphase-partial-dataset"
_WORKER_BYTES = 4 << 30


class _Surveyed(NamedTuple):
    id: str
    entry: dict[str, Any]
    arrays: dict[str, np.ndarray]


def _survey(item: Source | Match, provider: str | None, labelling: Labelling, rate: float) -> _Surveyed | str:
    """Everything about a match but its graphs, or why it cannot be used. Leaves the parsed match in the cache."""
    try:
        match = load_match(item, provider)
        labels = labelling.read(match, item if isinstance(item, Source) else None, rate)
    except JaxphaseError as error:
        return str(error)
    scene, chains, scored = Scene.of(match, rate), find_chains(match), spells(match).stable(match)
    rows = ranges(scored.start, scored.stop)
    index = {
        "phase_lengths": scene.lengths,
        "phase_labels": labels[match.nearest_row(scene.clock)],
        "chain_lengths": chains.lengths,
        "chain_labels": chains.outcomes,
    } | Frames(labels[rows], scored.containing(rows).astype(np.int32), scene.step_at(rows).astype(np.int32))._asdict()
    labelled = int((index["phase_labels"] != UNLABELLED).sum())
    contents = (match.positions, match.ball, match.roles, *match.events, *index.values())
    lines = account(match)
    lines.insert(1, f"{labelled / rate / 60:.1f} min labelled; {len(chains.lengths)} chains of events")
    entry = {
        "teams": list(match.teams),
        "provider": match.provider,
        "digest": hashlib.sha256(b"".join(array.tobytes() for array in contents)).hexdigest()[:24],
        "phase_labels": labelled,
        "chain_labels": len(chains.event),
        "account": lines,
    }
    return _Surveyed(match.id, entry, index)


def _survey_all(items: list[Source | Match], survey: Callable, provider: str | None, jobs: int | None) -> Iterator[Any]:
    import psutil

    unparsed = sum(isinstance(item, Source) and not cache_entry(item, provider).exists() for item in items)
    jobs = min(unparsed, jobs or min(os.cpu_count() or 1, psutil.virtual_memory().available // _WORKER_BYTES))
    if jobs < 2:
        yield from map(survey, items)
        return
    with concurrent.futures.ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(survey, items)


def _gather(sources: Sequence[Any], files: Path | None) -> tuple[list[Source | Match], list[str], Recipe | None]:
    items: list[Source | Match] = []
    failures: list[str] = []
    recipe = None
    for source in sources:
        try:
            if not isinstance(source, str | Path):
                items.append(load_match(source))
            elif str(source).endswith(".yaml") or (str(source) in bundled("data_prep") and not Path(source).exists()):
                recipe = load_recipe(source)
                found, failed = recipe_sources(recipe, files)
                items, failures = [*items, *found], failures + failed
            else:
                items += find_sources(source)
        except InputError as error:
            failures.append(str(error))
    if files and not recipe:
        raise ConfigError(f"--files goes with a recipe: {', '.join(bundled('data_prep'))}")
    return items, failures, recipe


def prepare(
    sources: Any,
    out: str | Path,
    *,
    labels: str | Path = "auto",
    taxonomy: str | Path | Taxonomy | None = None,
    provider: str | None = None,
    rate: float = DEFAULT_RATE,
    attributes: str | Path | None = None,
    files: str | Path | None = None,
    jobs: int | None = 1,
    overwrite: bool = False,
) -> Dataset:
    """Turn matches into a data set that serves every model.

    A match that cannot be read is left out and named in the result's `failures`; if none can, `InputError` is raised.

    Args:
        sources: One or a list of: match folders, folders of them, recipe names, or anything that `load_match` takes.
        out: The folder to write. A data set already there may grow, but loses or changes nothing without `overwrite`.
        labels: `auto`, `user`, `vendor`, `rules`, or one label file for all matches.
        taxonomy: `paper`, `skillcorner` or a YAML file. By default, the one that the labels use.
        provider: Whose files to read. By default they are recognised.
        rate: Steps a second of the phase features.
        attributes: A table of player attributes for shot models.
        files: A local copy of a recipe's files, to use instead of downloading.
        jobs: Processes that parse matches; `None` for as many as cores and memory allow.
    """
    out = Path(out)
    if not 1 <= rate <= 50:
        raise ConfigError(f"the rate must be from 1 to 50 steps a second, not {rate:g}")
    ours = is_manifest(out / MANIFEST) or (out / _UNFINISHED).is_file()
    if not ours:
        require_free(out, overwrite)
        require_absent(out, (MANIFEST, "index", *FEATURE_SETS))
    items, failures, recipe = _gather(
        sources if isinstance(sources, list | tuple) else [sources], Path(files) if files else None
    )
    labels = recipe.labels if recipe and labels == "auto" else labels
    labelling = Labelling.choose(labels, taxonomy, [item for item in items if isinstance(item, Source)])
    if labelling.file and len(items) > 1:
        for interval in read_intervals(labelling.file):
            if not interval.row.text("match_id"):
                raise interval.row.error("labels for several matches need a match_id in each row")
    table = read_attributes(Path(attributes)) if attributes else {}

    kept: dict[str, tuple[Source | Match, _Surveyed]] = {}
    survey = functools.partial(_survey, provider=provider, labelling=labelling, rate=rate)
    for item, result in zip(items, _survey_all(items, survey, provider, jobs), strict=True):
        if isinstance(result, str):
            failures.append(result)
        elif result.id in kept:
            failures.append(f"{getattr(item, 'place', result.id)}: match {result.id} is there twice; the first is kept")
        else:
            kept[result.id] = item, result
    if not kept:
        raise InputError("\n".join(failures) or "no matches were given")

    manifest = {
        "format_version": DATASET_FORMAT,
        "labels": labelling.origin,
        "taxonomy": labelling.taxonomy.model_dump(mode="json"),
        "rate": rate,
        "attributes": table,
        "credit": f"{recipe.credit} ({recipe.licence})" if recipe else None,
        "split": {part: [id for id in getattr(recipe, part, ()) if id in kept] for part in ("validation", "test")},
        "matches": {id: result.entry for id, (_, result) in kept.items()},
        "failures": failures,
        "built_by": fingerprint((Path(__file__).parents[1] / "graphs").glob("*.py")),
    }
    if (out / MANIFEST).is_file() and not overwrite:
        old = Dataset.open(out)
        _require_nothing_lost(old, manifest)
        if all(old.manifest[key] == value for key, value in manifest.items()):
            return old
    _write(out, manifest, list(kept.values()), provider, table)
    return Dataset.open(out)


def _require_nothing_lost(old: Dataset, new: dict[str, Any]) -> None:
    changes = [f"other {key}" for key in ("labels", "taxonomy", "rate", "attributes") if old.manifest[key] != new[key]]
    for id, entry in old.manifest["matches"].items():
        if new["matches"].get(id, {}).get("digest") != entry["digest"]:
            changes.append(f"match {id}, which {'has changed' if id in new['matches'] else 'is not among these'}")
    if changes:
        raise OutputError(
            f"{old.folder}: holds a data set with {changes[0]}; choose another folder or pass --overwrite"
        )


def _write(
    out: Path,
    manifest: dict[str, Any],
    kept: list[tuple[Source | Match, _Surveyed]],
    provider: str | None,
    table: Attributes,
) -> None:
    from jaxphase.datasets.records import write_records

    @functools.lru_cache(maxsize=1)
    def corpus(name: str, number: int) -> Corpus:
        item, result = kept[number]
        sequences = build_graphs(load_match(item, provider), name, manifest["rate"], table)
        return Corpus.in_memory(sequences, result.arrays[f"{family(name)}_labels"])

    features = {}
    with staged_folder(out) as scratch:
        (scratch / "index").mkdir()
        for number, (_, result) in enumerate(kept):
            np.savez_compressed(scratch / "index" / f"{number}.npz", allow_pickle=False, **result.arrays)
        for name in FEATURE_SETS:
            numbers = [n for n, (_, result) in enumerate(kept) if len(result.arrays[f"{family(name)}_lengths"])]
            if numbers:
                features[name] = corpus(name, numbers[0]).features._asdict()
                splits = {f"match_{n}": functools.partial(corpus, name, n) for n in numbers}
                write_records(scratch, name, corpus(name, numbers[0]), splits)
        # While old and new files are mixed the folder has no manifest, and a mark that lets `prepare` carry on.
        (out / _UNFINISHED).touch()
        (out / MANIFEST).unlink(missing_ok=True)
    write_json(out / MANIFEST, manifest | {"features": features})
    (out / _UNFINISHED).unlink()

"""`prepare`: matches to a data set."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from jaxphase.bundled import bundled
from jaxphase.datasets.corpus import Corpus
from jaxphase.datasets.labelling import Labelling, own_files
from jaxphase.datasets.origins import joined_origins
from jaxphase.datasets.recipes import Recipe, load_recipe, recipe_sources
from jaxphase.datasets.store import DATASET_FORMAT, MANIFEST, Dataset, family, is_manifest, records_name
from jaxphase.datasets.survey import Failure, Survey, Surveyed
from jaxphase.errors import ConfigError, InputError, OutputError
from jaxphase.files import local_path
from jaxphase.graphs.attributes import Attributes, AttributeTable, read_attributes
from jaxphase.graphs.build import DEFAULT_RATE, scene_for, sequences_of
from jaxphase.graphs.tensors import Features
from jaxphase.outputs import fingerprint, staged_folder, write_arrays, write_json
from jaxphase.ownership import locked, require_absent, require_free
from jaxphase.readers.finding import Found, find_sources, holds_match
from jaxphase.readers.load import load_match
from jaxphase.readers.source import Source
from jaxphase.registry import FEATURES
from jaxphase.taxonomy import Taxonomy, load_taxonomy, without_wording
from jaxphase.threads import MAX_THREADS, cores, in_threads
from jaxphase.tracking.match import Match

_UNFINISHED = ".jaxphase-partial-dataset"
Kept = dict[str, tuple[Source | Match, Surveyed]]
Result = TypeVar("Result")
_MATCH_BYTES = 1 << 30


class _Work(NamedTuple):
    """How the matches are gone through."""

    jobs: int | None
    progress: bool

    def each(self, done: str, function: Callable[[Any], Result], items: Sequence[Any]) -> Iterator[Result]:
        import psutil

        jobs = self.jobs or max(1, min(cores(), MAX_THREADS, psutil.virtual_memory().available // _MATCH_BYTES))
        start = time.monotonic()
        for count, result in enumerate(in_threads(function, items, jobs), 1):
            if self.progress and len(items) > 1:
                left = (time.monotonic() - start) * (len(items) / count - 1)
                print(
                    f"{done} {count} of {len(items)} matches" + f", about {left:.0f} s to go" * (left > 5), flush=True
                )
            yield result


def _gather(sources: Sequence[Any], files: Path | None) -> tuple[list[Source | Match], Found, Recipe | None]:
    """The matches, what was met beside them, and the recipe if one is named."""
    items: list[Source | Match] = []
    met, recipe = Found(), None
    for source in sources:
        try:
            if not isinstance(source, str | Path):
                items.append(load_match(source))
                continue
            if str(source).endswith(".yaml") or (str(source) in bundled("data_prep") and not holds_match(Path(source))):
                recipe = load_recipe(source)
                found = Found(*recipe_sources(recipe, files))
            else:
                found = find_sources(source)
            items += found.sources
            met.add(found)
        except InputError as error:
            met.failures.append(str(error))
    if files and not recipe:
        raise ConfigError(f"--files goes with a recipe: {', '.join(bundled('data_prep'))}")
    return items, met, recipe


def _surveyed(items: list[Source | Match], survey: Survey, work: _Work, failures: list[str]) -> tuple[Kept, set[str]]:
    """The matches that can be used, and the ids of all. The others are added to `failures`."""
    kept: Kept = {}
    ids = set()
    for item, result in zip(items, work.each("Read", survey, items), strict=True):
        place = item.place if isinstance(item, Source) else item.id
        ids.add(result.id or (item.name if isinstance(item, Source) else item.id))
        if isinstance(result, Failure):
            failures.append(result.message)
        elif result.id in kept:
            failures.append(
                f"{place}: match {result.id} is there twice; the first is kept. `id` in match.yaml renames it"
            )
        else:
            kept[result.id] = item, result
    if not kept:
        raise InputError("\n".join(failures) or "no matches were given")
    return kept, ids


def _account(kept: Kept, ids: set[str], met: Found, labelling: Labelling, table: AttributeTable | None) -> list[str]:
    """What belongs to no one match. Labels or attributes that would go wholly unused are refused."""
    by_user = any(result.entry["labels"] == "user" for _, result in kept.values())
    if met.stray_labels and labelling.wanted == "auto" and not labelling.file and not by_user:
        raise InputError(f"{met.stray_labels[0]}: holds labels, but is in no match's folder; move it, or pass --labels")
    unused = met.unused | {str(path): "holds labels, but is in no match's folder" for path in met.stray_labels}
    given = labelling.file.path.resolve() if labelling.file else None
    lines = [f"not used: {place} {reason}" for place, reason in unused.items() if Path(place).resolve() != given]
    lines += filter(None, [labelling.unclaimed(ids)])
    if table:
        players = {player for _, result in kept.values() for player in result.players}
        listed = {player for column in table.values.values() for player in column}
        if not players & listed:
            raise InputError(f"{table.account}; none is in the matches, whose ids are such as '{min(players)}'")
        lines.append(f"{table.account}; {len(players & listed):,} of the matches' {len(players):,} players are listed")
    return lines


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
    jobs: int | None = None,
    progress: bool = False,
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
        jobs: Matches worked on at once. By default, as many as cores and memory allow.
        progress: Print a line as each match is read, and as its graphs are built.
    """
    if not 1 <= rate <= 50:
        raise ConfigError(f"the rate must be from 1 to 50 steps a second, not {rate:g}")
    name, work = out, _Work(jobs, progress)
    with locked(name, unread="*.array_record-*") as out:
        if not (is_manifest(out / MANIFEST) or (out / _UNFINISHED).is_file()):
            require_free(out, overwrite)
            require_absent(out, (MANIFEST, "index", *(records_name(part.name) for part in FEATURES.all())))
        taxonomy = load_taxonomy(taxonomy) if taxonomy else None
        table = read_attributes(local_path(attributes)) if attributes else None
        listed = sources if isinstance(sources, list | tuple) else [sources]
        items, met, recipe = _gather(listed, local_path(files) if files else None)
        if recipe and labels == "auto" and not any(own_files(source) for source in met.sources):
            labels = recipe.labels
        labelling = Labelling.choose(labels, taxonomy, met.sources)
        if len(items) > 1:
            labelling.require_ids()
        survey = Survey(provider, labelling, rate, recipe.periods if recipe else ())
        kept, ids = _surveyed(items, survey, work, met.failures)

        manifest = {
            "format_version": DATASET_FORMAT,
            "labels": joined_origins(result.entry["labels"] for _, result in kept.values()),
            "taxonomy": labelling.taxonomy.model_dump(mode="json"),
            "rate": rate,
            "attributes": table.values if table else {},
            "credit": f"{recipe.credit} ({recipe.licence})" if recipe else None,
            "split": {part: [id for id in getattr(recipe, part, ()) if id in kept] for part in ("validation", "test")},
            "matches": {id: result.entry for id, (_, result) in kept.items()},
            "failures": met.failures,
            "account": _account(kept, ids, met, labelling, table),
            "built_by": _feature_code(),
        }
        old = Dataset.open(out) if (out / MANIFEST).is_file() and not overwrite else None
        if old:
            _require_nothing_lost(old, manifest)
        if not old or any(old.manifest[key] != value for key, value in manifest.items()):
            _write(out, manifest, list(kept.values()), survey, table.values if table else {}, work)
    return Dataset.open(name)


def _feature_code() -> str:
    """A key that changes with the code of any feature set. That of a notebook cannot be found, so it always differs."""
    plugged = [part for part in FEATURES.all() if not part.is_built_in]
    sources = [Path(getattr(sys.modules.get(part.code.__module__), "__file__", None) or "") for part in plugged]
    unknown = [time.time_ns() for path in sources if not path.is_file()]
    files = [*(Path(__file__).parents[1] / "graphs").glob("*.py"), *(path for path in sources if path.is_file())]
    return fingerprint(files, [part.name for part in plugged], unknown)


def _require_nothing_lost(old: Dataset, new: dict[str, Any]) -> None:
    changes = ["another taxonomy"] * (without_wording(old.manifest["taxonomy"]) != without_wording(new["taxonomy"]))
    changes += [f"other {key}" for key in ("rate", "attributes") if old.manifest[key] != new[key]]
    changes += [f"the features '{name}' of a plugin" for name in old.manifest["features"] if not FEATURES.find(name)]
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
    kept: list[tuple[Source | Match, Surveyed]],
    survey: Survey,
    table: Attributes,
    work: _Work,
) -> None:
    from jaxphase.datasets.records import TFDS_VERSION, Split, write_description, write_split

    def write_match(number: int) -> dict[str, tuple[Features, Split]]:
        """The match is loaded once, and the feature sets of a family share its scene."""
        (item, result), written, scenes = kept[number], {}, {}
        write_arrays(scratch / "index" / f"{number}.npz", result.arrays, compress=True)
        match = survey.load(item)
        for part in FEATURES.all():
            if len(result.arrays[f"{family(part.name)}_lengths"]):
                if family(part.name) not in scenes:
                    scenes[family(part.name)] = scene_for(match, part.name, manifest["rate"], table)
                sequences = sequences_of(scenes[family(part.name)], part.name)
                corpus = Corpus.in_memory(sequences, result.arrays[f"{family(part.name)}_labels"])
                written[part.name] = corpus.features, write_split(scratch, records_name(part.name), number, corpus)
        return written

    folders = ["index", *(records_name(part.name) for part in FEATURES.all())]
    if len(set(folders)) < len(folders):
        raise ConfigError(f"each feature set needs a name of its own, but their folders would be {', '.join(folders)}")
    require_absent(out, [name for name in folders[1:] if not (out / name / TFDS_VERSION).is_dir()])
    features = {}
    with staged_folder(out) as scratch:
        (scratch / "index").mkdir()
        matches = list(work.each("Built graphs of", write_match, range(len(kept))))
        for name in [part.name for part in FEATURES.all()]:
            if own := [match[name] for match in matches if name in match]:
                features[name] = own[0][0]._asdict()
                write_description(scratch, records_name(name), [split for _, split in own])
        # While old and new files are mixed the folder has no manifest, and a mark that lets `prepare` carry on.
        (out / _UNFINISHED).touch()
        (out / MANIFEST).unlink(missing_ok=True)
    write_json(out / MANIFEST, manifest | {"features": features})
    (out / _UNFINISHED).unlink()

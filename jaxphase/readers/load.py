"""`load_match`, with its cache of parsed matches."""

import contextlib
import functools
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxphase.errors import InputError, OutputError
from jaxphase.outputs import cache_folder, fingerprint
from jaxphase.readers.finding import find_sources, one_source
from jaxphase.readers.recognise import RESULTS
from jaxphase.readers.source import LABEL_KINDS, Source
from jaxphase.tracking.match import Match, same_match


@functools.cache
def _reading_code() -> str:
    package = Path(__file__).parents[1]
    return fingerprint([*package.glob("readers/**/*.py"), *package.glob("tracking/*.*")])


def cache_entry(source: Source, provider: str | None) -> Path:
    """Where the parsed match is kept. The name changes with the files, and with the code that reads them."""
    read = [
        paths
        for kind, paths in source.files.items()
        if kind not in LABEL_KINDS and not kind.startswith(("?/", RESULTS))
    ]
    key = fingerprint([path for paths in read for path in paths], source.name, provider, _reading_code())
    return cache_folder() / "matches" / f"{key}.npz"


def load_source(source: Source, provider: str | None = None) -> Match:
    entry = cache_entry(source, provider)
    with contextlib.suppress(OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return Match.load(entry)
    from jaxphase.readers.parse import parse  # Arrow is slow to import

    match = parse(source, provider)
    with contextlib.suppress(OutputError):
        match.save(entry)
    return match


def load_match(match: Any, provider: str | None = None, events: Any = None) -> Match:
    """Read a match.

    Args:
        match: A folder or zip archive of the provider's files, the word `sample`, a kloppy tracking data set, or a
            long table as a DataFrame. A `Match` is returned as it is.
        provider: Whose files to read. By default they are recognised.
        events: A kloppy event data set, to use instead of any events among the files.
    """
    if isinstance(match, str | Path):
        match = one_source(match)
    if isinstance(match, Source):
        match = load_source(match, provider)
    if isinstance(match, Match) and events is None:
        return match

    import pandas as pd

    from jaxphase.readers.blame import blaming
    from jaxphase.readers.from_kloppy import from_kloppy, kloppy_events
    from jaxphase.readers.long_table import from_table
    from jaxphase.readers.match_settings import MatchSettings
    from jaxphase.readers.table_columns import columns_of
    from jaxphase.tracking.clean import clean, from_kick_offs
    from jaxphase.tracking.events import with_events

    with blaming(f"the {type(match).__name__} given"):
        if isinstance(match, pd.DataFrame):
            settings = MatchSettings.checked(match.attrs, "DataFrame.attrs")
            match = from_table(columns_of(match.reset_index(drop=True)), settings)
            match = from_kick_offs(match) if settings.kick_offs is None else match
        elif not isinstance(match, Match):
            match = clean(from_kloppy(match))
        return match if events is None else with_events(match, list(kloppy_events(events, match)))


def given_matches(matches: Any, failures: list[str]) -> Iterator[Any]:
    """One match or a list, with each folder replaced by the matches in it. Why some are not goes to `failures`."""
    for given in matches if isinstance(matches, list | tuple) else [matches]:
        if isinstance(given, str | Path):
            found = find_sources(given)
            failures += found.failures
            yield from found.sources
        else:
            yield given


class DistinctMatches:
    """Refuses a match that has been added, under any name."""

    def __init__(self) -> None:
        self.signatures: dict[str, str] = {}

    def add(self, id: str, signature: str, given: Any) -> None:
        twins = (own for own, earlier in self.signatures.items() if own == id or same_match(earlier, signature))
        if (twin := next(twins, None)) is not None:
            raise InputError(f"{getattr(given, 'place', id)}: match {twin} is there twice; the first is kept")
        self.signatures[id] = signature


def each_match(matches: Any, provider: str | None, failures: list[str]) -> Iterator[Match]:
    """`given_matches` loaded, once each. Those that cannot be read go to `failures`."""
    distinct = DistinctMatches()
    for given in list(given_matches(matches, failures)):
        try:
            match = load_match(given, provider)
            distinct.add(match.id, match.signature, given)
        except InputError as error:
            failures.append(str(error))
        else:
            yield match

"""`load_match`, with its cache of parsed matches."""

import contextlib
import importlib.metadata
import zipfile
from pathlib import Path
from typing import Any

from jaxphase.errors import InputError, OutputError
from jaxphase.outputs import cache_folder, fingerprint, staged_file
from jaxphase.readers.source import Source, find_sources
from jaxphase.tracking.match import Match


def one_source(path: str | Path) -> Source:
    sources = find_sources(path)
    if len(sources) > 1:
        raise InputError(f"{path}: holds {len(sources)} matches; give the folder of one")
    return sources[0]


def cache_entry(source: Source, provider: str | None) -> Path:
    """Where the parsed match is kept. The name changes with the files, and with the code that reads them."""
    files = [path for kind, paths in source.files.items() if not kind.endswith("/labels") for path in paths]
    code = list(Path(__file__).parent.glob("*.py"))
    key = fingerprint(files + code, source.name, provider, importlib.metadata.version("kloppy"))
    return cache_folder() / "matches" / f"{key}.npz"


def load_source(source: Source, provider: str | None = None) -> Match:
    entry = cache_entry(source, provider)
    with contextlib.suppress(OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        return Match.load(entry)
    from jaxphase.readers.parse import parse  # kloppy and pandas are slow to import

    match = parse(source, provider)
    with contextlib.suppress(OutputError), staged_file(entry) as scratch:
        match.save(scratch)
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

    from jaxphase.readers.event_readers import kloppy_events
    from jaxphase.readers.from_kloppy import from_kloppy
    from jaxphase.readers.long_table import TableSettings, from_table
    from jaxphase.readers.parse import blaming
    from jaxphase.tracking.clean import clean
    from jaxphase.tracking.events import with_events

    with blaming(f"the {type(match).__name__} given"):
        if isinstance(match, pd.DataFrame):
            match = clean(
                from_table(match.reset_index(drop=True), TableSettings.checked(match.attrs, "DataFrame.attrs"))
            )
        elif not isinstance(match, Match):
            match = clean(from_kloppy(match))
        return match if events is None else with_events(match, list(kloppy_events(events, match)))

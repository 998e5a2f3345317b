"""Running the right readers on a match's files, and naming the file when one fails."""

import contextlib
import gc
import warnings
from collections.abc import Iterator

from jaxphase.errors import InputError, JaxphaseError
from jaxphase.files import MAX_TRACKING_BYTES
from jaxphase.readers import providers
from jaxphase.readers.event_readers import EVENT_READERS
from jaxphase.readers.long_table import read_long_table
from jaxphase.readers.recognise import strangers
from jaxphase.readers.source import Source
from jaxphase.readers.tgan_demo import read_tgan_demo
from jaxphase.tracking.clean import clean
from jaxphase.tracking.events import with_events
from jaxphase.tracking.match import Match

READERS = providers.READERS | {"table": read_long_table, "tgan_demo": read_tgan_demo}


@contextlib.contextmanager
def blaming(place: object) -> Iterator[None]:
    """Parsers fail in every way on files that they do not expect. Users get one line about `place`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (JaxphaseError, MemoryError):
        raise
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing; are all the files whole, and of one match?") from error
    except Exception as error:
        cause = str(error) if type(error) is ValueError else f"truncated or malformed ({error})"
        raise InputError(f"{place}: {cause}") from error


def _provider(source: Source) -> str:
    for part in ("tracking", "metadata"):
        found = [name for name in READERS if f"{name}/{part}" in source.files]
        if len(found) > 1:
            raise InputError(f"{source.place}: has files of {' and '.join(found)}; choose one with --provider")
        if found:
            return found[0]
    raise InputError(f"{source.place}: no tracking file{strangers(source.files)}")


def parse(source: Source, provider: str | None = None) -> Match:
    provider = provider or _provider(source)
    if provider not in READERS:
        raise InputError(f"unknown provider '{provider}'; choose from {', '.join(READERS)}")
    tracking = source.many(f"{provider}/tracking")
    for path in tracking:
        if path.stat().st_size > MAX_TRACKING_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_TRACKING_BYTES >> 20} MB")
    # kloppy makes millions of objects and no garbage; looking for cycles among them would double the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        with blaming(tracking[0] if len(tracking) == 1 else f"{tracking[0]} or the files beside it"):
            match = clean(READERS[provider](source))
    finally:
        if collecting:
            gc.enable()
    for kind, read in EVENT_READERS.items():
        if kind in source.files and kind.split("/")[0] in ("user", provider):
            with blaming(source.one(kind)):
                return with_events(match, list(read(source, match)))
    return match

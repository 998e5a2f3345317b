"""Naming the file at fault."""

import contextlib
from collections.abc import Iterator

from jaxphase.errors import InputError, JaxphaseError


class OtherMatch(InputError):
    """A file is whole, but not of the match beside it."""


@contextlib.contextmanager
def blaming(place: object) -> Iterator[None]:
    """Parsers fail in every way on files that they do not expect. Users get one line about `place`."""
    try:
        yield
    except (JaxphaseError, MemoryError):
        raise
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing; are all the files whole, and of one match?") from error
    except Exception as error:
        cause = str(error) if type(error) is ValueError else f"truncated or malformed ({str(error)[:200]})"
        raise InputError(f"{place}: {cause}") from error

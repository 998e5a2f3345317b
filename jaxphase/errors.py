"""The errors that users are meant to read. The command line prints them as one line."""

import difflib
from collections.abc import Iterable


class JaxphaseError(Exception):
    """A problem that the user can put right."""


class InputError(JaxphaseError):
    """A file is missing, unreadable, past a limit or at odds with another."""


class ConfigError(JaxphaseError):
    """A setting is unknown, invalid or does not fit the data."""


class OutputError(JaxphaseError):
    """Writing would replace something, or is not possible."""


class TrainingError(JaxphaseError):
    """Training stopped early. The last good checkpoint is intact."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """The choice that is spelled most like `word`."""
    return difflib.get_close_matches(word, list(choices), n=1, cutoff=0)[0]

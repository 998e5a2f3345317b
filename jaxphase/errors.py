"""The errors that users are meant to read. The command line prints them as one line."""

import collections
import difflib
from collections.abc import Iterable

SHOWN_AS: dict[str, str] = {}
"""The URL of each local folder that stands in for one."""


def shown(text: object) -> str:
    """With folders named as the user named them."""
    named = str(text)
    for folder, url in SHOWN_AS.items():
        named = named.replace(folder, url)
    return named


class JaxphaseError(Exception):
    """A problem that the user can put right."""

    def __init__(self, message: str) -> None:
        super().__init__(shown(message))


class InputError(JaxphaseError):
    """A file is missing, unreadable, past a limit or at odds with another."""


class ConfigError(JaxphaseError):
    """A setting is unknown, invalid or does not fit the data."""


class OutputError(JaxphaseError):
    """Writing would replace something, or is not possible."""


class TrainingError(JaxphaseError):
    """Training stopped early. The last good checkpoint is intact."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """The choice that `word` most likely stands for: by its initials, as a part of it, or else by spelling."""

    def likeness(choice: str) -> tuple[bool, bool, float]:
        parts = choice.rpartition(".")[2].split("_")
        initials = len(parts) > 1 and word == "".join(part[:1] for part in parts)
        spelling = difflib.SequenceMatcher(None, word, choice.rpartition(".")[2]).ratio()
        return initials, word in parts or choice in word.split("_"), spelling

    return max(choices, key=likeness)


def counted(names: Iterable[str], most: int = 8) -> str:
    """The commonest names with their counts, for a message."""
    counts = collections.Counter(names).most_common()
    listed = ", ".join(f"{name} ({count:,})" for name, count in counts[:most])
    return listed + (f" and {len(counts) - most} more" if len(counts) > most else "")

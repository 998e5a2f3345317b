"""Splits by whole match."""

from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.systems.config import Split

VALIDATION_SHARE = 0.2


def validation_count(matches: int) -> int:
    """A fifth of the matches on the training side, and none if there is only one."""
    return max(1, int(matches * VALIDATION_SHARE)) if matches > 1 else 0


def resolve_split(split: Split, data: Dataset, features: str) -> Split:
    """The split with every part named."""
    for part, matches in split:
        data.require(matches or (), f"split.{part}")
    named = {data.original[id] for _, matches in split for id in matches or ()}
    test, validation = (
        given
        if given is not None
        else tuple(id for id in data.manifest["split"][part] if data.original[id] not in named) or None
        for part, given in (("test", split.test), ("validation", split.validation))
    )
    rest = data.distinct(features, (test or ()) + (validation or ()))
    if validation is None:
        validation = () if split.train is not None else tuple(rest[len(rest) - validation_count(len(rest)) :])
    train = split.train if split.train is not None else tuple(id for id in rest if id not in validation)
    resolved = Split(train=train, validation=validation, test=test or ())

    places: dict[str, tuple[str, str]] = {}
    every = train + validation + (test or ())
    if twice := [id for id in every if every.count(id) > 1]:
        raise ConfigError(f"split: match {twice[0]} is named twice; a match belongs to one part")
    for part, id in ((part, id) for part, matches in resolved for id in matches):
        other_part, other = places.setdefault(data.original[id], (part, id))
        if other_part != part:
            raise ConfigError(f"split: {other} in split.{other_part} and {id} in split.{part} are the same match")
    if empty := [id for id in train + validation if id not in data.usable(features)]:
        raise ConfigError(f"split: match {empty[0]} has nothing labelled")
    if not train:
        raise ConfigError(f"{data.folder}: no labelled match is left to train on")
    return resolved


def folds(matches: list[str], validate: bool = True) -> list[Split]:
    """Each match is tested once. The matches after it in the list validate, and the others train."""
    splits = []
    for index, test in enumerate(matches):
        rest = matches[index + 1 :] + matches[:index]
        held = validation_count(len(rest)) * validate
        splits.append(Split(train=tuple(sorted(rest[held:])), validation=tuple(rest[:held]), test=(test,)))
    return splits

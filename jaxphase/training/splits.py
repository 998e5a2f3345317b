"""Splits by whole match."""

from jaxphase.datasets.store import Dataset
from jaxphase.errors import ConfigError
from jaxphase.training.config import Split

VALIDATION_SHARE = 0.2


def validation_count(matches: int) -> int:
    """A fifth of the matches on the training side, and none if there is only one."""
    return max(1, int(matches * VALIDATION_SHARE)) if matches > 1 else 0


def resolve_split(split: Split, data: Dataset, features: str) -> Split:
    """The split with every part named."""
    data.require([id for part in (split.train, split.validation, split.test) for id in part or ()])
    named = {id for part in (split.train, split.validation, split.test) for id in part or ()}
    usable = data.usable(features)
    test, validation = (
        given if given is not None else tuple(id for id in data.manifest["split"][part] if id not in named) or None
        for part, given in (("test", split.test), ("validation", split.validation))
    )
    rest = [id for id in usable if id not in (test or ()) + (validation or ())]
    if validation is None:
        validation = () if split.train is not None else tuple(rest[len(rest) - validation_count(len(rest)) :])
    train = split.train if split.train is not None else tuple(id for id in rest if id not in validation)
    every = train + validation + (test or ())
    if twice := [id for id in every if every.count(id) > 1]:
        raise ConfigError(f"split: match {twice[0]} is named twice; a match belongs to one part")
    if empty := [id for id in train + validation if id not in usable]:
        raise ConfigError(f"split: match {empty[0]} has nothing labelled")
    if not train:
        raise ConfigError(f"{data.folder}: no labelled match is left to train on")
    return Split(train=train, validation=validation, test=test or ())

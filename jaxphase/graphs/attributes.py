"""An optional table of numbers about players, such as height or shots per match."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxphase.errors import InputError
from jaxphase.readers.sheets import Row, read_rows
from jaxphase.taxonomy import slug

Attributes = dict[str, dict[str, float]]
"""For each attribute, each player's standardised value. Players that are not listed count as average."""

_LABELS = {"player_id", "name", "player", "team", ""}
_SUMMARIES = {"", "total", "totals", "sum", "average", "mean"}
_NUMERIC = re.compile(r"[+\u2212-]?[.,]?\d[\d.,'\u2019\s]*([eE][+-]?\d+)?")
MAX_ATTRIBUTES = 64


class AttributeTable(NamedTuple):
    values: Attributes
    account: str


def read_attributes(path: Path) -> AttributeTable:
    """Every column with numbers in it is an attribute."""
    rows = list(read_rows(path, lambda names: "player_id" in names and len(names) > 1, "player_id and attributes"))
    players: dict[str, Row] = {}
    for row in rows:
        player = row.id("player_id")
        if slug(player) not in _SUMMARIES and players.setdefault(player, row) is not row:
            raise row.error(f"player {player!r} is already on line {players[player].line}")
    numeric = {name for row in players.values() for name, text in row.cells.items() if _NUMERIC.fullmatch(text)}
    raw = {
        name: {player: value for player, row in players.items() if (value := row.number(name)) is not None}
        for name in numeric - _LABELS
    }
    if not 0 < len(raw) <= MAX_ATTRIBUTES:
        raise InputError(f"{path}: has {len(raw)} columns of numbers; 1 to {MAX_ATTRIBUTES} are needed")
    scaled = {}
    for name, column in sorted(raw.items()):
        values = np.array(list(column.values()))
        scaled[name] = dict(zip(column, ((values - values.mean()) / (values.std() or 1)).round(4).tolist()))

    account = f"{path.name}: {', '.join(scaled)} of {len(players):,} players"
    if text := [name for name in rows[0].cells if name not in _LABELS and name not in raw]:
        account += f"; columns without numbers, not used: {', '.join(text)}"
    if len(rows) > len(players):
        account += f"; {len(rows) - len(players)} rows without a player, not used"
    return AttributeTable(scaled, account)

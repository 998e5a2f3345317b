"""An optional table of numbers about players, such as height or shots per match."""

from pathlib import Path

import numpy as np

from jaxphase.errors import InputError
from jaxphase.tracking.sheets import read_rows

Attributes = dict[str, dict[str, float]]
"""For each attribute, each player's standardised value. Players that are not listed count as average."""

_LABELS = {"player_id", "name", "player", "team", ""}
MAX_ATTRIBUTES = 64


def read_attributes(path: Path) -> Attributes:
    raw: Attributes = {}
    lines: dict[str, int] = {}
    for row in read_rows(path, lambda names: "player_id" in names and len(names) > 1, "player_id and attributes"):
        player = row.text("player_id")
        if lines.setdefault(player, row.line) != row.line:
            raise row.error(f"player '{player}' is already on line {lines[player]}")
        for name in row.cells:
            if name not in _LABELS and (value := row.number(name)) is not None:
                raw.setdefault(name, {})[player] = value
    if not 0 < len(raw) <= MAX_ATTRIBUTES:
        raise InputError(f"{path}: has {len(raw)} columns of numbers; 1 to {MAX_ATTRIBUTES} are needed")
    scaled = {}
    for name, players in sorted(raw.items()):
        values = np.array(list(players.values()))
        scaled[name] = dict(zip(players, ((values - values.mean()) / (values.std() or 1)).round(4).tolist()))
    return scaled

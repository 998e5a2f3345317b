"""What both sides of a model case are given: the same config, weights and batch."""

import dataclasses
import json
from pathlib import Path
from typing import Any, Self

import numpy as np


@dataclasses.dataclass
class Workload:
    """Plain data, so that a peer's process never imports JAX."""

    config: dict[str, Any]
    parent: list[int]
    rate: float
    weights: dict[str, np.ndarray]
    batch: dict[str, np.ndarray]
    """The fields of `Graphs` and the targets, `[rows, steps, ...]`. Each row is one sequence, without padding."""

    @property
    def frames(self) -> int:
        return self.batch["weight"].size

    @property
    def weight(self) -> float:
        return float(self.batch["weight"].sum())

    def save(self, path: Path) -> None:
        rest = json.dumps({"config": self.config, "parent": self.parent, "rate": self.rate})
        arrays = {
            f"{part}/{name}": array for part in ("weights", "batch") for name, array in getattr(self, part).items()
        }
        np.savez(path, rest=np.array(rest), **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            parts: dict[str, Any] = {
                part: {key.split("/")[1]: file[key] for key in file if key.startswith(part)}
                for part in ("weights", "batch")
            }
            return cls(**json.loads(file["rest"].item()), **parts)

"""Defaults that fill an accelerator. The settings' own defaults suit a CPU."""

from collections.abc import Mapping
from typing import Any

from jaxphase.backend.hardware import Hardware
from jaxphase.systems.config import Config, TrainSettings
from jaxphase.systems.config_files import Written, changed

LANES = 128
"""Matrix units work on multiples of this."""
FULL_STEPS = 8192
"""About so many steps in a batch keep one device busy."""
ACTIVATION_BYTES = 1 << 20
"""Generously, what one step of a batch takes of a device's memory."""
BATCH_PER_ROOT = 10
"""A batch has at most this times the square root of the training steps, which leaves enough updates in an epoch."""
MOST_RATE_GROWTH = 3.0


def filling(hardware: Mapping[str, Any], config: Config, written: Written, steps: int) -> Config:
    """The config for this hardware and so many training steps. What the user has given stays as it is.

    Rows become a multiple of `LANES`. A batch that no config names doubles until it fills the devices or is large
    for the data. The learning rate grows with its square root, and the moving average keeps its span in epochs.
    """
    train = config.get("train")
    if hardware["platform"] == "cpu" or not isinstance(train, TrainSettings) or "train.batch" in written.given:
        return config
    row = train.row if "train.row" in written.given else train.row + -train.row % LANES
    changes: dict[str, Any] = {"train.row": row}
    if train.batch is not None:  # the published system counts its batches in sequences
        full = hardware["devices"] * min(FULL_STEPS, hardware["device_bytes"] // ACTIVATION_BYTES)
        room = int(min(full, BATCH_PER_ROOT * steps**0.5)) // (train.batch * train.row)
        growth = 1 if "train.batch" in written.inherited else 1 << max(room.bit_length() - 1, 0)
        changes |= {
            "train.batch": max(round(train.batch * growth * train.row / row), 1),
            "train.learning_rate": float(f"{train.learning_rate * min(growth**0.5, MOST_RATE_GROWTH):.4g}"),
            "train.average": round(train.average**growth, 6),
        }
    return changed(config, {path: value for path, value in changes.items() if path not in written.given})


def most_together(hardware: Hardware, settings: TrainSettings) -> int:
    """The networks that can train at once, in the memory that there is."""
    steps = -(-settings.batch // hardware.devices) * settings.row
    return max(hardware.device_bytes // (steps * ACTIVATION_BYTES), 1)

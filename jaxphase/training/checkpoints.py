"""Orbax checkpoints of one network's training."""

from pathlib import Path
from typing import Any

import orbax.checkpoint as ocp

from jaxphase.errors import InputError, OutputError


class Checkpoints:
    """The latest checkpoint in a folder. A save is whole or absent, and the one before stays until it is whole.

    Arrays are host copies, so a checkpoint opens on any number of devices.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        self.manager = ocp.CheckpointManager(self.folder, options=options)

    def save(self, arrays: Any, progress: dict[str, Any]) -> None:
        number = (self.manager.latest_step() or 0) + 1
        try:
            items = ocp.args.Composite(arrays=ocp.args.StandardSave(arrays), progress=ocp.args.JsonSave(progress))
            self.manager.save(number, args=items, force=True)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error)[:200]
            raise OutputError(f"{self.folder}: cannot be written ({cause}); the last checkpoint is intact") from error

    def restore(self, like: Any) -> tuple[Any, dict[str, Any]] | None:
        if self.manager.latest_step() is None:
            return None
        try:
            items = ocp.args.Composite(arrays=ocp.args.StandardRestore(like), progress=ocp.args.JsonRestore())
            restored = self.manager.restore(self.manager.latest_step(), args=items)
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{self.folder}: damaged ({str(error)[:200]}); delete it to start again") from error
        return restored.arrays, restored.progress

"""Orbax checkpoints of one network's training, and the thread that writes them."""

import concurrent.futures
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import jax
import orbax.checkpoint as ocp

from jaxphase.backend.hosts import from_main, is_main
from jaxphase.errors import InputError, OutputError
from jaxphase.outputs import writing


class Checkpoints:
    """The latest checkpoint in a folder. A save is whole or absent, and the one before stays until it is whole.

    Arrays are host copies, so a checkpoint opens on any number of devices, and one host alone saves it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    @functools.cached_property
    def manager(self) -> Any:
        alone = ocp.options.MultiprocessingOptions(active_processes={jax.process_index()})
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
            create=False,
            multiprocessing_options=alone,
        )
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            return ocp.CheckpointManager(self.folder, options=options)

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


class Writer:
    """Does the main host's jobs in a thread, a round at a time, while training goes on. `with` waits for them."""

    def __init__(self) -> None:
        self.thread = concurrent.futures.ThreadPoolExecutor(1)
        self.round: concurrent.futures.Future = self.thread.submit(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        self.thread.shutdown()
        if failure is None:
            from_main(self.wait)

    @property
    def is_idle(self) -> bool:
        return self.round.done() and not self.round.exception()

    def wait(self) -> None:
        """If the round has failed, its error is raised here."""
        self.round.result()

    def start(self, jobs: list[Callable[[], None]]) -> None:
        self.wait()
        if is_main():
            self.round = self.thread.submit(lambda: [job() for job in jobs])

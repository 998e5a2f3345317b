"""Setting JAX up for speed. The command line does this; importing the library does not."""

import ctypes
import os
import platform
import sys

from jaxphase.outputs import cache_folder
from jaxphase.threads import cores

MAX_CPU_DEVICES = 8
# Compiles small loops, such as the decoder's, as one kernel. XLA takes this only for the whole process.
_WHOLE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=16384"


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the system at once, so XLA would fault in its scratch memory at every step."""
    trim_threshold, top_pad, mmap_threshold = -1, -2, -3
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)


def tune_jax() -> None:
    """Make each CPU core a device, reuse freed memory, and keep compiled programs.

    Once JAX has computed, the devices are fixed and only the rest is done. Settings already made through JAX's
    environment variables are respected.
    """
    _keep_freed_memory()
    wanted: dict[str, object] = {"jax_persistent_cache_min_compile_time_secs": 0.0}
    if os.access(cache_folder(), os.W_OK):
        wanted["jax_compilation_cache_dir"] = str(cache_folder() / "compiled")
    if "xla_force_host_platform_device_count" not in os.environ.get("XLA_FLAGS", ""):
        wanted["jax_num_cpu_devices"] = min(cores(), MAX_CPU_DEVICES)
    if "xla_backend_extra_options" not in os.environ.get("XLA_FLAGS", ""):
        os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {_WHOLE_LOOPS}".strip()
    for name, value in wanted.items():
        if name.upper() not in os.environ and ("jax" not in sys.modules or _set_in_running_jax(name, value)):
            os.environ[name.upper()] = str(value)


def _set_in_running_jax(name: str, value: object) -> bool:
    from jax.experimental.compilation_cache import compilation_cache

    try:
        sys.modules["jax"].config.update(name, value)
    except (RuntimeError, AttributeError):  # too late for this setting, or it is gone
        return False
    compilation_cache.reset_cache()  # it decides at the first compilation whether there is a cache
    return True


def join_hosts(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Join the other hosts of a run. Without arguments, JAX finds them on a TPU pod, Slurm or Open MPI."""
    import jax
    from jax.experimental import multihost_utils

    jax.config.update("jax_enable_preemption_service", False)  # it would take SIGTERM from the training loop
    if coordinator is None:
        jax.distributed.initialize()
    else:
        loopback = coordinator.startswith(("127.", "localhost:", "[::1]"))
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            cluster_detection_method="deactivate",
            coordinator_bind_address=coordinator if loopback else None,
        )
    multihost_utils.sync_global_devices("joined")  # the first exchange would not wait long for a busy host

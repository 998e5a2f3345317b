"""What the devices are, and how much memory they and their hosts have."""

import contextlib
from pathlib import Path
from typing import NamedTuple

import jax
import psutil

from jaxphase.backend.compiling import platform_of
from jaxphase.backend.hosts import largest


class Hardware(NamedTuple):
    """The sizes are the smallest of any host's. They are totals and not what is free, so they stay the same."""

    platform: str
    device: str
    devices: int
    hosts: int
    device_bytes: int
    host_bytes: int


def _host_bytes() -> int:
    """Containers and Slurm set a lower limit, on this process's control group or on one above it."""
    limits = [psutil.virtual_memory().total]
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            for folder in (Path(group), *Path(group).parents) if controller in ("", "memory") else ():
                name = "memory.limit_in_bytes" if controller else "memory.max"
                with contextlib.suppress(OSError, ValueError):
                    limits.append(int(Path(f"/sys/fs/cgroup/{controller}{folder}/{name}").read_text()))
    return min(limits)


def find_hardware() -> Hardware:
    device, host = jax.local_devices()[0], _host_bytes()
    own = (device.memory_stats() or {}).get("bytes_limit", host)
    sizes = (-int(size) << 20 for size in largest(-(own >> 20), -(host >> 20)))
    return Hardware(platform_of(), device.device_kind, jax.device_count(), jax.process_count(), *sizes)

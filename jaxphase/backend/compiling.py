"""Compiling for the hardware of a mesh, with the options that the models are tuned for."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

_platform = contextvars.ContextVar[str | None]("platform", default=None)
# XLA would join products that share an input, and then copy the result in order to split it.
_GPU_OPTIONS = {"xla_gpu_dot_merger_threshold_mb": 0}


def _real_platform(mesh: Any) -> str:
    return jax.default_backend() if mesh is None else mesh.devices.flat[0].platform


def platform_of(mesh: Any = None) -> str:
    """That which is being targeted, or else that of the mesh's devices or of JAX's default device."""
    return _platform.get() or _real_platform(mesh)


def on_cpu() -> bool:
    """Whether the program being traced is for a CPU. Outside `compiled`, whether JAX's default device is one."""
    return platform_of() == "cpu"


@contextlib.contextmanager
def targeting(platform: str) -> Iterator[None]:
    """Make programs and choose defaults as for `cpu`, `gpu` or `tpu`, whatever the devices are."""
    token = _platform.set(platform)
    try:
        yield
    finally:
        _platform.reset(token)


def _cpu_options() -> dict[str, Any]:
    # Where each core is a device, threads within an operation only get in each other's way.
    shared = jax.local_device_count() == 1
    # On jax 0.12.1, INDIVIDUAL_DOT leaves some bfloat16 products to an emitter that cannot do them.
    products = "INDIVIDUAL_DOT" if jax.__version_info__ < (0, 11) else "DOT"
    return {
        # XLA otherwise drops barriers before it fuses, and folds reshapes into the sums, which then do not vectorise.
        "xla_disable_hlo_passes": "cse_barrier_expander" + ("" if shared else ",cpu-parallel-task-assigner"),
        "xla_cpu_multi_thread_eigen": shared,
        # YNNPACK gets only matrix products. It would take the sums too, and store their summands.
        "xla_cpu_experimental_ynn_fusion_type": f"LIBRARY_FUSION_TYPE_{products}",
        "xla_cpu_prefer_vector_width": 512,
    }


@functools.cache
def _accepted(*options: tuple[str, Any]) -> dict[str, Any]:
    """The options that this version of XLA takes. They are its internals, and an unknown one is a hard error."""

    def compiles(chosen: dict[str, Any]) -> bool:
        try:
            jax.jit(lambda x: x).lower(np.float32(0)).compile(chosen)
        except (jax.errors.JaxRuntimeError, ValueError, TypeError):
            return False
        return True

    return (
        dict(options) if compiles(dict(options)) else {key: value for key, value in options if compiles({key: value})}
    )


def compiled(function: Callable, mesh: Any = None, **options: Any) -> Callable:
    """`jax.jit` for the hardware of `mesh`."""
    platform = platform_of(mesh)

    @functools.wraps(function)
    def traced(*arguments: Any) -> Any:
        with targeting(platform):
            return function(*arguments)

    tuning = {"cpu": _cpu_options(), "gpu": _GPU_OPTIONS, "cuda": _GPU_OPTIONS}.get(_real_platform(mesh))
    return jax.jit(traced, compiler_options=_accepted(*tuning.items()) if tuning else None, **options)


def barrier(values: Any) -> Any:
    """The same values. XLA's CPU back end does not fuse across them, which keeps the loops on both sides vectorised."""
    return jax.lax.optimization_barrier(values) if on_cpu() else values


def bucket(size: int, smallest: int = 1024) -> int:
    """The next of four sizes to the octave, so that inputs of many sizes share few compiled programs."""
    unit = max((1 << size.bit_length()) // 8, smallest)
    return max(-(-size // unit), 1) * unit

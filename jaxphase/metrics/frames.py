"""Frame-by-frame agreement."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int


@functools.partial(jax.jit, static_argnames="num_classes")
def frame_f1(
    truth: Int[Array, " frames"], predicted: Int[Array, " frames"], num_classes: int
) -> tuple[Float[Array, " classes"], Int[Array, "classes classes+1"]]:
    """Each class's F1, and the counts `[true, predicted]`.

    Frames with a negative truth are left out. A negative prediction is wrong, and counted in the last column.
    """
    cell = truth.astype(int) * (num_classes + 1) + jnp.where(predicted < 0, num_classes, predicted)
    counts = jnp.zeros(num_classes * (num_classes + 1), int).at[cell].add(truth >= 0).reshape(num_classes, -1)
    return 2 * jnp.diag(counts) / jnp.maximum(counts.sum(axis=1) + counts.sum(axis=0)[:-1], 1), counts

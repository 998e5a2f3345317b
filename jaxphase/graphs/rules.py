"""The paper's rule baseline, which also labels matches that have no other labels."""

import numpy as np
from jaxtyping import Float, Int

from jaxphase.graphs.paper_features import SECONDS_SCALE
from jaxphase.graphs.tensors import Features
from jaxphase.taxonomy import load_taxonomy

FORWARD_DEGREES = 75.0
COUNTER_AFTER_SECONDS = 6.0
COUNTER_WITHIN_SECONDS = 1.0


def rule_phases(context: Float[np.ndarray, "steps columns"], features: Features) -> Int[np.ndarray, " steps"]:
    """Phases of the `paper` taxonomy, from the context of the `paper` features."""
    column = dict(zip(features.context, context.astype(np.float32).T))
    after_turnover = (
        (column["previous_opponent"] > 0)
        & (column["previous_length"] * SECONDS_SCALE >= COUNTER_AFTER_SECONDS - 0.01)
        & (column["previous_gap"] * SECONDS_SCALE <= COUNTER_WITHIN_SECONDS + 0.01)
    )
    rules = {
        "Maintenance": column["ball_third"] == 0,
        "Finishing": column["ball_in_box"] > 0,
        "Sustained Threat": column["ball_third"] == 2,
        "Build Up": np.abs(column["ball_heading_angle"]) * 180 > FORWARD_DEGREES,
        "Counter Attack": after_turnover,
    }
    names = load_taxonomy("paper").names
    return np.select(list(rules.values()), [names.index(name) for name in rules], names.index("Progression"))

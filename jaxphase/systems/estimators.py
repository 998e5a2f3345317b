"""Estimators fitted by scikit-learn. What they learn is kept as plain arrays, so that nothing is pickled."""

import numpy as np
from jaxtyping import Float, Int

from jaxphase.graphs.tensors import Graphs
from jaxphase.tracking.match import SIDE

Weights = dict[str, np.ndarray]
TREES = 100
MAX_DEPTH = 24


def summary(graphs: Graphs) -> Float[np.ndarray, "steps columns"]:
    """A step's context, with the mean and spread of each node feature in each team."""
    nodes = graphs.nodes.astype(np.float32).reshape(len(graphs.nodes), 2, SIDE, -1)
    count = np.maximum(graphs.mask.reshape(-1, 2, SIDE, 1).sum(axis=2), 1)
    mean, square = nodes.sum(axis=2) / count, (nodes * nodes).sum(axis=2) / count
    spread = np.sqrt(np.maximum(square - mean * mean, 0))
    return np.hstack([graphs.context, mean.reshape(len(nodes), -1), spread.reshape(len(nodes), -1)], dtype=np.float32)


def fit_forest(x: Float[np.ndarray, "steps columns"], y: Int[np.ndarray, " steps"], classes: int, seed: int) -> Weights:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        TREES,
        max_depth=MAX_DEPTH,
        min_samples_leaf=5,
        max_samples=0.25,
        class_weight="balanced",
        n_jobs=-1,
        random_state=seed,
    ).fit(x, y)
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees])
    children = np.concatenate(
        [np.stack([t.children_left, t.children_right], 1) + root for t, root in zip(trees, roots)]
    )
    column = np.concatenate([tree.feature for tree in trees])
    shares = np.zeros((roots[-1], classes), dtype=np.float32)
    shares[:, forest.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
    return {
        "roots": roots[:-1],
        "children": np.where(column[:, None] < 0, np.arange(roots[-1])[:, None], children).astype(np.int32),
        "column": np.maximum(column, 0).astype(np.int16),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "shares": shares,
    }


def forest_probabilities(weights: Weights, x: Float[np.ndarray, "steps columns"]) -> Float[np.ndarray, "steps classes"]:
    """Leaves are their own children, so every path can be walked to the full depth."""
    total, steps = np.zeros((len(x), weights["shares"].shape[1]), dtype=np.float32), np.arange(len(x))
    for root in weights["roots"]:
        node = np.full(len(x), root)
        for _ in range(MAX_DEPTH):
            goes_right = x[steps, weights["column"][node]] > weights["threshold"][node]
            node = weights["children"][node, goes_right.astype(int)]
        total += weights["shares"][node]
    return total / len(weights["roots"])


def fit_logistic(x: Float[np.ndarray, "steps columns"], y: Float[np.ndarray, " steps"], penalty: float) -> Weights:
    """Logistic regression on standardised columns, with the scaling folded into the coefficients."""
    from sklearn.linear_model import LogisticRegression

    mean, scale = x.mean(axis=0), np.maximum(x.std(axis=0), 1e-3)
    fitted = LogisticRegression(max_iter=2000).fit((x - mean) / scale, y > 0.5, np.full(len(y), 1 / penalty))
    coefficients = fitted.coef_[0] / scale
    return {"coefficients": coefficients, "intercept": fitted.intercept_ - coefficients @ mean}

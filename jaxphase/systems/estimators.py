"""Estimators fitted by scikit-learn. What they learn is kept as plain arrays, so that nothing is pickled."""

from collections.abc import Sequence
from typing import Any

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
    shares = np.zeros((sum(tree.node_count for tree in trees), classes), dtype=np.float32)
    shares[:, forest.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
    return _stored([(t.children_left, t.children_right, t.feature, t.threshold) for t in trees], shares)


def fit_boosting(
    x: Float[np.ndarray, "steps columns"], y: Int[np.ndarray, " steps"], seed: int, **options: Any
) -> Weights:
    """Trees whose `tree_sums` are logits: one for two classes, or else one for each. The first has the intercepts."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(max_features=0.3, early_stopping=False, random_state=seed, **options).fit(
        x, y
    )
    trees = [predictor.nodes for predictors in model._predictors for predictor in predictors]
    splits = [(t["left"], t["right"], np.where(t["is_leaf"], -1, t["feature_idx"]), t["num_threshold"]) for t in trees]
    own_logit = np.eye(model.n_trees_per_iteration_, dtype=np.float32)
    shares = [tree["value"][:, None] * own_logit[number % len(own_logit)] for number, tree in enumerate(trees)]
    weights = _stored(splits, np.concatenate(shares, dtype=np.float32))
    weights["shares"][: len(trees[0])] += model.decision_function(x[:1]) - tree_sums(weights, x[:1])
    return weights


def _stored(trees: Sequence[tuple[np.ndarray, ...]], shares: Float[np.ndarray, "nodes classes"]) -> Weights:
    """Each tree is its nodes' left and right children, columns and thresholds. A leaf's column is negative."""
    roots = np.cumsum([0] + [len(tree[0]) for tree in trees])
    children = np.concatenate([np.stack(tree[:2], 1) + root for tree, root in zip(trees, roots)])
    column = np.concatenate([tree[2] for tree in trees])
    return {
        "roots": roots[:-1],
        "children": np.where(column[:, None] < 0, np.arange(roots[-1])[:, None], children).astype(np.int32),
        "column": np.maximum(column, 0).astype(np.int16),
        "threshold": np.concatenate([tree[3] for tree in trees]),
        "shares": shares,
    }


def tree_sums(weights: Weights, x: Float[np.ndarray, "steps columns"]) -> Float[np.ndarray, "steps classes"]:
    """Leaves are their own children, so every path can be walked until none moves."""
    total, steps = np.zeros((len(x), weights["shares"].shape[1]), dtype=np.float32), np.arange(len(x))
    for root in weights["roots"]:
        node = np.full(len(x), root)
        for _ in range(MAX_DEPTH):
            goes_right = x[steps, weights["column"][node]] > weights["threshold"][node]
            node, before = weights["children"][node, goes_right.astype(int)], node
            if (node == before).all():
                break
        total += weights["shares"][node]
    return total


def forest_probabilities(weights: Weights, x: Float[np.ndarray, "steps columns"]) -> Float[np.ndarray, "steps classes"]:
    return tree_sums(weights, x) / len(weights["roots"])


def fit_logistic(x: Float[np.ndarray, "steps columns"], y: Float[np.ndarray, " steps"], penalty: float) -> Weights:
    """Logistic regression on standardised columns, with the scaling folded into the coefficients."""
    from sklearn.linear_model import LogisticRegression

    mean, scale = x.mean(axis=0), np.maximum(x.std(axis=0), 1e-3)
    fitted = LogisticRegression(max_iter=2000).fit((x - mean) / scale, y > 0.5, np.full(len(y), 1 / penalty))
    coefficients = fitted.coef_[0] / scale
    return {"coefficients": coefficients, "intercept": fitted.intercept_ - coefficients @ mean}

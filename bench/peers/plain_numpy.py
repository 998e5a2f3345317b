"""IoT-D by run lengths, and the Viterbi decoder, in NumPy."""

import numpy as np


def iotd_f1(truth: np.ndarray, predicted: np.ndarray, classes: int, sequence: np.ndarray) -> np.ndarray:
    changes = (truth[1:] != truth[:-1]) | (predicted[1:] != predicted[:-1]) | (sequence[1:] != sequence[:-1])
    starts = np.append(0, np.flatnonzero(changes) + 1)
    length, true, guess, group = np.diff(starts, append=len(truth)), truth[starts], predicted[starts], sequence[starts]

    def means(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        opens = np.append(True, (own[1:] != own[:-1]) | (group[1:] != group[:-1]))
        segment, kind = np.cumsum(opens) - 1, np.eye(classes)[own[opens]]
        best = np.zeros(len(kind) * classes)
        np.maximum.at(best, segment * classes + other, length / np.bincount(segment, length)[segment])
        return kind.T @ best.reshape(-1, classes) / np.maximum(kind.sum(axis=0), 1)[:, None]

    recall, precision = means(true, guess), means(guess, true).T
    return 2 * recall * precision / np.maximum(recall + precision, 1e-30)


def viterbi(scores: np.ndarray, switch: np.ndarray, allowed: np.ndarray, minimum: np.ndarray) -> np.ndarray:
    """One sequence."""
    steps, classes = scores.shape
    blocked, every, debt = np.where(allowed, 0, -np.inf), np.arange(classes), minimum - 1
    running, reach = np.vstack([np.zeros(classes), scores.cumsum(axis=0)]), np.minimum(debt, steps - 1)
    matured = np.full((steps + minimum.max(), classes), -np.inf)
    matured[reach, every] = 0
    free, sources, stays = matured[0], np.zeros((steps, classes), dtype=int), np.zeros((steps, classes), dtype=bool)
    for step in range(1, steps):
        arrivals = (free + running[step])[:, None] + blocked
        source = sources[step] = arrivals.argmax(axis=0)
        matured[step + reach, every] = arrivals[source, every] + switch[step] - running[step]
        stays[step] = free >= matured[step]
        free = np.maximum(free, matured[step])
    labels, label, left = np.zeros(steps, dtype=int), int((free + running[-1]).argmax()), 0
    for step in range(steps - 1, -1, -1):
        labels[step] = label
        if left or not stays[step, label]:
            label, left = (sources[step, label], 0) if left == debt[label] else (label, left + 1)
    return labels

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


def viterbi(
    scores: np.ndarray, switch: np.ndarray, lengths: np.ndarray, allowed: np.ndarray, minimum: np.ndarray
) -> np.ndarray:
    """All sequences at once, longest first, so that those still running at a step are the first few.

    Arrays are `[classes, sequences]`, which keeps NumPy's inner loops long.
    """
    order = np.argsort(-lengths, kind="stable")
    starts, lengths = (np.cumsum(lengths) - lengths)[order], lengths[order]
    classes, count, debt = scores.shape[1], len(lengths), minimum - 1
    running_at = np.searchsorted(-lengths, -np.arange(lengths[0]))
    blocked, every = np.where(allowed, 0, -np.inf).astype(np.float32), np.arange(classes)

    # A segment that starts at a step may end `debt` steps later. Totals are kept less each class's running sum.
    matured = np.full((minimum.max(), classes, count), -np.inf, np.float32)
    matured[np.minimum(debt[:, None], lengths - 1), every[:, None], np.arange(count)] = 0
    free, running = matured[0].copy(), scores[starts].T.copy()
    befores, stays = [free], [free > 0]
    for step, n in enumerate(running_at[1:].tolist(), 1):
        at, before = starts[:n] + step, free[:, :n] + running[:, :n]
        arrival = (before[:, None] + blocked[:, :, None]).max(axis=0) + switch[at]
        matured[(step + debt) % len(matured), every, :n] = arrival - running[:, :n]
        ready = matured[step % len(matured), :, :n]
        befores.append(before)
        stays.append(free[:, :n] >= ready)
        np.maximum(free[:, :n], ready, out=free[:, :n])
        running[:, :n] += scores[at].T

    labels, label, owed = np.zeros(len(scores), int), (free + running).argmax(axis=0), np.zeros(count, int)
    for step in range(lengths[0] - 1, -1, -1):
        n = running_at[step]
        own, left = label[:n], owed[:n]
        labels[starts[:n] + step] = own
        stayed = (left == 0) & stays[step][own, np.arange(n)]
        entered = np.flatnonzero(~stayed & (left == debt[own]))
        left += ~stayed
        own[entered], left[entered] = (befores[step][:, entered] + blocked[:, own[entered]]).argmax(axis=0), 0
    return labels

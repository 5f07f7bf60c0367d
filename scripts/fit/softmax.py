"""Fitting a linear model whose softmax should put its mass on the right rows of each example."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_PENALTY = 4e-3  # on the square of each weight, in units of its signal's spread
_LEAST_SPREAD = 0.15
_STEPS = 40


@dataclass(frozen=True)
class Example:
    signals: np.ndarray  # a row for each choice
    offset: np.ndarray  # the points that each row has already
    targets: list[tuple[np.ndarray, float]]  # sets of rows of which any is right, each with its weight in the loss


def yes_or_no(signals: Sequence[float], is_yes: bool, weight: float) -> Example:
    """Logistic regression is a softmax over two rows."""
    return Example(np.array([signals, np.zeros(len(signals))]), np.zeros(2), [(np.array([int(not is_yes)]), weight)])


def fit(examples: Sequence[Example], penalty: float = _PENALTY) -> np.ndarray:
    """By Newton's method, with the covariance of the signals standing in for the second derivative."""
    signals = np.concatenate([example.signals for example in examples]).astype(np.float64)
    offset = np.concatenate([example.offset for example in examples])
    starts, owner = _layout([len(example.offset) for example in examples])
    targets = [
        (rows + start, weight) for one, start in zip(examples, starts, strict=True) for rows, weight in one.targets
    ]
    right, worth = np.concatenate([rows for rows, _ in targets]), np.array([weight for _, weight in targets])
    target_starts, target = _layout([len(rows) for rows, _ in targets])
    totals = np.array([sum(weight for _, weight in example.targets) for example in examples])
    ridge = 2 * penalty * np.maximum(signals.std(axis=0), _LEAST_SPREAD) ** 2
    weights = np.zeros(signals.shape[1])
    for _ in range(_STEPS):
        points = signals @ weights + offset
        odds = np.exp(points - np.maximum.reduceat(points, starts)[owner]) + 1e-30
        chances = odds / np.add.reduceat(odds, starts)[owner]
        wanted = chances[right] * (worth / np.add.reduceat(chances[right], target_starts))[target]
        weighted = signals * chances[:, None]
        means = np.add.reduceat(weighted, starts)
        slope = totals @ means - wanted @ signals[right] + ridge * weights
        curve = (weighted * totals[owner, None]).T @ signals - (means * totals[:, None]).T @ means + np.diag(ridge)
        step = np.linalg.solve(curve, slope)
        weights -= step / max(1, np.sqrt(step @ slope))  # A full step far from the minimum overshoots it.
        if step @ slope < 1e-7:
            break
    return weights


def _layout(sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Where each part starts, and the part of each row."""
    return np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)

"""Turning scores that resampling has distorted back into probabilities."""

import numpy as np

from balance_cli.sampling.arrays import Codes, Counts, Floats, Mask

NEWTON_STEPS = 50
SMALLEST = 1e-6


def prior_corrected(probabilities: Floats, before: Counts, after: Counts) -> Floats:
    """Undo random undersampling, which changes each class's odds by the share that it kept."""
    weighted = probabilities * (before / np.maximum(after, 1))
    return weighted / weighted.sum(1, keepdims=True)


def calibrated(probabilities: Floats, held_out: Floats, labels: Codes) -> Floats:
    """Platt scaling of each class, fitted to out-of-fold probabilities and their true labels."""
    result = np.empty_like(probabilities)
    for label in range(probabilities.shape[1]):
        slope, offset = _platt(_log_odds(held_out[:, label]), labels == label)
        result[:, label] = _sigmoid(slope * _log_odds(probabilities[:, label]) + offset)
    return result / result.sum(1, keepdims=True)


def _log_odds(probabilities: Floats) -> Floats:
    inside = probabilities.clip(SMALLEST, 1 - SMALLEST)
    return np.log(inside / (1 - inside))


def _sigmoid(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


def _platt(log_odds: Floats, is_positive: Mask) -> Floats:
    # Platt's softened targets keep the fit finite when the classes separate perfectly.
    positives, negatives = is_positive.sum(), (~is_positive).sum()
    target = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    design = np.stack([log_odds, np.ones_like(log_odds)], 1)

    def loss(line: Floats) -> float:
        return float((np.logaddexp(0, design @ line) - target * (design @ line)).sum())

    line = np.array([0, np.log((positives + 1) / (negatives + 1))])
    for _ in range(NEWTON_STEPS):
        fitted = _sigmoid(design @ line)
        curvature = design.T * (fitted * (1 - fitted)) @ design + 1e-9 * np.eye(2)
        step = np.linalg.solve(curvature, design.T @ (fitted - target))
        while loss(line - step) > loss(line) and np.abs(step).max() > 1e-8:
            step /= 2
        line = line - step
        if np.abs(step).max() < 1e-6:
            break
    return line

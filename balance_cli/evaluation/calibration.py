"""Turning scores that resampling has distorted back into probabilities."""

import numpy as np

from balance_cli.sampling.arrays import Codes, Counts, Floats, Mask

SMALLEST = 1e-6


def prior_corrected(probabilities: Floats, before: Counts, after: Counts) -> Floats:
    """Undo random undersampling, which changes each class's odds by the share that it kept."""
    weighted = probabilities * (before / np.maximum(after, 1))
    return weighted / weighted.sum(1, keepdims=True)


def calibrated(probabilities: Floats, held_out: Floats, labels: Codes) -> Floats:
    """Platt scaling of each class, fitted to out-of-fold probabilities and their true labels."""
    classes = zip(_log_odds(probabilities).T, _log_odds(held_out).T, strict=True)
    result = np.stack([_platt(new, seen, labels == c) for c, (new, seen) in enumerate(classes)], 1)
    return result / result.sum(1, keepdims=True)


def _log_odds(probabilities: Floats) -> Floats:
    inside = probabilities.clip(SMALLEST, 1 - SMALLEST)
    return np.log(inside / (1 - inside))


def _platt(new: Floats, seen: Floats, is_positive: Mask) -> Floats:
    from sklearn.linear_model import LogisticRegression

    # Platt's softened targets keep the fit finite when the classes separate perfectly. Each row
    # stands on both sides, weighted by its target.
    positives, negatives = is_positive.sum(), (~is_positive).sum()
    target = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    sides, weights = np.repeat([1, 0], len(seen)), np.concatenate([target, 1 - target])
    line = LogisticRegression(C=1e6, tol=1e-8).fit(np.tile(seen, 2)[:, None], sides, weights)
    return line.predict_proba(new[:, None])[:, 1]

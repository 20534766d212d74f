"""`Resampler` against imbalanced-learn in one process, where no import time counts."""

import time
from statistics import median

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import EditedNearestNeighbours, RandomUnderSampler, TomekLinks

from balance_cli import Resampler
from tests.benchmarks.data import frames

PEERS = {
    "undersample": RandomUnderSampler(random_state=0),
    "oversample": RandomOverSampler(random_state=0),
    "smote": SMOTE(random_state=0),
    "tomek": TomekLinks(n_jobs=-1),
    "enn": EditedNearestNeighbours(n_jobs=-1),
}
JOBS = {"1m": ["undersample", "oversample", "smote"], "100k": ["tomek", "enn"], "1k": list(PEERS)}
PATIENCE_SECONDS = 5


def timed(samplers, x, y):
    """The median seconds of each, taken in turn, once they have been seen to agree."""
    runs, sizes = [[] for _ in samplers], set()
    for _ in range(7):
        for sampler, own in zip(samplers, runs, strict=True):
            if sum(own) < PATIENCE_SECONDS:
                started = time.perf_counter()
                sizes.add(len(sampler.fit_resample(x, y)[1]))
                own.append(time.perf_counter() - started)
    assert max(sizes) < 1.02 * min(sizes), sizes  # the cleaners' distances are scaled differently
    return map(median, runs)


def main():
    print("\n### in memory\n\n| job | data | balance | imbalanced-learn | lead |")
    print("|---|---|--:|--:|--:|")
    for shape, strategies in JOBS.items():
        (frame,) = frames(shape)
        x, y = np.ascontiguousarray(frame.drop("y").to_numpy()), frame["y"].to_numpy()
        kinds = {"array": (x, y), "pandas": (pd.DataFrame(x).add_prefix("x"), pd.Series(y))}
        for strategy in strategies:
            for kind in kinds if shape == "1m" else ["array"]:
                ours, theirs = timed([Resampler(strategy), PEERS[strategy]], *kinds[kind])
                cells = f"{ours * 1e3:,.0f} ms | {theirs * 1e3:,.0f} ms | {theirs / ours:.1f}x"
                print(f"| {strategy} | {shape} {kind} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

"""How well `--compare` chooses: `python -m tests.benchmarks.quality FOLDER`.

FOLDER holds binary CSV files whose rare class is 1 in a column named `target`. Prints mean test F1
for the winner, for `none` at its tuned threshold, and for imbalanced-learn's SMOTE at 0.5.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score

from tests.support import balance, report

SEEDS = (0, 1, 2)


def smote_at_half(train, test, seed):
    train, test = pd.read_csv(train), pd.read_csv(test)
    x, y = SMOTE(random_state=seed).fit_resample(train.drop(columns="target"), train.target)
    model = HistGradientBoostingClassifier(early_stopping=False, random_state=seed).fit(x, y)
    return f1_score(test.target, model.predict(test.drop(columns="target")))


def one_split(path, seed, folder):
    train, test = folder / "train.csv", folder / "test.csv"
    balance(f"split {path} -t target --test-size 0.3 --train {train} --test {test} --seed {seed}")
    said = report(f"evaluate {train} --test {test} --compare --seed {seed}")
    winner, none = (said["results"][name] for name in (said["best"], "none"))
    scores = winner["f1"], none["f1"], smote_at_half(train, test, seed), none["untuned"]["f1"]
    return said["best"], scores


def show(name, scores, winners=""):
    figures = " | ".join(f"{score:.3f}" for score in scores)
    print(f"| {name} | {figures} | {scores[0] - scores[2]:+.3f} | {winners} |", flush=True)


def main(data):
    print("| data | winner | none, tuned | SMOTE at 0.5 | none at 0.5 | winner - SMOTE | chosen |")
    print("|---|--:|--:|--:|--:|--:|---|")
    means = []
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(Path(data).resolve().glob("*.csv")):
            winners, scores = zip(*(one_split(path, s, Path(folder)) for s in SEEDS), strict=True)
            means.append(np.mean(scores, axis=0))
            show(path.stem, means[-1], ", ".join(name for name in winners if name != "none"))
    show("**mean**", np.mean(means, axis=0))


if __name__ == "__main__":
    main(sys.argv[1])

"""How well `--compare` chooses: `python -m tests.benchmarks.quality FOLDER`.

FOLDER holds binary CSV files whose rare class is 1 in a column named `target`. Prints mean test F1
for the winner, and for default boosting with SMOTE at 0.5 and with `TunedThresholdClassifierCV`.
"""

import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from joblib import Parallel, delayed
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import TunedThresholdClassifierCV

from tests.support import balance, report

SEEDS = (0, 1, 2)


def peers(train, test, seed):
    (x, y), (new, truth) = ((f, f.pop("target")) for f in map(pd.read_csv, (train, test)))
    model = HistGradientBoostingClassifier(early_stopping=False, random_state=seed)
    tuned = TunedThresholdClassifierCV(model, scoring="f1", random_state=seed).fit(x, y)
    smoted = model.fit(*SMOTE(random_state=seed).fit_resample(x, y))
    return [f1_score(truth, fitted.predict(new)) for fitted in (smoted, tuned)]


def one_split(path, seed):
    with tempfile.TemporaryDirectory() as folder:
        train, test = f"{folder}/train.csv", f"{folder}/test.csv"
        # Twins as 0.1.0 kept them, so that figures compare between versions.
        split = f"--test-size 0.3 --no-group --duplicates identical --seed {seed}"
        balance(f"split {path} -t target --train {train} --test {test} {split}")
        said = report(
            f"evaluate {train} --test {test} --compare --duplicates apart -j 1 --seed {seed}"
        )
        choice = said["model"] + ("" if said["best"] == "none" else f" ({said['best']})")
        return choice, [said["results"][said["best"]]["f1"], *peers(train, test, seed)]


def show(name, scores, choices=()):
    figures = " | ".join(f"{score:.3f}" for score in scores)
    lead = scores[0] - max(scores[1:])
    print(f"| {name} | {figures} | {lead:+.3f} | {', '.join(dict.fromkeys(choices))} |", flush=True)


def main(data):
    print("| data | `--compare` | SMOTE at 0.5 | tuned threshold | lead | chosen |")
    print("|---|--:|--:|--:|--:|---|")
    paths, means = sorted(Path(data).resolve().glob("*.csv")), []
    jobs = (delayed(one_split)(path, seed) for path in paths for seed in SEEDS)
    runs = Parallel(-1, return_as="generator")(jobs)
    for path in paths:
        choices, scores = zip(*islice(runs, len(SEEDS)), strict=True)
        means.append(np.mean(scores, axis=0))
        show(path.stem, means[-1], choices)
    show("**mean**", np.mean(means, axis=0))


if __name__ == "__main__":
    main(sys.argv[1])

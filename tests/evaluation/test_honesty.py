"""Simulations with a known truth: intervals cover it, floors hold, and noise is called noise."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import norm
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import balance_cli as library
from tests.support import FRAUD, balance, blobs, fails, read, report, write

pytestmark = pytest.mark.filterwarnings("ignore")
HEADLINE = ("precision", "recall", "f1", "kappa", "roc_auc", "average_precision")


def scored(chance, rare, common, gap, sites=0):
    """Scores `gap` apart. With sites, each has its own gap, so its rows stand and fall together."""
    y = np.repeat([1, 0], [rare, common])
    site = np.arange(len(y)) % max(sites, 1)
    own_gap = gap + (chance.normal(0, 1, sites)[site] if sites else 0)
    score = norm.cdf(chance.normal(size=len(y)) + y * own_gap - 0.5 * gap - 0.5)
    return pd.DataFrame({"y": y, "s": score, "site": site})


def true_figures(frame):
    y, flagged = frame.y, frame.s >= 0.5
    return {
        "precision": metrics.precision_score(y, flagged),
        "recall": metrics.recall_score(y, flagged),
        "f1": metrics.f1_score(y, flagged),
        "kappa": metrics.cohen_kappa_score(y, flagged),
        "roc_auc": metrics.roc_auc_score(y, frame.s),
        "average_precision": metrics.average_precision_score(y, frame.s),
    }


@pytest.mark.parametrize(
    ("rare", "gap", "sites"), [(5, 1.5, 0), (5, 4, 0), (10, 3, 0), (30, 4.5, 0), (80, 2, 8)]
)
@pytest.mark.slow
def test_intervals_cover_the_truth_nine_times_in_ten(rare, gap, sites):
    chance, options = np.random.default_rng(rare), {"group": "site"} if sites else {}
    truth = true_figures(scored(chance, 20_000, 200_000, gap, 20_000 * bool(sites)))
    covered = {name: [] for name in HEADLINE}
    for _ in range(60):
        frame = scored(chance, rare, 10 * rare, gap, sites)
        result = library.evaluate(None, "y", predictions=frame, score="s", positive="1", **options)
        for name, (low, high) in result.results["s"].intervals.items():
            assert low < high
            covered.get(name, []).append(name in truth and low <= truth[name] <= high)
    assert min(map(np.mean, covered.values())) >= 0.9, {n: np.mean(c) for n, c in covered.items()}


@pytest.mark.parametrize(("metric", "floor"), [("precision", 0.5), ("recall", 0.9)])
@pytest.mark.slow
def test_a_floor_holds_on_new_rows_four_times_in_five(metric, floor):
    met = []
    for seed in range(25):
        train, test = blobs(1900, 100, seed=seed), blobs(1900, 100, seed=100 + seed)
        options = {"model": "logistic", "threshold": f"{metric}={floor}", "jobs": 1}
        result = library.evaluate(train, "y", test=test, **options)
        met.append(result.results["train"].metrics[metric])
    assert np.mean(np.array(met) >= floor) >= 0.8 and np.median(met) < floor + 0.2


@pytest.mark.parametrize("floor", ["recall=0.95", "precision=0.9"])
def test_a_floor_that_few_rows_cannot_promise_says_so(floor):
    write("d.csv", blobs(300, 15))
    said = report(f"evaluate d.csv -t y --model logistic --threshold {floor} -j 1")
    assert any("too few rows to promise" in warning for warning in said["warnings"])


@pytest.mark.parametrize("metric", ["f1", "recall"])
@pytest.mark.slow
def test_noise_is_hardly_ever_helped_or_let_through_a_gate(metric):
    options = {"model": "logistic", "metric": metric, "min": "recall=0", "folds": 3, "jobs": 1}
    rivals = ["class-weight", "undersample", "smote"]
    runs = [
        library.evaluate(
            blobs(360, 40, gap=0, seed=n), "y", compare=True, strategy=rivals, **options
        )
        for n in range(20)
    ]
    assert sum(run.best != "none" for run in runs) <= 1
    assert sum(not run.missed for run in runs) <= 1


def test_resampling_noise_is_no_better_than_guessing():
    write("d.csv", blobs(1800, 200, gap=0))
    balance("split d.csv -t y")
    balance("smote d.train.csv -o smote.csv")
    said = report("evaluate d.train.csv smote.csv --test d.test.csv --model logistic")
    assert said["results"]["smote.csv"]["f1"] > 0.1 > said["results"]["d.train.csv"]["f1"]
    assert "smote.csv is no better than guessing on F1" in said["verdict"][0]
    assert said["guessing"]["f1"] == pytest.approx(2 * 0.1 / 1.1)


def test_flagging_every_row_of_shuffled_labels_meets_no_gate():
    frame = read(FRAUD)
    write("d.csv", frame.assign(fraud=np.random.default_rng(0).permutation(frame.fraud)))
    balance("split d.csv -t fraud")
    line = "evaluate d.train.csv --test d.test.csv --model logistic --threshold 0 --min recall=0.6"
    assert "guessing" in balance(line, 4).err


def test_a_few_large_sites_do_not_hide_real_skill():
    write("p.csv", scored(np.random.default_rng(0), 60, 600, 3, sites=3))
    balance("evaluate --predictions p.csv -t y --score s --group site --min roc_auc=0.6")


@pytest.mark.parametrize("metric", ["recall", "precision", "specificity"])
def test_these_metrics_are_ranked_at_an_equal_number_of_alarms(metric):
    write("d.csv", blobs(900, 100, gap=0.7))
    line = "--compare --model logistic --strategy undersample --strategy smote --threshold 0.5"
    said = report(f"evaluate d.csv -t y {line} --metric {metric} -j 1")
    alarms = {round(100 * row["recall"] / row["precision"]) for row in said["cv"].values()}
    assert len(alarms) == 1 and said["best"] == "none"


def test_many_classes_get_tuned_decisions_that_can_be_had_again():
    write("d.csv", blobs(1500, 200, 80, gap=0.5))
    balance("split d.csv -t y")
    line = "--compare --model logistic --metric balanced_accuracy --strategy smote -j 1"
    said = report(f"evaluate d.train.csv --test d.test.csv {line}")
    plain = said["cv"]["none"]
    assert said["best"] == "none"
    assert plain["balanced_accuracy"] > plain["untuned"]["balanced_accuracy"] + 0.08
    (command,) = said["reproduce"]["commands"]
    again = report(command.removeprefix("balance "))["results"]["d.train.csv"]
    assert again["confusion"] == said["results"]["none"]["confusion"]
    table = balance(command.removeprefix("balance ")).out.partition("worst first\n")[2]
    worst = min(again["per_class"], key=lambda name: again["per_class"][name]["f1"])
    assert table.splitlines()[1].split()[0] == worst


def test_a_fold_s_own_labels_have_no_say_in_its_calibration():
    write("d.csv", blobs(1800, 200, gap=0.5))
    balance("split d.csv -t y --folds 2 --out-dir folds")
    line = "--compare --model logistic --strategy none --folds 2 --save-predictions p.csv -j 1"
    balance(f"evaluate d.csv -t y {line}")
    saved, valid = read("p.csv"), read(next(Path("folds").glob("*valid.csv")))
    own, odds = read("d.csv").x0.isin(valid.x0), logit(saved[["score"]])
    elsewhere = LogisticRegression(C=1e6).fit(odds[~own], saved.true[~own])
    expected = elsewhere.predict_proba(odds[own])[:, 1]
    assert saved.calibrated_score[own].to_numpy() == pytest.approx(expected, abs=0.012)


def test_scores_for_the_common_class_are_not_read_upside_down():
    frame = scored(np.random.default_rng(0), 200, 20, 3)
    write("p.csv", frame)
    fails("evaluate --predictions p.csv -t y --score s", "--positive")
    said = report("evaluate --predictions p.csv -t y --score s --positive 1")
    assert said["results"]["s"]["roc_auc"] == pytest.approx(metrics.roc_auc_score(frame.y, frame.s))


def test_a_binned_target_is_held_to_its_median():
    losses = np.random.default_rng(0).lognormal(0, 2, 600).round(2)
    write("d.csv", blobs(600).assign(y=losses))
    said = report("evaluate d.csv -t y --bins 1,10 --cascade --model logistic -j 1")
    assert said["guessing"]["mae"] == pytest.approx(np.abs(losses - np.median(losses)).mean())
    assert "no better than the median on MAE" in said["verdict"][0] and said["models"] == ["ridge"]
    said = report(
        "evaluate d.csv -t y --bins 1,10 --compare --model logistic --strategy smote -j 1"
    )
    assert (said["metric"], said["model"]) == ("mae", "ridge") and "median" in said["verdict"][0]


@pytest.mark.slow
def test_the_luck_of_a_floor_s_threshold_is_not_taken_for_help():
    options = {"model": "logistic", "threshold": "recall=0.9", "folds": 3, "jobs": 1}
    rivals = ["class-weight", "undersample", "oversample", "smote"]
    frames = (blobs(1100, 100, seed=seed) for seed in range(20))
    runs = [library.evaluate(f, "y", compare=True, strategy=rivals, **options) for f in frames]
    assert sum(run.best != "none" for run in runs) <= 2


def test_skill_on_the_folds_excuses_neither_a_broken_test_file_nor_flagging_all():
    write("train.csv", blobs(900, 100))
    write("good.csv", blobs(450, 50, seed=1))
    write("shuffled.csv", blobs(450, 50, gap=0, seed=1))
    line = "evaluate train.csv -t y --model logistic --min recall=0.01 -j 1"
    balance(f"{line} --compare --strategy none --test good.csv")
    assert "guessing" in balance(f"{line} --compare --strategy none --test shuffled.csv", 4).err
    assert "flags every row" in balance(f"{line} --threshold 0 --test good.csv", 4).err

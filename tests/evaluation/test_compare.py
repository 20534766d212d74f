"""`evaluate --compare`."""

import json
import shlex
import xml.etree.ElementTree as xml
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from tests.support import balance, blobs, fails, mixed, read, report, write

FIELD = (
    "none class-weight undersample oversample smote adasyn smote+tomek smote+enn balanced-bagging"
)


@pytest.mark.slow
def test_on_pure_noise_nothing_helps_though_resampling_first_would_seem_to():
    write("noise.csv", blobs(1350, 150, columns=8, gap=0))
    said = report("evaluate noise.csv -t y --compare --model tree")
    assert set(said["cv"]) == {*FIELD.split(), "guided", "undersample@3:1", "smote@3:1"}
    assert all(abs(row["roc_auc"] - 0.5) < 0.07 for row in said["cv"].values())
    assert said["best"] == "none" and said["verdict"][0].startswith("Nothing helped")

    # The same check on the leaky order, with the guard's record out of the way, does catch it.
    balance("smote noise.csv -t y --assume-train -o leaky.csv")
    Path("leaky.csv.balance.json").unlink()
    assert (
        report("evaluate leaky.csv -t y --compare --model tree --strategy none")["cv"]["none"][
            "roc_auc"
        ]
        > 0.7
    )


@pytest.mark.slow
def test_a_linear_model_needs_only_its_threshold_moved():
    write("d.csv", blobs(3000, 120, gap=0.8))
    balance("split d.csv -t y --test-size 0.3")
    said = report("evaluate d.train.csv --test d.test.csv --compare --model logistic")
    assert said["best"] == "none" and list(said["results"]) == ["none"]
    assert "no better than moving the threshold" in said["verdict"][0]
    assert said["cv"]["smote"]["untuned"]["recall"] > 3 * said["cv"]["none"]["untuned"]["recall"]
    figures = [row["f1"] for row in said["cv"].values()]
    assert figures == sorted(figures, reverse=True)
    assert said["cv"]["smote"]["gain"] == pytest.approx(
        said["cv"]["smote"]["f1"] - said["cv"]["none"]["f1"]
    )


@pytest.mark.parametrize("strategy", ["smote+enn@2:1", "undersample", "balanced-bagging"])
@pytest.mark.slow
def test_the_printed_commands_reproduce_a_real_winner(strategy):
    write("my data.csv", mixed(4000, 300).rename(columns={"y": "it's"}))
    balance(["split", "my data.csv", "-t", "it's"])
    line = "evaluate 'my data.train.csv' --test 'my data.test.csv' --compare --model tree --seed 4"
    said = report(f"{line} --metric roc_auc --strategy {strategy} --save-predictions p.csv")
    won = said["results"][strategy]
    assert said["best"] == strategy and said["cv"][strategy]["beyond_noise"]
    assert list(said["results"]) == [strategy, "none"]
    *making, scoring = (
        command.removeprefix("balance ") for command in said["reproduce"]["commands"]
    )
    for command in making:
        balance(command)
    (again,) = report(scoring)["results"].values()
    assert (again["confusion"], again["threshold"]) == (won["confusion"], won["threshold"])
    assert shlex.split(scoring)[0] == "evaluate"
    assert (
        abs(won["calibrated_rate"] - won["true_rate"])
        < 0.015
        < won["predicted_rate"] - won["true_rate"]
    )
    assert read("p.csv").calibrated_score.mean() == pytest.approx(won["calibrated_rate"])


def test_the_test_file_and_the_number_of_jobs_have_no_say_in_the_choice():
    write("train.csv", blobs(500, 60))
    runs = []
    for jobs, test in enumerate((blobs(90, 30, seed=1), blobs(30, 90, gap=-1, seed=2)), 1):
        write("test.csv", test)
        options = f"--model tree --model logistic --strategy smote -j {jobs}"
        runs.append(report(f"evaluate train.csv --test test.csv -t y --compare {options}"))
    assert (runs[0]["cv"], runs[0]["best"]) == (runs[1]["cv"], "logistic/none")
    assert set(runs[0]["cv"]) == {"tree/none", "tree/smote", "logistic/none", "logistic/smote"}


def test_a_strategy_that_cannot_run_is_reported_and_skipped():
    write("d.csv", blobs(200, 60, 2))
    said = report(
        "evaluate d.csv -t y --compare --model forest --folds 2"
        " --strategy smote --strategy balanced-bagging"
    )
    assert set(said["cv"]) == {"none", "balanced-bagging"} and "1 row" in said["skipped"]["smote"]


def test_folds_follow_the_records_groups():
    """Each patient's visits are alike and share a random label, so mixed folds look perfect."""
    chance = np.random.default_rng(0)
    patients = blobs(160, 60, gap=0).assign(who=[f"p{n}" for n in range(220)])
    frame = pd.concat([patients] * 4).assign(x0=lambda f: f.x0 + chance.normal(0, 0.001, 880))
    write("d.csv", frame)
    line = "--compare --model tree --strategy none -j 1"
    assert report(f"evaluate d.csv -t y {line} --no-group")["cv"]["none"]["roc_auc"] > 0.9
    balance("split d.csv -t y --group who")
    assert report(f"evaluate d.train.csv {line}")["cv"]["none"]["roc_auc"] < 0.62


def test_time_folds_pool_their_scores_over_periods_with_no_rare_row():
    frame = blobs(1000, 200, gap=2).assign(t=np.arange(1200) * 9.5)
    write("d.csv", frame[(frame.y == 0) | ~frame.t.between(2500, 6500)])
    balance("split d.csv -t y --time t")
    said = report(
        "evaluate d.train.csv --compare --model logistic --strategy smote --save-predictions p.csv"
    )
    assert said["carried"] == {"t": "ignored"} and said["cv"]["none"]["f1"] > 0.8
    assert read("p.csv").row.min() == pytest.approx(len(read("d.train.csv")) / 6, abs=1)


def test_reports_and_plots_are_self_contained_and_keep_labels_as_text():
    label = "<script>$x$|[a](b)"
    write("d.csv", blobs(300, 60).assign(y=lambda f: np.where(f.y, label, "no")))
    line = "evaluate d.csv -t y --compare --model logistic --strategy smote -j 1"
    said = json.loads(balance(f"{line} --report r.html --plot p.svg --json").out)
    page = Path("r.html").read_text()
    assert said["verdict"][0] in page and "&lt;script&gt;" in page and "<script" not in page
    assert all(
        title in page for title in ("ROC", "Precision and recall", "Calibration", "Moving the")
    )
    assert "src=" not in page and 'href="http' not in page
    texts = [node.text for node in xml.parse("p.svg").iter() if node.tag.endswith("text")]
    assert {"none", "smote"} <= set(texts) and any(label in text for text in texts)
    balance(f"{line} --report r.md --plot p.png")
    assert r"\<script\>\$x\$\|\[a\](b)" in Path("r.md").read_text()
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    balance(f"{line} --report again.html")
    assert Path("again.html").read_text() == page


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ("--compare --strategy smoat", "is not a strategy"),
        ("--compare --strategy undersample+enn", "is not a strategy"),
        ("--compare --strategy tomek@2:1", "takes no ratio"),
        ("--compare --metric mae", "does not apply to classes"),
        ("--compare --model svm", "is not a model"),
        ("--compare --report r.pdf", ".html or .md"),
        ("--compare --threshold high", "best-f1"),
        ("--compare --min f1", "METRIC=NUMBER"),
        ("--metric f1", "--compare"),
        ("--bins q0.5 --plot p.png", "binned target"),
        ("--cascade", "--bins"),
        ("--score x0", "--predictions"),
    ],
)
def test_usage_errors_come_before_any_fitting(options, mention, monkeypatch):
    write("d.csv", blobs(30, 10))
    fits = mock.Mock(side_effect=RuntimeError("a model was fitted"))
    monkeypatch.setattr(HistGradientBoostingClassifier, "fit", fits)
    monkeypatch.setattr(HistGradientBoostingRegressor, "fit", fits)
    fails(f"evaluate d.csv -t {'x0' if 'bins' in options else 'y'} -j 1 {options}", mention, code=2)
    with pytest.raises(RuntimeError, match="was fitted"):  # without the slip, the trap does spring
        balance("evaluate d.csv -t y -j 1")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_groups_rows_are_not_taken_for_independent_evidence(seed):
    sites = blobs(45, 15, gap=0, seed=seed).assign(site=[f"s{n}" for n in range(60)])
    noise = np.random.default_rng(seed).normal(0, 0.01, 1200)
    write("d.csv", pd.concat([sites] * 20).assign(x0=lambda f: f.x0 + noise))
    balance("split d.csv -t y --group site")
    said = report("evaluate d.train.csv --compare --model tree -j 1")
    low, high = said["results"]["none"]["intervals"]["roc_auc"]
    assert said["verdict"][0].startswith("Nothing helped")
    assert high - low > 0.15  # taking the rows one by one would give 0.07


def test_without_a_test_file_the_printed_command_repeats_the_folds():
    write("d.csv", blobs(400, 60))
    said = report("evaluate d.csv -t y --compare --model logistic --strategy smote --folds 3 -j 1")
    (command,) = said["reproduce"]["commands"]
    again = report(command.removeprefix("balance "))["results"]["d.csv"]
    assert again["confusion"] == said["results"]["none"]["confusion"]


def ring(rows, seed=0):
    """Rare rows lie near the middle, where no straight line can cut them off."""
    frame = blobs(rows, columns=3, seed=seed)
    return frame.assign(y=((frame[["x0", "x1", "x2"]] ** 2).sum(axis=1) < 0.6) * 1)


def test_the_kind_of_model_is_chosen_first_and_can_be_had_again():
    write("train.csv", ring(700))
    write("test.csv", ring(400, seed=1))
    said = report("evaluate train.csv --test test.csv -t y --compare --strategy smote --folds 3")
    assert {"boosting", "logistic", "extra-trees", "kernel"} <= set(said["models"])
    assert said["model"] in said["models"] and "logistic" not in said["model"]
    assert set(said["cv"]) == {"none", "smote"} and said["results"]["none"]["f1"] > 0.8
    runs = [report(line.removeprefix("balance ")) for line in said["reproduce"]["commands"]]
    (again,) = runs[-1]["results"].values()
    assert again["confusion"] == said["results"][said["best"]]["confusion"]


@pytest.mark.slow
def test_choosing_among_models_does_not_flatter_noise():
    chosen, reported = [], []
    for seed in range(4):
        write("d.csv", blobs(160, 40, gap=0, seed=seed))
        said = report("evaluate d.csv -t y --compare --strategy none --metric roc_auc --folds 3")
        chosen.append(max(row["roc_auc"] for row in said["models"].values()))
        reported.append(said["results"]["none"]["roc_auc"])
        assert "guessing" in said["verdict"][0]
    assert np.mean(reported) < min(np.mean(chosen), 0.54)


@pytest.mark.slow
def test_strategies_that_trail_are_stopped_and_one_that_leads_is_not():
    write("d.csv", blobs(5700, 300, columns=8, gap=0.5))
    said = report("evaluate d.csv -t y --compare --model tree --metric roc_auc")
    folds = {name: row["folds"] for name, row in said["cv"].items()}
    assert said["best"] == "balanced-bagging" and folds["none"] == folds["balanced-bagging"] == 5
    assert len(folds) == 12 and list(folds.values()).count(2) >= 7


@pytest.mark.slow
def test_a_large_table_is_chosen_on_a_sample_and_scored_whole():
    write("d.parquet", blobs(108_000, 2000, columns=2, gap=2))
    said = report("evaluate d.parquet -t y --compare --model logistic --strategy undersample")
    assert said["sample_rows"] == pytest.approx(50_000, rel=0.01)
    assert said["classes"] == {"0": 108_000, "1": 2000}
    assert said["results"]["none"]["f1"] == pytest.approx(said["cv"]["none"]["f1"], abs=0.04)


def test_the_page_says_how_it_was_made_and_draws_the_test_rows():
    write("d.csv", blobs(400, 100).assign(shop=np.arange(500) % 50))
    balance("split d.csv -t y --group shop --seed 7")
    line = "--compare --model logistic --strategy smote --report r.html --seed 3 -j 1"
    balance(f"evaluate d.train.csv --test d.test.csv {line}")
    version = balance("--version").out.split()[-1]
    for text in (version, "seed 3", "held out by shop (seed 7)", "on d.test.csv", "on out-of-fold"):
        assert text in Path("r.html").read_text()

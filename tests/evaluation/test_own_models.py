"""`--model MODULE:NAME` and `--param`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from tests.support import balance, blobs, fails, mixed, read, record, write

PIPELINE = """
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

print("noise on import")

def make(numbers=("price", "age")):
    picks = make_column_transformer((OneHotEncoder(), ["city"]), (StandardScaler(), [*numbers]))
    return make_pipeline(picks, LogisticRegression())

ready = make()
"""
BACKWARDS = """
class Model:
    def fit(self, x, y):
        self.classes_ = ["ok", "fraud"]

    def predict_proba(self, x):
        return [[0.9, 0.1]] * len(x)
"""
PAIR = "train.csv --test test.csv -t y"


@pytest.fixture(autouse=True)
def files(in_scratch_folder):
    names = {0: "ok", 1: "fraud"}  # the rare class sorts first
    for name, frame in (("train", mixed(300, 80)), ("test", mixed(100, 40, seed=3))):
        write(f"{name}.csv", frame.assign(y=frame.y.map(names)))
    write("my_models.py", PIPELINE)
    yield
    sys.modules.pop("my_models", None)


def scores(options):
    balance(f"evaluate {PAIR} {options} --save-predictions p.csv")
    return read("p.csv").score.to_numpy()


def features(name):
    frame = read(name)[["price", "age", "city", "country", "member"]]
    return frame.astype({"city": "category", "country": "category", "member": float})


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("lightgbm:LGBMClassifier", LGBMClassifier(n_estimators=7, verbose=-1)),
        ("xgboost:XGBClassifier", XGBClassifier(n_estimators=7, enable_categorical=True)),
    ],
)
def test_boosting_libraries_score_as_in_a_script(name, model):
    model.fit(features("train.csv"), read("train.csv").y == "fraud")
    typed = "--param n_estimators=7" + " --param enable_categorical=true" * ("xgb" in name)
    expected = model.predict_proba(features("test.csv"))[:, 1]
    assert scores(f"--model {name} {typed}") == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["my_models:make", "my_models.py:ready"])
def test_a_pipeline_from_this_folder_picks_its_columns(name):
    found = scores(f"--model {name} --param logisticregression__C=0.01")
    model = sys.modules["my_models"].make().set_params(logisticregression__C=0.01)
    model.fit(read("train.csv"), read("train.csv").y)
    assert found == pytest.approx(model.predict_proba(read("test.csv"))[:, 0])


@pytest.mark.slow
def test_they_work_under_compare_in_processes_and_leave_the_json_whole():
    models = (
        "--model my_models:make --model logistic+lightgbm:LGBMClassifier --param n_estimators=5"
    )
    line = f"evaluate {PAIR} --compare {models} --strategy smote --strategy class-weight --json"
    alone, spread = (json.loads(balance(f"{line} -j {jobs}", env={}).out) for jobs in (1, 2))
    assert len(alone["cv"]) == 6 and alone["cv"] == spread["cv"] and not alone["skipped"]


def test_scores_follow_its_own_order_of_classes_and_its_settings_the_positive_one():
    write("backwards.py", BACKWARDS)
    assert set(scores("--model backwards:Model")) == {0.1}
    line = "--model logistic+lightgbm:LGBMClassifier --param C=0.1 --param n_estimators=5"
    assert scores(f"{line} --param scale_pos_weight=9").mean() > scores(line).mean()


def test_parameters_set_the_built_in_models():
    assert np.ptp(scores("--param max_iter=1")) < 0.3 < np.ptp(scores(""))
    assert np.ptp(scores("--model kernel+logistic --param C=1e-6")) < 0.01
    assert set(scores("--model tree --param max_depth=1").round(9)) != {0, 1}


def test_labels_that_are_numbers_arrive_as_numbers():
    frame = blobs(200, 50)
    write("train.csv", frame)
    write("test.csv", blobs(50, 20, seed=1))
    found = scores("--model sklearn.linear_model:LogisticRegression --param class_weight={0:1,1:9}")
    model = LogisticRegression(class_weight={0: 1, 1: 9}).fit(frame.iloc[:, :4], frame.y)
    assert found == pytest.approx(model.predict_proba(read("test.csv").iloc[:, :4])[:, 1])


def test_a_level_or_blank_that_the_model_never_met_is_scored_all_the_same():
    test = read("test.csv")
    write(
        "test.csv",
        test.assign(
            city=test.city.mask(test.index < 5, "Oslo"), age=test.age.mask(test.index == 7)
        ),
    )
    assert pd.notna(scores("--model my_models:make")).all()


@pytest.mark.parametrize(
    ("options", "words", "code"),
    [
        ("--model nowhere:Thing", "No module named 'nowhere'", 1),
        ("--model broken:make", "ZeroDivisionError", 1),
        ("--model my_models:mak", '"make"', 2),
        ("--model os:getcwd", "no fit method", 2),
        ("--model sklearn.pipeline:Pipeline", "--param", 2),
        ("--model sklearn.svm:LinearSVC", "gives no scores", 1),
        ("--model sklearn.neighbors:KNeighborsClassifier --strategy class-weight", "weights", 1),
        ("--model my_models:make --param numbers=['day']", "features only", 1),
        ("--model lightgbm:LGBMClassifier --param n_estimatorz=5", "no parameter n_estimatorz", 2),
        ("--model xgboost:XGBClassifier --param dept=5", "no parameter dept", 2),
        ("--model lightgbm:LGBMClassifier --param num_leaves=-4", "num_leaves", 1),
        ("--param max_itr=5", '"max_iter"', 2),
        ("--param max_iter=many", "max_iter", 1),
        ("--param max_iter", "NAME=VALUE", 2),
    ],
)
def test_what_goes_wrong_is_said(options, words, code, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write("broken.py", "1 / 0")
    fails(f"evaluate {PAIR} {options.replace(chr(39), chr(92) + chr(39))}", words, code=code)


@pytest.mark.slow
def test_no_file_runs_unless_the_command_line_names_it():
    for name in ("lightgbm_extra", "dask", "cupy", "evil"):
        write(f"{name}.py", "open('ran', 'w')")
    balance("split train.csv -t y --train a.csv --test b.csv")
    steps = [{"command": "split", "model": "evil:make"}]
    write("a.csv.balance.json", json.dumps(record("a.csv") | {"steps": steps}))
    # As the installed command runs, which unlike `python -m` has no current folder on its path.
    line = "-P -m balance_cli evaluate a.csv --test b.csv --model lightgbm:LGBMClassifier"
    done = subprocess.run([sys.executable, *line.split()], capture_output=True)
    assert done.returncode == 0 and not Path("ran").exists()

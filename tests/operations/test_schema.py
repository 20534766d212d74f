"""Columns are decided once, from unresampled train rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from balance_cli.schema import roles as role_rules
from tests.sampling.test_contract import EVERY_METHOD
from tests.support import balance, blobs, read, record, report, write


def roles(path):
    columns = report(f"inspect {path} --columns")["files"][path]["columns"]
    return {name: column["role"] for name, column in columns.items()}


def fragile(seed, rows=400):
    """Each column would look like something else after a shuffle, a copy or a smaller sample."""
    chance = np.random.default_rng(seed)
    frame = blobs(rows - rows // 10, rows // 10, columns=2, gap=2, seed=seed).round(2)
    seldom = (frame.y == 0) & (chance.random(rows) < 0.03)
    return frame.assign(
        line=np.arange(rows) + 1,
        reference=[f"K{n}x" for n in chance.permutation(rows)],
        shop=[f"shop {n}" for n in chance.integers(0, rows // 4, rows)],
        remark=[f"caller said that item {n} was late" for n in range(rows)],
        rare_flag=seldom * 1,
        mostly_two=np.where(seldom, 7, chance.integers(0, 2, rows)),
        diagnosis=np.where(seldom, "V57", chance.choice(["428", "250.83", "414"], rows)),
        visitor_id=chance.integers(0, 70, rows),
    )


EXPECTED = {
    "x0": "number", "x1": "number", "y": "target", "line": "id", "reference": "id",
    "shop": "category", "remark": "text", "rare_flag": "flag", "mostly_two": "number",
    "diagnosis": "category", "visitor_id": "id",
}  # fmt: skip


@pytest.mark.parametrize(("seed", "method"), list(enumerate(EVERY_METHOD)))
@pytest.mark.slow
def test_roles_hold_through_every_resampler(seed, method):
    suffix = ("csv", "parquet")[seed % 2]
    write(f"d.{suffix}", fragile(seed))
    balance(f"split d.{suffix} -t y")
    balance(f"{method} d.train.{suffix} -o once.csv --shuffle --seed {seed}")
    balance("undersample once.csv -o twice.parquet --shuffle")
    balance(f"{method} d.{suffix} -t y --assume-train -o trusted.csv --shuffle")
    for path in (
        f"d.train.{suffix}",
        f"d.test.{suffix}",
        "once.csv",
        "twice.parquet",
        "trusted.csv",
    ):
        assert roles(path) == EXPECTED, path


def test_folds_keep_the_roles_of_the_table_that_they_were_cut_from():
    write("d.csv", fragile(0))
    balance("split d.csv -t y --folds 2 --out-dir f")
    assert roles("f/fold-1.valid.csv") == roles("f/fold-2.train.csv") == EXPECTED


@pytest.mark.parametrize("command", ["undersample", "smote"])
def test_first_rows_settle_only_what_later_ones_cannot_change(command, monkeypatch):
    monkeypatch.setattr(role_rules, "SAMPLE_CELLS", 0)
    frame = fragile(1, rows=4000).assign(shop=lambda f: f.shop.sample(frac=1).to_numpy())
    write("d.csv", frame.drop(columns="diagnosis").sort_values(["rare_flag", "visitor_id"]))
    balance(f"{command} d.csv -t y --assume-train -o out.csv --ignore line")
    assert roles("out.csv") | {"line": "id", "diagnosis": "category"} == EXPECTED


def test_a_panel_that_lists_every_shop_before_it_repeats_one_has_no_ids(monkeypatch):
    monkeypatch.setattr(role_rules, "SAMPLE_CELLS", 0)
    shop = np.arange(6000) % 1500
    state = np.where(np.arange(6000) < 1400, "2020-01-01", "open")
    write("d.csv", blobs(5400, 600).assign(shop=[f"s{n}" for n in shop], rank=shop, state=state))
    balance("split d.csv -t y")
    found = roles("d.train.csv")
    assert (found["shop"], found["rank"], found["state"]) == ("category", "number", "category")


def test_codes_that_start_late_make_a_category_after_all(monkeypatch):
    monkeypatch.setattr(role_rules, "SAMPLE_CELLS", 0)
    write("d.csv", fragile(1, rows=4000).sort_values("diagnosis", kind="stable")[1200:])
    balance("split d.csv -t y")
    balance("smote d.train.csv -o out.csv")
    assert roles("out.csv")["diagnosis"] == "category"


def test_test_rows_have_no_say_in_the_roles():
    frame = fragile(2)
    write("d.csv", frame)
    balance("split d.csv -t y")
    before, held = record("d.train.csv")["roles"], frame.line.isin(read("d.test.csv").line)
    write("d.csv", frame.assign(rare_flag=frame.rare_flag.mask(held, frame.x0)))
    balance("split d.csv -t y")
    assert record("d.train.csv")["roles"] == record("d.test.csv")["roles"] == before


def test_an_edited_train_file_is_looked_at_afresh_but_an_id_stays_one():
    write("d.csv", fragile(3))
    balance("split d.csv -t y")
    write("d.train.csv", read("d.train.csv").sample(150).assign(shop=lambda f: f.x0 * 3))
    assert (roles("d.train.csv")["shop"], roles("d.train.csv")["line"]) == ("number", "id")


def test_a_word_named_as_missing_later_frees_its_column():
    write("d.csv", blobs(80, 20).assign(rooms=["1", "2", "3", "unknown"] * 25))
    balance("split d.csv -t y")
    balance("smote d.train.csv -o out.csv --na unknown")
    assert (roles("d.train.csv")["rooms"], roles("out.csv")["rooms"]) == ("category", "number")


def test_a_shuffle_does_not_turn_a_counter_into_a_feature():
    write("d.csv", blobs(1200, 300, gap=0).sort_values("y").assign(sno=range(1, 1501)))
    balance("split d.csv -t y")
    balance("undersample d.train.csv -o under.csv --shuffle")
    said = report("evaluate under.csv --test d.test.csv --model tree")
    assert said["carried"] == {"sno": "id"}
    assert said["results"]["under.csv"]["roc_auc"] == pytest.approx(0.5, abs=0.12)


def test_a_file_scores_the_same_alone_and_beside_its_train_file():
    write("d.csv", fragile(4, rows=2000).drop(columns="visitor_id"))
    balance("split d.csv -t y")
    balance("undersample d.train.csv -o under.csv")
    alone, beside = (
        report(f"evaluate {files} --test d.test.csv --model logistic")["results"]["under.csv"]
        for files in ("under.csv", "d.train.csv under.csv")
    )
    assert alone == beside


@pytest.mark.parametrize("model", ["boosting", "tree", "forest"])
@pytest.mark.parametrize("shape", ["tiny", "offset", "huge"])
def test_models_get_every_digit(model, shape):
    """The classes are far apart in digits that float32 does not have."""
    chance = np.random.default_rng(0)
    y = chance.permutation([0] * 900 + [1] * 100)
    fine = np.where(y, 1, 3) + chance.random(1000)
    x = {"tiny": fine * 1e-12, "offset": 1.7e9 + fine, "huge": fine * 1e60}[shape]
    coarse = (y == 0) & (chance.random(1000) < 0.7)
    write("d.csv", pd.DataFrame({"x": np.where(coarse, x + chance.random(1000), x), "y": y}))
    balance("split d.csv -t y")
    said = report(f"evaluate d.train.csv --test d.test.csv --model {model}")
    assert said["results"]["d.train.csv"]["f1"] > 0.9


def test_on_ordinary_numbers_a_tree_is_exactly_scikit_learns():
    write("d.csv", blobs(500, 100, columns=1).round(4))
    balance("split d.csv -t y --duplicates apart")
    train, test = read("d.train.csv"), read("d.test.csv")
    expected = DecisionTreeClassifier().fit(train[["x0"]], train.y).predict(test[["x0"]])
    said = report("evaluate d.train.csv --test d.test.csv --model tree")
    assert said["results"]["d.train.csv"]["f1"] == pytest.approx(f1_score(test.y, expected))

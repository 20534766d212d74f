"""The library against the command, and what is particular to tables in memory."""

import gc
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import balance_cli as library
from balance_cli.library import tables
from balance_cli.sampling.catalog import METHODS, command_for, flag_value
from tests.support import balance, blobs, mixed, pl, report, write
from tests.tables.test_parquet import rich_table

pytestmark = pytest.mark.filterwarnings("ignore:.*too few to trust")
READERS = {"pandas": pd.read_parquet, "polars": pl.read_parquet, "arrow": pq.read_table}
FRAME = mixed(150, 40).astype({"age": "Int64", "city": "category"})
FRAME.loc[::9, ["price", "age", "city"]] = None


def same(table, path, kind):
    expected = READERS[kind](path)
    if kind == "pandas":
        pd.testing.assert_frame_equal(table.reset_index(drop=True), expected, check_exact=True)
    else:
        assert table.schema == expected.schema and table.equals(expected)


def command_line(method):
    chosen = "" if method == "oversample" else f" --method {flag_value(method)}"
    return command_for(method) + chosen


RECIPES = [(method, {}, command_line(method)) for method in METHODS if method != "weigh"] + [
    ("smote+enn@2:1", {"neighbors": 3}, "smote --clean enn --ratio 2:1 -k 3"),
    ("smote", {"categories": "vote", "shuffle": True}, "smote --categories vote --shuffle"),
    ("smote", {"count": {1: 77}, "ignore": "age"}, "smote --count 1=77 --ignore age"),
    ("undersample@2:1", {"method": "iht"}, "undersample --method iht --ratio 2:1"),
    ("oversample", {"smooth": 0.3, "ratio": 0.5}, "oversample --smooth 0.3 --ratio 0.5"),
]


@pytest.mark.filterwarnings("ignore:Cleaning left")
@pytest.mark.parametrize(("strategy", "keywords", "line"), RECIPES)
def test_the_library_and_the_command_give_the_same_rows(strategy, keywords, line):
    write("in.parquet", FRAME)
    balance(f"{line} in.parquet -t y --assume-train -o out.parquet --seed 3")
    for kind, reader in READERS.items():
        table = library.resample(reader("in.parquet"), "y", strategy, seed=3, **keywords)
        same(table, "out.parquet", kind)


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize("how", [{}, {"group": "age"}, {"time": "day", "test_size": 0.3}])
def test_they_split_alike(kind, how):
    write("in.parquet", FRAME.fillna({"age": 1}))
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in how.items())
    said = report(f"split in.parquet -t y --valid in.valid.parquet --seed 2 {flags}")
    parts = library.split(READERS[kind]("in.parquet"), "y", valid=True, seed=2, **how)
    for name in ("train", "test", "valid"):
        same(getattr(parts, name), f"in.{name}.parquet", kind)
        del said["parts"][name]["path"]
    assert parts.to_dict() == said | {"file": "table"}


def test_folds_and_bags_come_as_lists():
    assert len(library.split(FRAME, "y", valid=0.1).valid) == 19
    folds = library.split(FRAME, "y", folds=3)
    assert sorted(pd.concat(fold.valid for fold in folds).index) == list(FRAME.index)
    bags = library.resample(folds[0].train, strategy="undersample", bags=2)
    assert len(bags) == 2 and not bags[0].equals(bags[1])


def test_results_are_what_json_prints():
    write("d.parquet", FRAME)
    balance("split d.parquet -t y --train train --test test")
    parts = library.split(FRAME, "y")
    pair = {"train": parts.train, "test": parts.test}
    assert library.inspect(pair, columns=True).to_dict() == report("inspect train test --columns")
    said = report("evaluate train --test test --compare --model logistic --min f1=0.99", code=4)
    result = library.evaluate(
        parts.train, test=parts.test, compare=True, model="logistic", min={"f1": 0.99}
    )
    del said["reproduce"]["predict"]
    assert result.to_dict() == said | {"reproduce": said["reproduce"] | {"commands": []}}
    assert result.missed and result.results[result.best].metrics["f1"] < 0.99


def test_every_pandas_type_survives_and_kept_rows_keep_their_labels():
    frame = blobs(40, 12).assign(
        small=lambda f: (f.x0 * 9).astype("int8"),
        single=lambda f: f.x1.astype("float32"),
        nullable=lambda f: (f.x2 * 9).round().astype("Int32").mask(f.x0 > 1),
        backed=lambda f: f.x3.astype("double[pyarrow]"),
        sparse=lambda f: f.x0.clip(lower=0).astype(pd.SparseDtype(float, 0)),
        money=lambda f: [Decimal(f"{x:.2f}") for x in f.x1],
        zoned=pd.date_range("2024", periods=52, tz="Europe/Paris"),
        month=pd.period_range("2024", periods=52, freq="M"),
        objects=pd.Series([1, "a", None, (2, 3)] * 13, dtype=object),
        words=pd.Series(["p", "q"] * 26, dtype=object),
        grade=pd.Categorical(["lo", "hi"] * 26, ["lo", "mid", "hi"], ordered=True),
        turn=lambda f: f.x0 * 1j,
        long=2**63 + np.arange(52, dtype=np.uint64) * 7,
    )
    frame = (
        frame.rename(columns={"x0": 0}).set_axis([f"r{n}" for n in range(52)]).rename_axis("who")
    )
    before = frame.copy()
    grown = library.resample(frame, "y", "smote", categories="vote")
    pd.testing.assert_frame_equal(grown[:52], before, check_exact=True)
    pd.testing.assert_frame_equal(frame, before)
    new = grown[52:]
    assert set(new.index) <= set(frame.index[frame.y == 1]) and len(new) == 28
    assert new.zoned.equals(frame.zoned[new.index]) and new.long.equals(frame.long[new.index])
    assert set(new.money) - set(frame.money) and set(new.single) - set(frame.single)


def test_every_arrow_and_polars_type_survives():
    table = rich_table()
    grown = library.resample(table, "y", "smote")
    assert grown.schema.equals(table.schema, check_metadata=True) and grown[:60].equals(table)
    frame = pl.from_arrow(table.drop_columns("half")).with_columns(
        grade=pl.Series(["lo", "hi"] * 30, dtype=pl.Enum(["lo", "hi"])),
        wide=pl.Series([n * n % 41 for n in range(60)], dtype=pl.Int128),
    )
    grown = library.resample(frame, "y", "smote", categories="vote")
    assert grown.schema == frame.schema and grown[:60].equals(frame) and len(grown) == 96


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_returned_tables_carry_their_roles_and_the_rule(convert):
    whole = convert(
        blobs(1200, 300, gap=0).sort_values("y", ignore_index=True).assign(n=range(1500))
    )
    parts = library.split(whole, "y")
    fit = library.resample(parts.train, strategy="undersample", shuffle=True)
    assert library.evaluate(fit, test=parts.test, model="tree").carried == {"n": "id"}
    for leak in (
        lambda: library.resample(parts.test),
        lambda: library.split(fit),
        lambda: library.evaluate(fit),
        lambda: library.evaluate(whole, "y", test=parts.test),
        lambda: library.evaluate(parts.test, test=parts.train),
    ):
        with pytest.raises(library.LeakError):
            leak()


def test_a_record_goes_when_its_table_does():
    gc.collect()
    before = len(tables._records)
    parts = library.split(FRAME, "y")
    assert len(tables._records) == before + 2
    del parts
    gc.collect()
    assert len(tables._records) == before


def test_an_estimator_of_your_own_gets_the_features_by_name():
    train, test = mixed(300, 80), mixed(100, 40, seed=3)
    encode = make_column_transformer(
        (OneHotEncoder(categories=[["Lyon", "Paris", "Porto", "Graz"]]), ["city"]),
        (StandardScaler(), ["price", "age", "member"]),
    )
    model = make_pipeline(encode, LogisticRegression())
    result = library.evaluate(train, "y", test=test, model=model)
    assert not hasattr(model[-1], "coef_")
    expected = model.fit(train, train.y).predict_proba(test)[:, 1]
    assert result.predictions["train"].scores == pytest.approx(expected)


def test_one_that_takes_numbers_only_gets_them_and_what_it_cannot_do_is_said():
    strategies = ["class-weight", "smote", "balanced-bagging"]
    with pytest.warns(library.BalanceWarning, match="Skipped class-weight.*sample_weight"):
        result = library.evaluate(
            FRAME, "y", model=KNeighborsClassifier(), compare=True, strategy=strategies
        )
    assert set(result.comparison.cv) == {"none", "smote", "balanced-bagging"}
    with pytest.raises(library.InputError, match="LinearSVC gives no scores"):
        library.evaluate(FRAME, "y", model=LinearSVC(), jobs=1)


@pytest.mark.parametrize("labels", [(2, 1), ("a", "B"), (False, True)])
def test_it_gets_your_own_labels_so_that_its_class_weights_hold(labels):
    train, test = (blobs(300, 60, seed=s).replace({"y": dict(enumerate(labels))}) for s in (0, 1))
    train, test = train.infer_objects(), test.infer_objects()
    model = LogisticRegression(class_weight={labels[1]: 10})
    scores = library.evaluate(train, "y", test=test, model=model).predictions["train"].scores
    expected = model.fit(train.drop(columns="y"), train.y).predict_proba(test.drop(columns="y"))
    assert scores == pytest.approx(expected[:, list(model.classes_).index(labels[1])])


def test_a_pipeline_that_picks_columns_gets_those_or_its_own_error():
    model = make_pipeline(make_column_transformer((StandardScaler(), [0, 1])), LogisticRegression())
    with pytest.raises(library.InputError, match="NaN"):
        library.evaluate(FRAME, "y", model=model, jobs=1)


def test_your_own_scores_and_the_files_of_an_evaluation():
    scores = pd.DataFrame({"y": [0, 0, 0, 1], "p": [0.1, 0.6, 0.2, 0.9]})
    result = library.evaluate(predictions=scores, target="y", score="p", report=Path("r.md"))
    assert result.results["p"].metrics["precision"] == 0.5 and "0.500" in Path("r.md").read_text()


@pytest.mark.parametrize(
    ("call", "error", "mention"),
    [
        (lambda: library.split("d.csv", "y"), library.UsageError, "str is not a table"),
        (lambda: library.split(FRAME, FRAME.y), library.UsageError, "not a Series"),
        (lambda: library.split(FRAME, "z"), library.InputError, 'no column "z"'),
        (lambda: library.split(FRAME[:0], "y"), library.InputError, "no rows"),
        (lambda: library.split(FRAME[["y", "y"]], "y"), library.InputError, "two columns"),
        (lambda: library.split(FRAME, "y", grop="id"), library.UsageError, "mean group"),
        (lambda: library.split(FRAME, "y", sep=";"), library.UsageError, "no option"),
        (lambda: library.split(FRAME, "y", folds=1), library.UsageError, "folds=1"),
        (lambda: library.resample(FRAME, "y", scale="z"), library.UsageError, "one of standard"),
        (lambda: library.resample(FRAME, "y", "none"), library.UsageError, "evaluate"),
        (lambda: library.resample(FRAME, "y", "enn", ratio=1), library.UsageError, "ratio"),
        (lambda: library.resample(FRAME, "y", "smote@2:1", ratio=1), library.UsageError, "once"),
    ],
)
def test_errors_are_the_packages_own(call, error, mention):
    with pytest.raises(error, match=mention):
        call()


def test_threads_get_their_own_answers_and_warnings_and_leave_the_process_alone():
    def job(seed):
        parts = library.split(blobs(200, 40, *[1] * (seed % 2), seed=seed), "y", seed=seed)
        fit = library.resample(parts.train, strategy="oversample", seed=seed)
        result = library.evaluate(fit, test=parts.test, model="tree")
        return parts.result.warnings, fit.to_csv(), result.to_dict()

    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    with warnings.catch_warnings(action="ignore"):
        expected = list(map(job, range(6)))
        with ThreadPoolExecutor(6) as threads:
            assert list(threads.map(job, range(6))) == expected
    assert [bool(found[0]) for found in expected] == [False, True] * 3
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == handlers


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_the_import_is_light():
    write(
        "script.py",
        "import sys, balance_cli as balance\n"
        "assert not {'numpy', 'pyarrow', 'pandas', 'sklearn'} & set(sys.modules)\n"
        "import pandas\n"
        "print(balance.evaluate(pandas.read_csv('d.csv'), 'y', model='tree', jobs=2).scored_on)\n",
    )
    write("d.csv", blobs(200, 50))
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("folds\n", "")


def test_a_method_may_narrow_a_strategy_but_not_contradict_it():
    frame = blobs(100, 30, gap=0.5)
    narrowed = library.resample(frame, "y", "undersample", method="enn")
    assert narrowed.equals(library.resample(frame, "y", "enn"))
    with pytest.raises(library.UsageError, match="names a method already"):
        library.resample(frame, "y", "tomek", method="enn")

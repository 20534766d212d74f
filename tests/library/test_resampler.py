"""`Resampler` as imbalanced-learn and scikit-learn use it."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from imblearn.pipeline import Pipeline
from imblearn.utils import estimator_checks
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import balance_cli as library
from balance_cli import BalanceError, Resampler
from tests.support import blobs, mixed, pl

STRATEGIES = ["smote", "undersample", "oversample", "tomek", "adasyn+tomek@2:1"]
CANNOT_APPLY = {
    "check_samplers_sparse": "a sparse matrix is refused, since resampling comes before encoding",
    "check_param_validation": "it reads scikit-learn's private table of constraints",
}


def run_checks():
    for strategy in STRATEGIES:
        yield from estimator_checks.estimator_checks_generator(Resampler(strategy))


@pytest.mark.filterwarnings("ignore::balance_cli.BalanceWarning")
@pytest.mark.parametrize(
    ("sampler", "check"), list(run_checks()), ids=lambda x: getattr(x, "func", type(x)).__name__
)
def test_imbalanced_learns_own_checks(sampler, check):
    check(sampler)


def test_every_sampler_check_is_run_or_listed():
    estimator_checks.check_dataframe_column_names_consistency("Resampler", Resampler())
    run = {check.func.__name__ for _, check in run_checks()}
    run.add("check_dataframe_column_names_consistency")
    offered = {name for name in dir(estimator_checks) if name.startswith("check_")}
    assert {name for name in offered - run if "classifier" not in name} == set(CANNOT_APPLY)
    with pytest.raises(library.InputError, match="sparse"):
        Resampler().fit_resample(sparse.eye(4), [0, 0, 1, 1])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_it_gives_the_rows_of_resample(convert):
    frame = mixed(100, 30).assign(y=lambda f: f.y.map({0: "no", 1: "yes"}))
    X, y = convert(frame.drop(columns="y")), convert(frame)["y"]
    sampler = Resampler("smote+tomek@2:1", random_state=4, shuffle=True)
    new_X, new_y = sampler.fit_resample(X, y)
    expected = library.resample(frame, "y", "smote+tomek@2:1", seed=4, shuffle=True)
    assert (type(new_X), type(new_y)) == (type(X), type(y))
    assert np.asarray(new_X["price"]).tolist() == expected.price.tolist()
    assert (
        np.asarray(new_y).tolist()
        == expected.y.tolist()
        == frame.y[sampler.sample_indices_].tolist()
    )


def test_arrays_keep_their_types_and_a_binned_target_is_blended():
    frame = (blobs(100, 30) * 50).astype("int16")
    X, y = Resampler(bins=[25]).fit_resample(frame[["x0", "x1"]].to_numpy(), frame.x2.to_numpy())
    assert (X.dtype, y.dtype) == (np.int16, np.int16) and (y > 25).mean() == 0.5
    assert set(y) - set(frame.x2)


def test_it_survives_clone_pickle_and_a_grid_search_on_mixed_columns_with_gaps():
    frame = mixed(400, 60)[["price", "age", "city", "member", "y"]].astype({"city": "category"})
    frame.loc[::7, ["price", "city"]] = None
    model = HistGradientBoostingClassifier(max_iter=10)
    pipeline = Pipeline([("balance", Resampler("smote@4:1", random_state=0)), ("model", model)])
    grid = {
        "balance__strategy": ["none", "smote", "undersample@2:1", "enn"],
        "balance__ignore": [None, "age"],
    }
    search = GridSearchCV(pipeline, grid, cv=3, scoring="roc_auc", error_score="raise")
    X = frame.drop(columns="y")
    search.fit(X, frame.y)
    assert search.best_score_ > 0.7 and len(set(search.cv_results_["mean_test_score"])) > 3
    best = search.best_estimator_
    for copy in (pickle.loads(pickle.dumps(best)), clone(best).fit(X, frame.y)):
        assert (copy.predict_proba(X) == best.predict_proba(X)).all()


def test_noise_scores_at_chance_in_your_own_cross_validation():
    frame = blobs(1350, 150, gap=0)
    pipeline = Pipeline([("balance", Resampler("oversample")), ("model", DecisionTreeClassifier())])
    scores = cross_val_score(pipeline, frame.drop(columns="y"), frame.y, scoring="roc_auc")
    assert scores.mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("strategy", [*STRATEGIES, "smote+enn"])
@pytest.mark.parametrize("kind", ["float64", "float32", "int16"])
def test_a_matrix_gives_the_rows_of_the_same_table_in_arrow(strategy, kind):
    frame = blobs(2500, 300, columns=4)
    X = (frame.drop(columns="y") * 50).assign(flag=frame.x0 > 0).astype(kind).set_axis(-frame.index)
    X.iloc[::9, 1] = 0 if kind == "int16" else np.nan
    sampler = Resampler(strategy, shuffle=True, ignore="x3")
    expected = sampler.fit_resample(pa.Table.from_pandas(X, preserve_index=False), frame.y)
    table, labels = sampler.fit_resample(X, frame.y)
    pd.testing.assert_frame_equal(table.reset_index(drop=True), expected[0].to_pandas())
    assert table.x3.equals(X.x3.loc[table.index])
    assert labels.equals(expected[1])
    array = sampler.set_params(ignore="3").fit_resample(np.ascontiguousarray(X), frame.y)[0]
    np.testing.assert_array_equal(array, table, strict=True)


def test_another_byte_order_is_kept_and_a_repeated_name_is_refused():
    x, y = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) % 10 == 0
    swapped = Resampler().fit_resample(x.astype(">f8"), y)[0]
    assert swapped.dtype == ">f8" and (swapped == Resampler().fit_resample(x, y)[0]).all()
    with pytest.raises(BalanceError, match='two columns named "a"'):
        Resampler().fit_resample(pd.DataFrame(x, columns=list("aab")), y)

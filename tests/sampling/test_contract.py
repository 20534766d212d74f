"""What every method promises, on every kind of table."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from balance_cli.sampling.catalog import methods_of
from tests.support import blobs, cells, counts, lines, mixed, resampled, write

UNDERSAMPLERS = [f"undersample --method {m}" for m in methods_of("undersample")]
SMOTES = [f"smote --method {m}" for m in methods_of("smote")]
EXTRAS = ["oversample", "oversample --smooth 0.5", "smote --clean enn", "smote --clean tomek"]
EVERY_METHOD = [*UNDERSAMPLERS, *SMOTES, *EXTRAS, "smote --categories vote"]
CLEANERS = ("tomek", "enn", "renn", "allknn", "cnn", "oss", "ncr")


def all_category():
    frame = blobs(90, 20, columns=5)
    letters = {name: pd.cut(frame[name], 4, labels=[*"pqrs"]) for name in frame.columns[:-1]}
    return frame.assign(**letters).astype(str).astype({"y": int})


def with_gaps():
    frame = mixed(60, 20).astype({"age": "Int64"})
    holes = np.random.default_rng(0).random((80, 3)) < 0.15
    frame[["price", "age", "city"]] = frame[["price", "age", "city"]].mask(holes)
    return frame


TABLES = {
    "numeric": blobs(120, 25).round(3),
    "mixed": mixed(100, 20),
    "all-category": all_category(),
    "missing-value": with_gaps(),
    "duplicate-heavy": blobs(30, 8, columns=2).round(1).sample(160, replace=True, random_state=0),
    "multiclass": blobs(90, 70, 15, 4, gap=1.5).round(3),
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("options", EVERY_METHOD)
def test_contract(options, table):
    frame = TABLES[table].reset_index(drop=True)
    output, lineage, said = resampled(frame, options)
    before, after = counts(frame), counts(output)
    assert (said["before"], said["after"]) == (before, after)
    assert lineage.row.tolist() == list(range(len(output)))
    assert output.y.tolist() == frame.y[lineage.source].tolist()

    # Real rows are the source's bytes; kept ones come first, once each and in order.
    source, written, real = lines("in.csv"), lines("out.csv"), lineage.neighbor.isna()
    assert written[0] == source[0]
    assert [written[1 + row] for row in lineage.row[real]] == [
        source[1 + row] for row in lineage.source[real]
    ]
    kept = lineage.source[: said["kept"]]
    assert real[: said["kept"]].all() and kept.is_unique and kept.is_monotonic_increasing

    rare = [label for label, size in before.items() if size <= len(frame) / len(before)]
    if options.endswith(CLEANERS):
        assert set(frame.index[frame.y.astype(str).isin(rare)]) <= set(kept)
        assert after.keys() == before.keys()
    elif options.startswith("undersample"):
        assert set(after.values()) == {min(before.values())}
    else:
        assert set(after.values()) == {max(before.values())} and len(kept) == len(frame)
    check_new_rows(frame, output[~real], lineage[~real], options)


@pytest.mark.parametrize("name", ["in.parquet", "in.jsonl", "in.arrow"])
@pytest.mark.parametrize("options", EVERY_METHOD)
def test_every_format_gives_the_rows_that_csv_does(options, name):
    frame = TABLES["missing-value"]
    expected, lineage, _ = resampled(frame, options)
    output, own_lineage, _ = resampled(frame, options, name)
    assert own_lineage.equals(lineage)
    pd.testing.assert_frame_equal(output.astype(expected.dtypes), expected)
    if name.endswith(".jsonl"):
        real, source = lineage[lineage.neighbor.isna()], lines(name)
        assert np.array(lines("out.jsonl"))[real.row].tolist() == [source[n] for n in real.source]


def check_new_rows(frame, new, lineage, options):
    source, neighbor = (frame.iloc[lineage[p].astype(int)] for p in ("source", "neighbor"))
    step = lineage.step.to_numpy()
    nearer = np.where(step < 0.5, lineage.source, lineage.neighbor).astype(int)
    original, written = np.array(cells("in.csv")[1:]), np.array(cells("out.csv")[1:])[lineage.row]
    for place, name in enumerate(frame.columns):
        if name not in ("price", "age") and frame[name].dtype != float:
            if "vote" in options:
                assert set(written[:, place]) <= set(original[:, place])
            else:
                assert (written[:, place] == original[nearer, place]).all()
            continue
        values, decimals = new[name].to_numpy(float), {"price": 2, "age": 0}.get(name, 3)
        assert (np.isnan(values) == frame[name].isna().to_numpy()[nearer]).all()
        assert np.array_equal(values, values.round(decimals), equal_nan=True)
        own = frame.groupby("y")[name]
        low, high = (limit[new.y].to_numpy(float) for limit in (own.min(), own.max()))
        assert not (values < low).any() and not (values > high).any()
        if "smooth" not in options:
            start, end = (
                side[name].to_numpy(float, na_value=np.nan) for side in (source, neighbor)
            )
            tick = 0.1 if len(frame) == 160 else 10.0**-decimals
            assert not (
                abs(values - np.clip(start + step * (end - start), low, high)) > 0.51 * tick
            ).any()


RUNS_EACH_LINE = """
import json, sys
from balance_cli.cli.main import make_app
app = make_app()
for line in json.loads(sys.argv[1]):
    assert not app(line.split(), standalone_mode=False)
"""


@pytest.mark.slow
def test_ties_threads_hash_seeds_and_formats_change_nothing():
    frame = mixed(1300, 300).assign(price=lambda f: f.price.round(-1), age=lambda f: f.age // 5)
    for name, jobs in [("in.csv", 1), ("in.parquet", 3)]:
        write(name, frame)
        common = f"{name} -t y --assume-train -q -o out.csv -j {jobs} --lineage {jobs}"
        runs = [f"{options} {common}-{n}.csv" for n, options in enumerate(EVERY_METHOD)]
        env = os.environ | {"PYTHONHASHSEED": str(jobs)}
        subprocess.run(
            [sys.executable, "-c", RUNS_EACH_LINE, json.dumps(runs)], env=env, check=True
        )
    for n, options in enumerate(EVERY_METHOD):
        assert lines(f"1-{n}.csv") == lines(f"3-{n}.csv"), options

"""Parquet from other tools keeps its meaning, and those tools can read what we write."""

import shutil
from datetime import datetime
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import balance, blobs, fails, pl, read, write

FRAME = blobs(160, 40, columns=2).assign(n=range(200))
SPLIT = "-t y --train a.parquet --test b.parquet"


def both_sides(**options):
    parts = [pq.read_table(name, **options) for name in ("a.parquet", "b.parquet")]
    return sorted(pa.concat_tables(parts).to_pylist(), key=lambda row: row["n"])


def with_column(values):
    return pa.table(FRAME).append_column("v", values)


def test_a_far_date_in_a_nested_int96_column_is_unchanged():
    far = pa.array([{"until": [datetime(9999, 12, 31)]}] * 200)
    pq.write_table(with_column(far), "d.parquet", use_deprecated_int96_timestamps=True)
    balance(f"split d.parquet {SPLIT}")
    assert both_sides(coerce_int96_timestamp_unit="us") == with_column(far).to_pylist()


def test_int96_parts_may_differ_in_their_range():
    table = with_column(pa.array([datetime(2020, 1, 1)] * 199 + [datetime(9999, 12, 31)]))
    Path("parts").mkdir()
    for start in (0, 100):
        options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
        pq.write_table(table.slice(start, 100), f"parts/{start:03}.parquet", **options)
    balance(f"split parts {SPLIT}")
    assert both_sides(coerce_int96_timestamp_unit="us") == table.to_pylist()


def test_parts_whose_categories_outgrow_their_codes_stay_readable():
    Path("parts").mkdir()
    for start in (0, 100):
        part = FRAME[start : start + 100]
        part.assign(v=pd.Categorical("s" + part.n.astype(str))).to_parquet(f"parts/{start}.parquet")
    balance(f"split parts {SPLIT}")
    assert [row["v"] for row in both_sides()] == [f"s{n}" for n in range(200)]
    balance("smote parts -t y --assume-train -o out.parquet")
    assert read("out.parquet").v.nunique() == pl.read_parquet("out.parquet")["v"].n_unique() == 200


def test_lists_of_string_views_and_what_polars_writes_come_back():
    views = pa.array([["a", str(n)] for n in range(200)], pa.list_(pa.string_view()))
    pq.write_table(with_column(views), "views.parquet")
    frame = pl.from_arrow(with_column(views)).with_columns(c=pl.lit("a").cast(pl.Categorical))
    frame.write_parquet("polars.parquet")
    for name in ("views.parquet", "polars.parquet"):
        balance(f"split {name} {SPLIT}")
        back = pl.concat(map(pl.read_parquet, ("a.parquet", "b.parquet"))).sort("n")
        assert back.equals(pl.read_parquet(name))
        balance("smote a.parquet -o out.parquet")


@pytest.mark.parametrize("codec", ["zstd", "gzip", "brotli", "none"])
def test_the_codec_survives(codec):
    FRAME.to_parquet("d.parquet", compression=codec)
    balance(f"split d.parquet {SPLIT}")
    old, new = (pq.read_metadata(n).row_group(0).column(0) for n in ("d.parquet", "a.parquet"))
    assert new.compression == old.compression


def test_what_duckdb_writes_keeps_its_type_or_is_refused():
    write("plain.parquet", FRAME)
    values = "uuid() u, to_json(n) j, n::decimal(9, 2) d, time '01:02' t, map {'k': n} m"
    duckdb.sql(f"copy (select *, {values} from 'plain.parquet') to 'd.parquet'")
    balance(f"split d.parquet {SPLIT}")
    ours = duckdb.sql("from read_parquet(['a.parquet', 'b.parquet']) order by n")
    theirs = duckdb.sql("from 'd.parquet' order by n")
    assert (ours.types, ours.fetchall()) == (theirs.types, theirs.fetchall())
    duckdb.sql("copy (select *, to_days(n::int) gap from 'plain.parquet') to 'gaps.parquet'")
    fails("split gaps.parquet -t y", '"gap"', "INTERVAL")


def test_a_period_and_a_duration_keep_their_meaning_in_csv():
    months = pd.period_range("2020-01", periods=200, freq="M")
    gaps = pd.to_timedelta(np.arange(200), "h")
    write("d.parquet", FRAME.assign(month=months, gap=gaps))
    balance("split d.parquet -t y --train a.csv --test b.csv")
    back = pd.concat([read("a.csv"), read("b.csv")]).sort_values("n")
    assert list(back.month) == list(months.astype(str))
    assert list(pd.to_timedelta(back.gap)) == list(gaps)


def test_a_delta_table_is_refused_by_name():
    lake = pytest.importorskip("deltalake", exc_type=ImportError)  # as under Wine
    lake.write_deltalake("table", pa.table(FRAME), partition_by="y")
    lake.DeltaTable("table").delete("n < 50")
    for folder in ("table", "table/y=0"):
        fails(f"split {folder} -t y", "Delta")


@pytest.mark.parametrize(
    ("mark", "name"),
    [(".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_other_table_formats_are_refused_by_name(mark, name):
    for path in (Path("table", mark), Path("table/data/0.parquet")):
        path.parent.mkdir(parents=True)
        write(path, FRAME)
    fails("inspect table -t y", name)
    fails("inspect table/data -t y", name)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")
def test_spark_reads_back_what_it_wrote(monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        plain = spark.range(200).selectExpr(
            "id n", "rand(1) x", "int(id % 5 = 0) y", "timestamp_seconds(id * 99) t"
        )
        mixed = plain.selectExpr("*", "timestamp_ntz '2024-03-01 10:00:00' local")
        plain.write.partitionBy("y").parquet(str(Path("plain").resolve()))
        mixed.coalesce(1).write.parquet(str(Path("mixed").resolve()))
        for name, original in (("plain", plain), ("mixed", mixed)):
            balance(f"split {name} -t y --train {name}-a/ --test {name}-b.parquet")
            paths = [str(Path(path).resolve()) for path in (f"{name}-a", f"{name}-b.parquet")]
            back = spark.read.parquet(*paths).select(original.columns)
            assert sorted(back.collect()) == sorted(original.collect())
            assert back.drop("y").dtypes == original.drop("y").dtypes


def test_ids_that_pandas_keeps_as_a_range_stay_with_their_rows():
    frame = FRAME.set_index(pd.RangeIndex(1001, 1401, 2, name="pid"))
    frame.to_parquet("d.parquet", row_group_size=64)
    balance(f"split d.parquet {SPLIT}")
    assert pd.concat([read("a.parquet"), read("b.parquet")]).sort_index().equals(frame)


def test_an_infinite_date_is_not_written_as_junk():
    write("plain.parquet", FRAME)
    duckdb.sql("copy (select *, date 'infinity' d from 'plain.parquet') to 'd.parquet'")
    fails("split d.parquet -t y --train a.csv --test b.csv", "infinity")

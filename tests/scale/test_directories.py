from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import balance, counts, fails, mixed, read, report, write, write_parts

FRAME = mixed(900, 100)


@pytest.mark.parametrize("command", ["smote", "undersample --method enn", "oversample --shuffle"])
def test_a_directory_gives_the_rows_that_one_file_does(command):
    write("one.parquet", FRAME)
    write_parts("parts", FRAME, 12)
    for marker in ("_SUCCESS", ".part-0.parquet.crc", "_temporary/0/half.parquet"):
        Path("parts", marker).parent.mkdir(parents=True, exist_ok=True)
        write(f"parts/{marker}", b"")
    balance(f"{command} one.parquet -t y -o a.parquet --test-out b.parquet")
    balance(f"{command} parts -t y -o a/ --test-out b/")
    assert read("a").equals(read("a.parquet")) and read("b").equals(read("b.parquet"))
    assert pq.read_table("a").schema.equals(pq.read_schema("one.parquet"))
    assert duckdb.sql("select id from 'a/*.parquet'").df().id.tolist() == read("a").id.tolist()


def test_hive_partitions_are_columns_and_may_be_the_target():
    frame = FRAME.assign(city=FRAME.city.replace({"Lyon": "a b/c", "Graz": None}))
    pq.write_to_dataset(pa.Table.from_pandas(frame), "hive", partition_cols=["y", "city"])
    balance("split hive -t y")
    assert report("smote hive.train -o fit.csv")["after"] == {"0": 720, "1": 720}
    both = pa.concat_tables(map(pq.read_table, ("hive.train", "hive.test"))).to_pandas()
    assert both.sort_values("id")[frame.columns].to_csv(index=False) == frame.sort_values(
        "id"
    ).to_csv(index=False)


def test_conflicting_parts_are_named():
    write_parts("parts", FRAME, 3)
    write("parts/part-2.parquet", FRAME.astype({"age": float}))
    fails("split parts -t y", "parts/part-0.parquet", "parts/part-2.parquet", '"age"')
    Path("none").mkdir()
    fails("split none -t y", "no Parquet parts")


def test_the_rule_holds_for_directories():
    write_parts("parts", FRAME, 3)
    fails("smote parts -t y -o fit/", code=3)
    balance("split parts/ -t y --train train/ --test test/")
    fails("smote test/ -o fit/ --assume-train", code=3)
    fails("smote train -o test", code=3)
    fails("smote train -o train/inside/", "input", code=2)
    balance("smote train -o fit/")
    write("train/extra.parquet", read("test"))
    fails("smote train -o fit/", "changed", code=3)


def test_only_a_directory_that_balance_wrote_is_replaced():
    write("d.parquet", FRAME)
    line = "d.parquet -t y --assume-train -o"
    balance(f"oversample {line} out/")
    Path("out/part-000000.parquet").rename("out/part-000007.parquet")
    write("out/_balance_parts", "part-000007.parquet\n")
    balance(f"undersample {line} out")
    assert counts(read("out")) == {"0": 100, "1": 100}
    write("out/notes.txt", "mine")
    write_parts("theirs", FRAME, 2)
    for folder in ("out", "theirs", "theirs/"):
        fails(f"undersample {line} {folder}", "did not write")
    Path("out/part-000000.parquet").unlink()
    fails("inspect out", "incomplete")

import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from balance_cli.output import apply, shuffling
from balance_cli.tables import arrow
from tests.support import COMMAND, balance, blobs, cells, fails, needs_posix, read, report, write

SIZE = 60


def rich_table():
    chance = np.random.default_rng(0)
    whole = chance.integers(0, 100, SIZE)
    columns = {
        "zoned": pa.array(whole * 10**9, pa.timestamp("us", "Europe/Paris")),
        "day": [date(2024, 1, 1 + n % 28) for n in range(SIZE)],
        "money": pa.array([Decimal(int(n)) / 4 for n in whole], pa.decimal128(38, 18)),
        "never": pa.nulls(SIZE, pa.duration("s")),
        "list": [[int(n)] * int(n % 3) for n in whole],
        "struct": [{"a": int(n), "b": "é"} for n in whole],
        "bytes": [bytes([255, n]) for n in range(SIZE)],
        "small": pa.array(whole, pa.int8(), mask=whole % 7 == 0),
        "single": pa.array((whole / 10).astype(np.float32)),
        "half": pa.array(chance.normal(size=SIZE).astype(np.float16)),
        "long": pa.array(2**63 + whole.astype(np.uint64) + np.arange(SIZE, dtype=np.uint64) * 100),
        "as_text": [f"{n / 4}" if n % 9 else " " for n in whole],
        "view": pa.array(chance.choice(["p", "q", "r"], SIZE).tolist(), pa.string_view()),
        "level": pa.array(chance.choice(["lo", "hi"], SIZE)).dictionary_encode(),
        "y": [n % 5 == 0 for n in range(SIZE)],
    }
    return pa.table(columns).replace_schema_metadata({"owner": "team"})


@pytest.mark.parametrize(
    "command", ["smote", "oversample --shuffle", "oversample --smooth 1", "undersample"]
)
def test_schema_and_cells_are_unchanged(command):
    pq.write_table(rich_table(), "in.parquet", row_group_size=7)
    balance(f"{command} in.parquet -t y --assume-train -o out.parquet --lineage l.csv")
    source, output, lineage = (
        pq.read_table("in.parquet"),
        pq.read_table("out.parquet"),
        read("l.csv"),
    )
    assert output.schema.equals(source.schema, check_metadata=True)
    originals, blended = source.to_pylist(), {"money", "small", "single", "half", "as_text"}
    for row, (_, start, end, step) in zip(output.to_pylist(), lineage.to_numpy(), strict=True):
        nearer = originals[int(end if step > 0.5 else start)]
        differs = {name for name in row if row[name] != nearer[name]}
        assert differs <= (set() if np.isnan(step) else blended)
        assert row["money"] == round(row["money"], 2)
        assert np.float32(round(row["single"], 1)) == np.float32(row["single"])


def test_parquet_to_csv_spells_every_type():
    pq.write_table(rich_table(), "in.parquet")
    balance("smote in.parquet -t y --assume-train -o out.csv")
    header, first, *rest = cells("out.csv")
    row, original = dict(zip(header, first, strict=True)), rich_table().to_pylist()[0]
    assert (row["struct"], row["bytes"], row["never"]) == ('{"a": 85, "b": "é"}', "ff00", "")
    assert (int(row["long"]), Decimal(row["money"])) == (original["long"], original["money"])
    assert datetime.fromisoformat(row["zoned"]) == original["zoned"] and len(rest) == 95


def test_csv_to_parquet_types_columns_and_keeps_codes_and_long_ids():
    rows = [
        f"00{n % 8},{9223372036854775000 + n},{n * 37 % 50},{n}.0,{n % 2 == 0},{n % 4 == 0:d}"
        for n in range(40)
    ]
    write("in.csv", "code,account,count,real,flag,y\n" + "\n".join(rows).replace(",37,", ",NA,"))
    balance("smote in.csv -t y --assume-train -o out.parquet")
    output = pq.read_table("out.parquet")
    assert list(map(str, output.schema.types)) == [
        "string",
        "string",
        "int64",
        "double",
        "bool",
        "int64",
    ]
    assert list(output.to_pylist()[1].values()) == [
        "001",
        "9223372036854775001",
        None,
        1.0,
        False,
        0,
    ]
    balance("oversample out.parquet -o back.csv")
    assert [row[:2] for row in cells("back.csv")[:41]] == [row[:2] for row in cells("in.csv")]


def test_a_pandas_index_never_labels_the_wrong_rows_nor_serves_as_a_feature():
    frame = blobs(30, 30).astype({"y": "Int64"})
    write("ranged.parquet", frame.set_axis(range(100, 160)))
    balance("oversample ranged.parquet -t y --assume-train --shuffle -o out.parquet")
    assert read("out.parquet").index.tolist() == list(range(60))
    assert read("out.parquet").y.dtype == "Int64"
    write("stored.parquet", frame.sample(frac=1, random_state=0))
    said = report("smote stored.parquet -t y --assume-train -o out.parquet")
    assert said["carried"] == {"__index_level_0__": "id"}
    assert read("out.parquet").equals(read("stored.parquet"))


def test_far_future_spark_timestamps_do_not_wrap_around():
    until = [datetime(9999, 12, 31, tzinfo=UTC).replace(tzinfo=None)] * 6
    table = pa.table({"until": until, "y": [0, 0, 0, 0, 1, 1]})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    balance("oversample in.parquet -t y --assume-train -o out.parquet")
    output = pq.read_table("out.parquet", coerce_int96_timestamp_unit="us")
    assert set(output["until"].to_pylist()) == set(until)


def test_broken_parquet_gets_a_message():
    write("in.parquet", blobs(300, 30))
    whole = Path("in.parquet").read_bytes()
    for content in (whole[:-200], b"", b"a,b\n1,2\n", whole[:4] + bytes(3000) + whole[3004:]):
        write("bad.parquet", content)
        fails("split bad.parquet -t y", "bad.parquet", "cut off")
    write("none.parquet", blobs(300, 30).iloc[:0])
    fails("split none.parquet -t y", "no rows")


@pytest.mark.slow
@needs_posix
def test_batches_follow_the_decoded_size_of_a_small_file():
    chance, rows = np.random.default_rng(0), 250_000
    texts = ["".join(chance.choice([*"abcdefg "], 10_000)) for _ in range(20)]
    long = pa.DictionaryArray.from_arrays(chance.integers(0, 20, rows), texts)
    table = pa.table({"text": long, "x": chance.random(rows), "y": chance.random(rows) < 0.1})
    pq.write_table(table, "d.parquet", store_schema=False)  # 2.5 GB once decoded
    # Through a small parent, since a child's peak starts at the size of its own.
    peak = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", peak, *COMMAND, "split", "d.parquet", "-t", "y", "-q", "-j", "2"]
    assert int(subprocess.check_output(line)) * 1024 < 1e9
    assert sum(pq.read_metadata(f"d.{part}.parquet").num_rows for part in ("train", "test")) == rows


@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris", "+05:30", "America/St_Johns"])
def test_zoned_times_are_spelled_alike_with_or_without_arrows_database(zone):
    times = pa.array([0, None, 1_720_000_000_123], pa.timestamp("ms", zone))
    moments = pd.to_datetime([0, 1_720_000_000_123], unit="ms", utc=True).tz_convert(zone)
    first, last = (
        f"{t:%Y-%m-%d %H:%M:%S.%f}"[:-3] + ("Z" if zone == "UTC" else f"{t:%z}") for t in moments
    )
    assert (
        arrow._zoned_text(times).to_pylist()
        == arrow.as_text(times).to_pylist()
        == [first, None, last]
    )


@pytest.mark.parametrize("output", ["a.parquet", "a/", "a.arrow", "a.jsonl"])
@pytest.mark.parametrize("late, kind", [("2.5", float), ("007", str), ("many", str), ("7", int)])
def test_a_type_allows_for_the_last_cell_of_a_long_file(output, late, kind):
    rows = [f"{n % 89},{n % 97}.5,{n % 9 // 8}" for n in range(25_000)]
    Path("in.csv").write_text("\n".join(["n,x,y", *rows, f"{late},1.5,1", ""]))
    balance(f"weigh in.csv -t y --assume-train -o {output}")
    read = {"a.arrow": pd.read_feather, "a.jsonl": partial(pd.read_json, lines=True, dtype=False)}
    cells = read.get(output, pd.read_parquet)(output)["n"].tolist()
    assert (cells[-1], cells[5], type(cells[5])) == (kind(late), kind(5), kind)
    name = output.rstrip("/")
    assert {path.name for path in Path().iterdir()} == {"in.csv", name, f"{name}.balance.json"}


@pytest.mark.parametrize("output", ["parquet", "arrow", "jsonl", "csv.gz"])
def test_a_shuffle_through_a_temporary_file_gives_the_same_rows(output, monkeypatch):
    pq.write_table(rich_table(), "in.parquet", row_group_size=7)
    line = "oversample in.parquet -t y --assume-train --shuffle --count true=900 -o"
    balance(f"{line} held.{output}")
    for name, size in (("LUMP_BYTES", 2000), ("SPAN_BYTES", 9000), ("LEAST_SHARE_BYTES", 1)):
        monkeypatch.setattr(shuffling, name, size)
    monkeypatch.setattr(apply, "MAX_BATCH_BYTES", 20_000)
    balance(f"{line} spilt.{output}")
    load = {"parquet": pq.read_table, "arrow": lambda name: pa.ipc.open_file(name).read_all()}
    held, spilt = (
        load[output](name).to_pylist() if output in load else pa.input_stream(name).read()
        for name in (f"held.{output}", f"spilt.{output}")
    )
    assert held == spilt and len(held) > 900


def test_a_type_allows_for_rows_that_are_not_kept():
    rows = [f"{n % 89},{n % 90 // 89}" for n in range(25_000)]
    Path("in.csv").write_text("\n".join(["n,y", *rows, "2.5,0", ""]))
    balance("undersample in.csv -t y --assume-train -o a.parquet")
    kept = pd.read_parquet("a.parquet")["n"]
    assert kept.dtype == float and 2.5 not in kept.tolist()


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("command", ["weigh", "undersample --ratio 1:2"])
def test_from_csv_a_column_stays_text_where_numbers_would_alter_it(command, late):
    rows = np.arange(25_000)
    odd = rows >= (24_000 if late else 0)
    frame = pd.DataFrame({"user_id": rows + 1, "size": 1e14 + rows / 8, "y": rows % 5 == 0})
    frame["id_11"] = rows % 9 / 4
    spelled = {
        "order_id": np.where(odd, [f"{n}E2" for n in rows], rows.astype(str)),
        "icd_code": np.where(odd, "250.10", "250"),
        "dial": np.where(odd, "+41", "1"),
        "sum": np.where(odd, "1234567890123456.11", "1.11"),
    }
    write("d.csv", frame.assign(**spelled))
    balance(f"{command} d.csv -t y --assume-train -o o.parquet --categorical dial")
    back = read("o.parquet")
    kept = back.user_id - 1
    assert back.id_11.dtype == "float64"
    assert (back.user_id.dtype, back["size"].tolist()) == ("int64", frame["size"][kept].tolist())
    assert all(back[name].tolist() == cells[kept].tolist() for name, cells in spelled.items())


def test_a_folder_of_another_format_is_refused_by_name():
    Path("ds").mkdir()
    write("ds/data-00000.arrow", pd.DataFrame({"y": [0, 1]}))
    fails("inspect ds -t y", "data-00000.arrow", "Name that file")

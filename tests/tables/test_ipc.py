"""Arrow IPC, and binary formats in pipes."""

from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import balance_cli
from tests.support import balance, fails, mixed, write

WRITERS = {"d.feather": pa.ipc.new_file, "d.arrow": pa.ipc.new_stream}


def table():
    rows = pa.Table.from_pandas(mixed(80, 20).astype({"city": "category"}), preserve_index=False)
    rows = rows.append_column("cost", pa.array([Decimal(n) / 4 for n in range(100)]))
    rows = rows.append_column("tags", pa.array([[{"k": n}] for n in range(100)]))
    return rows.replace_schema_metadata({"huggingface": "{}"})


def opened(data):
    return (pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream)(data).read_all()


@pytest.mark.parametrize("name", WRITERS)
def test_the_schema_and_the_form_stay_and_rows_are_those_of_parquet(name):
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with WRITERS[name](name, table().schema, options=options) as writer:
        writer.write_table(table(), max_chunksize=7)
    pq.write_table(table(), "d.parquet")
    for source in (name, "d.parquet"):
        balance(f"smote {source} -t y -o fit.{source} --test-out test.{source} --shuffle")
    for part in ("fit", "test"):
        data = Path(f"{part}.{name}").read_bytes()
        assert data[:4] == Path(name).read_bytes()[:4]
        assert opened(data).schema.equals(table().schema, check_metadata=True)
        assert opened(data).to_pylist() == pq.read_table(f"{part}.d.parquet").to_pylist()


def test_categories_that_change_between_row_groups_fit_one_file():
    Path("d").mkdir()
    for part, city in enumerate("abc"):
        write(f"d/{part}.parquet", mixed(9, 3).assign(city=city).astype({"city": "category"}))
    balance("oversample d -t y --assume-train -o out.arrow")
    assert opened(Path("out.arrow").read_bytes())["city"].to_pylist()[:36] == [
        *"a" * 12,
        *"b" * 12,
        *"c" * 12,
    ]


def test_any_format_can_go_down_a_pipe():
    write("d.csv", mixed(80, 20))
    data, line = Path("d.csv").read_bytes(), "undersample - -t y --assume-train --ratio 9:1 -o - -q"
    for format, start in (("parquet", b"PAR1"), ("arrow", b"\xff" * 4), ("jsonl", b'{"id":')):
        data = balance(f"{line} --format {format}", stdin=data).stdout
        assert data.startswith(start)
    assert len(balance(f"{line} --format csv", stdin=data).stdout.splitlines()) == 101
    fails("oversample d.csv -t y --assume-train -o out.csv --format parquet", "pipe", code=2)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_off_is_named(name):
    with WRITERS[name](name, table().schema) as writer:
        writer.write_table(table(), max_chunksize=50)
    write(name, Path(name).read_bytes()[:-900])
    fails(f"inspect {name} -t y", "cut off")


def stream_of(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def test_streams_joined_end_to_end_are_refused():
    Path("d.arrow").write_bytes(2 * stream_of(pa.table({"y": [0, 1] * 9})))
    fails("inspect d.arrow -t y", "goes on after")


def test_views_of_text_in_categories_and_in_chats_reach_parquet():
    views = pa.array(["ham", "spam"], pa.string_view())
    labels = pa.DictionaryArray.from_arrays(pa.array([0, 0, 0, 1] * 500, pa.uint32()), views)
    chats = [[{"content": f"line {n}"}] * 2 for n in range(2000)]
    kind = pa.large_list(pa.struct({"content": pa.string_view()}))
    Path("d.arrow").write_bytes(stream_of(pa.table({"y": labels, "chat": pa.array(chats, kind)})))
    balance("weigh d.arrow -t y --assume-train -o o.parquet")
    assert pq.read_table("o.parquet").select(["y", "chat"]).to_pydict() == {
        "y": labels.to_pylist(),
        "chat": chats,
    }


def test_a_type_that_parquet_lacks_is_an_error():
    spans = pa.array([pa.MonthDayNano([1, 2, n]) for n in range(20)])
    Path("d.arrow").write_bytes(stream_of(pa.table({"y": [0, 1] * 10, "span": spans})))
    fails("weigh d.arrow -t y --assume-train -o o.parquet", "a column's type")


def test_a_type_that_arrow_cannot_work_on_is_our_own_error_in_the_library():
    runs = pc.run_end_encode(pa.array([n // 9 for n in range(90)]))
    with pytest.raises(balance_cli.InputError, match="run-end"):
        balance_cli.split(pa.table({"runs": runs, "y": [0, 0, 1] * 30}), "y")


def test_the_first_feather_format_is_named():
    Path("old.feather").write_bytes(b"FEA1" + bytes(40))
    fails("inspect old.feather -t y", "version 1")

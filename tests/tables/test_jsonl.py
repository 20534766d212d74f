"""JSON Lines, against Python's `json`."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from balance_cli.tables.jsonl import source
from tests.support import balance, fails, lines, mixed, read, report, write

LONG = 2**70


@pytest.fixture(autouse=True, params=[300, 1 << 20], ids=["many pieces", "one piece"])
def piece_bytes(request, monkeypatch):
    monkeypatch.setattr(source, "PIECE_BYTES", request.param)


def untidy(rows=60):
    """Keys that come late, go missing, change their order or their type."""
    for n in range(rows):
        row = {
            "id": LONG + n,
            "x": n / 4 if n > 20 else n,
            "at": "2024-01-02T03:04:05",
            "ref": n if n % 2 else f"r{n}",
        }
        row |= {
            "meta": {"label": "spam" if n % 5 == 0 else "ham", "depth": {"n": n % 7}},
            "tags": [n, None][: n % 3],
        }
        row |= {"late": 'é "q" \\ \n\u0001 😀'} if n > 40 else {}
        yield dict(reversed(row.items())) if n % 4 == 0 else row


def text_of(rows):
    spaced = (
        json.dumps(r, ensure_ascii=n % 2 == 0, separators=(" , ", ": ")) for n, r in enumerate(rows)
    )
    return "".join(
        f"{line}{' ' * (n % 2)}{chr(13) * (n % 3 == 0)}\n" for n, line in enumerate(spaced)
    )


def objects(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def test_kept_rows_are_the_sources_bytes_whether_plain_packed_or_piped():
    content = text_of(untidy()).encode()
    write("d.jsonl", b"\xef\xbb\xbf" + content.replace(b"\n", b"\n \n", 3).rstrip(b"\n"))
    write("d.ndjson.gz", gzip.compress(content))
    write("clean.jsonl", content)
    for name in ("d.jsonl", "d.ndjson.gz"):
        balance(f"split {name} -t meta.label --train a.jsonl --test b.jsonl")
        assert sorted(lines("a.jsonl") + lines("b.jsonl")) == sorted(lines("clean.jsonl"))
        assert [row["meta"]["label"] for row in objects("b.jsonl")].count("spam") == 2
    piped = balance("oversample - -t meta.label --assume-train -o -", stdin=content).stdout
    assert piped.startswith(content) and set(piped.splitlines()) == set(content.splitlines())


def test_new_rows_keep_the_nesting_and_the_kind_of_each_value():
    write("d.jsonl", text_of(untidy()))
    line = "smote d.jsonl -t meta.label --assume-train --ignore ref -o out.jsonl"
    balance(f"{line} --mark is --add-weights w")
    found, real = objects("out.jsonl"), {row["id"]: row for row in untidy()}
    assert [{k: v for k, v in row.items() if k not in ("is", "w")} for row in found[:60]] == [
        *real.values()
    ]
    for row in found[60:]:
        parent = real[row["id"]]
        assert row["is"] == "new" and row["w"] == 0.25 and row["meta"]["label"] == "spam"
        assert all(row[key] == parent.get(key) for key in ("at", "ref", "tags", "late"))
        assert isinstance(row["meta"]["depth"]["n"], int) and row["x"] * 4 % 1 == 0
    assert any(row["x"] != real[row["id"]]["x"] for row in found[60:])


def test_conversion_loses_no_digit_and_respells_no_text():
    write("d.jsonl", text_of(untidy()))
    for name in ("out.parquet", "out.csv"):
        balance(f"undersample d.jsonl -t meta.label --assume-train --ratio 9:1 -o {name}")
        table = read(name, dtype={"id": str})
        assert table.id.tolist() == [str(LONG + n) for n in range(60)]
        assert set(table["at"]) == {"2024-01-02T03:04:05"} and table.x[59] == 14.75
        assert table.late[59] == [*untidy()][59]["late"] and table["meta.depth.n"][9] == 2
    assert pq.read_table("out.parquet")["tags"].to_pylist()[:3] == [[], [1], [2, None]]


@pytest.mark.parametrize("name", ["d.csv", "d.parquet"])
def test_other_formats_become_objects_with_typed_values(name):
    frame = mixed(30, 10).assign(note='a "b"\\\n\t\x02é', zip="007", share=1.0)
    frame.loc[3, "price"] = None
    write(name, frame)
    balance(f"undersample {name} -t y --assume-train --ratio 9:1 -o out.jsonl")
    found = objects("out.jsonl")
    pd.testing.assert_frame_equal(pd.DataFrame(found), frame)
    assert found[3]["price"] is None


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (b'{"y": 1, "x": }', "is not JSON"),
        (b"[1, 2]", "no JSON object"),
        (b'{"y": 1} {"y": 0}', "is not JSON"),
        (b'{"y": "\xff"}', "not UTF-8"),
        (b'{"x": 3}', "has no label"),
    ],
)
def test_a_bad_line_is_named_by_its_number(bad, words):
    good = [b'{"y": %d, "x": %d}' % (n % 2, n) for n in range(90)]
    write("d.jsonl", b"\n".join([*good[:70], b"", bad, *good[70:]]))
    fails("split d.jsonl -t y", "line 72", words)


def test_an_array_and_an_indented_object_name_the_way_out():
    write("d.json", json.dumps([*untidy()], indent=1))
    fails("inspect d.json -t x", "JSON array", "jq -c '.[]'")
    write("d.json", json.dumps(next(untidy()), indent=1))
    fails("inspect d.json -t x", "line 1", "jq -c .")


def test_an_object_whose_keys_are_data_stays_one_column(monkeypatch):
    monkeypatch.setattr(source, "PIECE_BYTES", 1 << 20)
    write("d.jsonl", text_of({"y": n % 2, "counts": {f"w{n}": n}} for n in range(400)))
    assert list(report("inspect d.jsonl -t y --columns")["files"]["d.jsonl"]["columns"]) == [
        "y",
        "counts",
    ]


def chats(**extra):
    return [
        {"x": n * 0.37, "y": int(n % 5 == 0)} | {key: make(n) for key, make in extra.items()}
        for n in range(200)
    ]


def test_new_rows_keep_quotes_and_copy_lists_and_occasional_objects_exactly():
    rows = chats(
        price=lambda n: f"{n * 1.13:.2f}",
        answer=lambda n: {"text": f"t{n}"} if n % 3 else f"plain {n}",
        turns=lambda n: [{"q": f"q{n}"}, {"n": 1 if n % 2 else 0.5}],
    )
    write("d.jsonl", text_of(rows))
    balance("smote d.jsonl -t y --assume-train -o o.jsonl")
    new = objects("o.jsonl")[200:]
    assert len(new) == 120 and all(isinstance(row["price"], str) for row in new)
    for key in ("answer", "turns"):
        assert {json.dumps(row[key]) for row in new} <= {json.dumps(row[key]) for row in rows}


def test_an_appended_column_may_not_hide_an_object():
    write("d.jsonl", text_of(chats(weight=lambda n: {"kg": n})))
    fails("weigh d.jsonl -t y --assume-train -o o.jsonl", "has a column", code=2)


def test_an_empty_object_in_a_list_reaches_parquet():
    write("d.jsonl", text_of(chats(calls=lambda n: [{"arguments": {}}])))
    balance("weigh d.jsonl -t y --assume-train -o o.parquet")
    assert json.loads(pq.read_table("o.parquet")["calls"][0].as_py()) == [{"arguments": {}}]


@pytest.mark.slow
def test_an_optional_key_may_be_absent_from_a_whole_file_but_a_usual_one_may_not():
    write("d.jsonl", text_of(chats(coupon=lambda n: None if n % 7 else n % 4)))
    write("absent.jsonl", text_of({"x": n + 0.5} for n in range(9)))
    write("null.jsonl", text_of({"x": n + 0.5, "coupon": None} for n in range(9)))
    absent, null = (balance(f"predict d.jsonl {n}.jsonl -t y -o -") for n in ("absent", "null"))
    assert absent.stdout == null.stdout
    write("bare.jsonl", text_of([{"coupon": 1}]))
    fails("predict d.jsonl bare.jsonl -t y -o -", 'no column "x"')


def test_the_steady_keys_of_such_an_object_are_columns_and_new_rows_keep_the_others(monkeypatch):
    monkeypatch.setattr(source, "PIECE_BYTES", 1 << 20)
    others = [{f"k{n}": [n], "*": None} if n % 3 else {} for n in range(250)]
    rows = [{"meta": {**own, "y": n % 5 == 0, "x": n * n % 97}} for n, own in enumerate(others)]
    Path("d.json").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    columns = report("inspect d.json -t meta.y --columns")["files"]["d.json"]["columns"]
    assert sorted(columns) == ["meta.*", "meta.x", "meta.y"]
    balance("split d.json -t meta.y")
    balance("smote d.train.json -o new.jsonl --lineage l.csv")
    real, made = ([json.loads(x)["meta"] for x in lines(n)] for n in ("d.train.json", "new.jsonl"))
    assert len(made) == 320
    for row, (_, start, end, step) in zip(made, read("l.csv").to_numpy(), strict=True):
        assert row | {"x": 0} == real[int(end if step > 0.5 else start)] | {"x": 0}


def test_another_encoding_names_its_flag():
    Path("d.jsonl").write_text('{"y":1}\n{"y":0}\n', "utf-16")
    fails("inspect d.jsonl -t y", "--encoding utf-16")
    assert report("inspect d.jsonl -t y --encoding utf-16")["files"]["d.jsonl"]["rows"] == 2


def test_times_keep_their_spelling_and_their_place_whether_they_come_early_or_late():
    rows = [
        {"y": n % 2, "a": {"n": n, "at": "2024-01-02 03:04:05"}, "day": "2024-01-02"}
        | ({"late": "2024-01-02T03:04:05"} if n > 350 else {})
        for n in range(400)
    ]
    Path("d.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    balance("weigh d.jsonl -t y --assume-train -o d.csv")
    header, *_, last = Path("d.csv").read_text().splitlines()
    assert header == "y,a.n,a.at,day,late,weight"
    assert last == "1,399,2024-01-02 03:04:05,2024-01-02,2024-01-02T03:04:05,1"


@pytest.mark.parametrize("oddity", [{"meta": None}, {"meta": "none"}, {"meta": {"s": 1}}])
@pytest.mark.slow
def test_a_train_files_nested_feature_is_found_however_the_new_file_is_laid_out(
    oddity, monkeypatch
):
    monkeypatch.setattr(source, "PIECE_BYTES", 1 << 20)
    rows = [
        {"meta": {f"k{n}": 1, "s": n % 40 if n % 9 else None}, "y": n % 40 > 30} for n in range(400)
    ]
    bare = [{"meta": {f"j{n}": 1}} for n in range(300)]
    for name, own in {"train": rows, "new": rows, "odd": [*bare, oddity, *rows]}.items():
        Path(f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in own))
    for name in ("new", "odd"):
        balance(f"predict train.jsonl {name}.jsonl -t y --model logistic -o {name}.csv")
    assert read("odd.csv").score[-400:].tolist() == pytest.approx(read("new.csv").score.tolist())
    said = report("inspect odd.jsonl -t meta.s --drop-unlabelled --bins 30")
    assert said["files"]["odd.jsonl"]["rows"] == 355 + (oddity["meta"] == {"s": 1})


def test_half_a_character_is_kept_in_json_and_warned_of_elsewhere():
    cells = ["whole \U0001f600", r"a path \ud83d", "cut \ud83d"] * 4
    lines = "".join(json.dumps({"text": c, "y": n % 2}) + "\n" for n, c in enumerate(cells))
    Path("d.jsonl").write_bytes(lines.encode())
    assert "half" not in balance("split d.jsonl -t y --train a.jsonl --test b.jsonl").err
    assert "line 3 holds half" in balance("split d.jsonl -t y --train a.csv --test b.csv").err

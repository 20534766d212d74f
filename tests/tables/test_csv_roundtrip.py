"""Generated CSV against Python's `csv` module, across the boundaries between pieces."""

import csv
import io
import random

import pyarrow.parquet as pq
import pytest

from balance_cli.operations.inputs import open_file
from balance_cli.settings import Reading
from balance_cli.tables.csv import source
from tests.support import balance, cells, write

ATOMS = ["a", "b7", "é", "日本", " ", ",", ";", "\t", "|", '"', '""', "\n", "\r\n", "\r", "'", "\\"]


def generated(chance, rows, sep, end):
    """The text, written with needless quotes and with stray ones as well as needed ones."""

    def cell():
        text = "".join(chance.choices(ATOMS, k=chance.randrange(5)))
        needs_quotes = text.startswith(('"', " ")) or any(
            mark in text for mark in (sep, "\n", "\r")
        )
        return (
            '"' + text.replace('"', '""') + '"' if needs_quotes or chance.random() < 0.2 else text
        )

    records = [sep.join([cell(), f"r{row}", "pq"[row % 3 == 0], cell()]) for row in range(rows)]
    return end.join([sep.join(["first", "name", "y", "last"]), *records]) + chance.choice([end, ""])


@pytest.mark.parametrize("seed", range(60))
def test_cells_match_the_csv_module(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(source, "PIECE_BYTES", chance.randrange(8, 300))
    monkeypatch.setattr(source, "PIECE_BYTES_PER_COLUMN", 0)
    sep = chance.choice(",;\t|")
    text = generated(chance, 80, sep, chance.choice(["\n", "\r\n", "\r"]))
    write("in.csv", text)
    with open_file("in.csv", Reading()) as opened:
        table = opened.table
        parts = list(table.map(lambda part: part.to_pylist(), table.columns, ""))
        # One column alone is cut out another way.
        lasts = list(table.map(lambda part: part["last"].to_pylist(), ["last"], ""))
    rows = [table.columns] + [list(row.values()) for part in parts for row in part]
    assert len(parts) > 3
    assert [cell for part in lasts for cell in part] == [row[3] for row in rows[1:]]
    assert rows == list(csv.reader(io.StringIO(text, newline=""), delimiter=sep))


@pytest.mark.parametrize("cell", ['"say "no""', '"5" x 7""', '""a""', '"a""b"c'])
def test_text_after_a_closing_quote_is_read_one_way(cell):
    write("in.csv", f"a,b,c,d\n1,2,3,x\n1,2,3,{cell}\n")
    with open_file("in.csv", Reading()) as opened:
        read = [opened.table.head(names, 2)["d"][1].as_py() for names in (["d"], [*"abcd"])]
    assert read == 2 * next(csv.reader([cell]))


@pytest.mark.slow
def test_a_large_file_goes_through_parquet_and_back_unchanged():
    write("in.csv", generated(random.Random(0), 250_000, ",", "\r\n"))
    expected = cells("in.csv")
    balance("split in.csv -t y --test-size 0.5")
    both = cells("in.train.csv")[1:] + cells("in.test.csv")[1:]
    assert sorted(both, key=lambda row: int(row[1][1:])) == expected[1:]
    balance("oversample in.csv -t y --assume-train --ratio 3:1 -o there.parquet")
    assert pq.read_table("there.parquet")["last"].to_pylist() == [
        r[3] or None for r in expected[1:]
    ]
    balance("oversample there.parquet --ratio 3:1 -o back.csv")
    assert cells("back.csv") == expected

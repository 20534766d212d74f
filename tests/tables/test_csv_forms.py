"""Files as people really save them: the clean file's result, or a message that names the cause."""

import bz2
import gzip
import re
import unicodedata
from pathlib import Path

import pyarrow as pa
import pytest

from tests.support import balance, cells, fails, lines, mixed, read, report, write

FRAME = mixed(40, 12).assign(price=lambda f: f.price * 31, y=lambda f: f.y.map({0: "no", 1: "yes"}))
FRAME = FRAME.round(2).replace("Porto", "Évora")
HEADER = list(FRAME.columns)
ROWS = [[str(cell) for cell in row] for row in FRAME.itertuples(index=False)]
for row in ROWS[3::11]:
    row[1] = ""
PRICE, AGE, CITY, LABEL = 1, 2, 3, 7


def table(rows=ROWS, sep=",", end="\n", header=HEADER, quote=""):
    return "".join(
        sep.join(quote + cell + quote for cell in row) + end
        for row in filter(None, [header, *rows])
    )


def changed(column, change, step=1):
    rows = [list(row) for row in ROWS]
    for row in rows[1::step] if step > 1 else rows:
        row[column] = change(row[column])
    return rows


def outcome(content, options="", name="in.csv"):
    """The classes, the columns carried, and every row and step that SMOTE chose."""
    write(name, content)
    line = f"smote {name} -t y -o fit.parquet --test-out held.parquet --lineage l.csv {options}"
    said = report(line)
    fit = read("fit.parquet")
    fit = fit.rename(columns=lambda name: name.strip().lower()).fillna(-1)
    carried = {name.strip().lower(): role for name, role in said["carried"].items()}
    return said["after"], carried, lines("l.csv"), fit.price.tolist(), fit.age.tolist()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("clean"))
        return outcome(table())


def grouped(mark, point):
    return lambda cell: cell and f"{float(cell):,.2f}".translate({44: mark, 46: point})


SAME = {
    "semicolons": table(sep=";"),
    "tabs": table(sep="\t"),
    "bars": table(sep="|"),
    "spaces after": table(sep=", "),
    "spaces before quotes": table(changed(CITY, lambda c: c + ", EU"), sep=", ", quote='"'),
    "trailing separator": table(end=",\n"),
    "trailing separator in rows only": table([[*row, ""] for row in ROWS]),
    "trailing separator in header only": table(header=[*HEADER, ""]),
    "quoted everything": table(quote='"'),
    "quoted line breaks": table(changed(CITY, lambda c: f'"{c}\r\n""old""\n\ntown,"')),
    "stray quotes": table(changed(CITY, lambda c: c + ' 5" disk' * (c == "Lyon"))),
    "byte-order mark": "\ufeff" + table(quote='"'),
    "crlf": table(end="\r\n"),
    "cr": table(end="\r"),
    "mixed line ends": table().replace("no\n", "no\r\n"),
    "no final newline": table()[:-1],
    "blank rows": "\n" + table().replace("yes\n", 'yes\n\n  \n,,,,,,,\n"",""\r\n') + " \t",
    "header case and spaces": table(header=[f" {name.upper()} " for name in HEADER]),
    "label spellings": table(changed(LABEL, lambda c: f" {c.upper()}", 5)),
    "category case": table(changed(CITY, lambda c: f"{c.upper()} ", 3)),
    "unicode form": table(changed(CITY, lambda c: unicodedata.normalize("NFD", c), 2)),
    "whole numbers with points": table(changed(AGE, lambda c: c + ".0", 2)),
    "exponents": table(changed(PRICE, lambda c: c and f"{float(c):.8E}", 2)),
    **{
        f"missing as {word}": table(changed(PRICE, lambda c, word=word: c or word))
        for word in ("NA", "N/A", "NaN", "null", "?", " ")
    },
    "title lines": "Customer export\nRun on 2024-05-01, by finance\n\n" + table(),
    "padded title": "Customer export,,,,,,,\n,,,,,,,\n" + table(),
    "sep line": "sep=;\r\n" + table(sep=";", end="\r\n"),
    "decimal commas": table(changed(PRICE, lambda c: c.replace(".", ",")), sep=";"),
    "thousands commas": table(changed(PRICE, grouped(",", ".")), quote='"'),
    "thousands points": table(changed(PRICE, grouped(".", ",")), sep=";"),
    "thousands spaces": table(changed(PRICE, grouped("\u00a0", ",")), sep="\t"),
    "date spelling": table(changed(6, lambda c: "/".join(c.split("-")[::-1]))),
}


@pytest.mark.parametrize("form", SAME)
def test_same_result_as_the_clean_file(form, clean):
    assert outcome(SAME[form]) == clean


@pytest.mark.parametrize("form", SAME)
def test_output_keeps_the_bytes_and_can_be_read_again(form):
    write("in.csv", SAME[form])
    balance("smote in.csv -t y --assume-train -o out.csv")
    source, output = (Path(name).read_bytes() for name in ("in.csv", "out.csv"))
    filled = [line for line in source.splitlines() if re.search(rb"\d{4}.*(no|yes)", line, re.I)]
    remaining = iter(output.splitlines())
    assert len(filled) >= 52 * (form != "quoted line breaks")
    assert all(line in remaining for line in filled)
    Path("out.csv.balance.json").unlink()
    described = report("inspect out.csv -t y --columns")["files"]["out.csv"]
    assert described["classes"] == {"no": 40, "yes": 40}
    assert list(described["columns"].values())[PRICE]["why"] == "2 decimals"


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (table(sep=";", end="\r\n", quote='"'), r'"\d+";"(\d+\.\d\d)?";"\d+";.*;"yes"\r\n'),
        (table(sep=", "), r"\d+, (\d+\.\d\d)?, \d+, \w+, .*, yes\n"),
        (SAME["decimal commas"], r"\d+;(\d+,\d\d)?;\d+;.*;yes\n"),
        (table(changed(AGE, lambda c: c + ".0"), end=",\n"), r"\d+,[\d.]*,\d+\.0,.*,yes,\n"),
    ],
)
def test_new_rows_use_the_files_dialect(content, pattern):
    write("in.csv", content)
    balance("smote in.csv -t y --assume-train -o out.csv")
    new = lines("out.csv")[53:]
    assert len(new) == 28 and all(re.fullmatch(pattern, line.decode()) for line in new)


UNITS = ["", "EUR", "years", "", "", "", "", "-"]
TOTALS = ["Total", "78000.5", "2600", "", "", "", "", ""]
NEEDS_A_FLAG = {
    "units row": (table([UNITS, *ROWS]), "line 2", "--units-row"),
    "totals row": (table([*ROWS, TOTALS]) + "\n", '"Total"', "--totals-row"),
    "footer": (table() + "52 rows exported\n", "line 54", "--totals-row"),
    "wide title": (table([HEADER, *ROWS], header=[*"abcdefgh"]), "--skip-rows 1", "--skip-rows 1"),
    "stray word": (table(changed(PRICE, lambda c: c or "unknown")), "line 5", '--na "unknown"'),
    "quoted decimal commas": (
        table(changed(PRICE, lambda c: c.replace(".", ",")), quote='"'),
        '"price"',
        "--decimal ,",
    ),
    "windows text": (table().encode("cp1252"), "not UTF-8", "--encoding cp1252"),
    "utf-16": (table().encode("utf-16"), "not UTF-8", "--encoding utf-16"),
    "another separator": (table(sep="^"), "only column", "--sep ^"),
}


@pytest.mark.parametrize("form", NEEDS_A_FLAG)
def test_a_message_names_the_flag_that_gives_the_clean_result(form, clean):
    content, cause, flag = NEEDS_A_FLAG[form]
    write("in.csv", content)
    message = fails("smote in.csv -t y -o out.csv --assume-train")
    assert flag.split()[0] in message and cause in message
    assert outcome(content, flag) == clean


def test_layout_flags_repeated_for_a_file_that_balance_wrote_drop_no_row():
    write("in.csv", "Export\n" + table([UNITS, *ROWS, TOTALS]))
    flags = "-t y --skip-rows 1 --units-row --totals-row"
    balance(f"split in.csv {flags}")
    assert report(f"smote in.train.csv -o out.csv {flags}")["before"] == {"no": 32, "yes": 10}


def test_no_header():
    write("in.csv", table(header=None))
    fails("split in.csv -t y", "line 1", "--no-header")
    balance("split in.csv -t column_8 --no-header")
    assert sorted(lines("in.train.csv") + lines("in.test.csv")) == sorted(lines("in.csv"))
    assert report("smote in.train.csv -o out.csv")["after"] == {"no": 32, "yes": 32}


def test_r_row_names_are_an_id(clean):
    after, carried, *chosen = outcome(table([[f'"{n}"', *row] for n, row in enumerate(ROWS)]))
    assert (after, carried, *chosen) == (clean[0], clean[1] | {"column_1": "id"}, *clean[2:])
    balance("oversample in.csv -t y --assume-train -o out.csv --count yes=500 --shuffle")
    assert report("inspect out.csv")["files"]["out.csv"]["classes"] == {"no": 40, "yes": 500}


def test_repeated_column_names_are_kept_unless_a_flag_means_one():
    write("in.csv", table(header=[*HEADER[:4], "city", *HEADER[5:]]))
    balance("smote in.csv -t y --assume-train -o out.csv")
    assert lines("out.csv")[0] == lines("in.csv")[0]
    fails("smote in.csv -t city --assume-train -o out.csv", 'several columns named "city"')


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_output_keeps_the_encoding(encoding):
    write("in.csv", table().encode(encoding))
    balance(f"split in.csv -t y --encoding {encoding}")
    balance("smote in.train.csv -o out.csv")
    text = Path("out.csv").read_bytes().decode(encoding)
    assert text.startswith("id,") and text.count("\n") == 65
    assert "Évora" in text and "\ufeff" not in text


def with_line(number, text):
    parts = table().splitlines(keepends=True)
    return "".join([*parts[: number - 1], text + "\n", *parts[number:]])


BROKEN = {
    "short row": (with_line(30, "1,2,3"), "line 30 ", "3 cells"),
    "long row": (with_line(31, "1,2,3,a,b,c,d,no,9"), "line 31 ", "9 cells"),
    "short and long": (with_line(9, "1,2,3,a,b,c,no\n1,2,3,a,b,c,d,e,no"), "line 9 ", "7 cells"),
    "unclosed quote": (with_line(20, '1,2,3,a,b,c,d,"no'), "line 20 ", "quote"),
    "quote closed by a later one": (
        with_line(20, '1,2,3,"a,b,c,d,no\n1,2,3,"a",b,c,d,no'),
        "line 20 ",
        "quote",
    ),
    "backslash escapes": (with_line(8, r'1,2,3,"a \"b\", c",b,c,d,no'), "line 8 ", "escape"),
    "repeated header": (table() + table(), "line 54 ", "header"),
    "empty": ("", "empty", ""),
    "blank": ("\n \n", "empty", ""),
    "header only": (table([]), "no rows", ""),
    "one class": (table(changed(LABEL, lambda c: "no")), "one class", '"no"'),
    "NA as a label": (with_line(7, "1,2,3,a,b,c,d,NA"), "line 7 ", "--exact-labels"),
    "workbook": (b"PK\x03\x04" + bytes(99), "workbook", "CSV"),
    "gzip without its suffix": (gzip.compress(table().encode()), "gzip", ".gz"),
    "wrong name": (table(header=[*HEADER[:-1], "yy"]), 'no column "y"', 'Did you mean "yy"'),
}


@pytest.mark.parametrize("form", BROKEN)
def test_a_broken_file_gets_a_message(form):
    content, *mentions = BROKEN[form]
    write("in.csv", content)
    fails("split in.csv -t y", *mentions)


def test_thousands_or_decimals_is_not_guessed():
    write("in.csv", "size;y\n" + "".join(f"{n},{n + 200};{n % 2}\n" for n in range(1, 40)))
    fails("smote in.csv -t y --assume-train -o out.csv", '"1,201"', "--decimal")
    for mark, first in ((",", 1.201), (".", 1201)):
        balance(f"smote in.csv -t y --assume-train -o out.parquet --decimal {mark}")
        assert read("out.parquet")["size"][0] == first


def test_points_between_semicolons_may_mark_thousands():
    write("in.csv", "income;y\n2.400;a\n1.100;a\n950;a\n3.000;a\n900;b\n1.200;b\n")
    fails("smote in.csv -t y --assume-train -o out.csv", '"1.100"', "--decimal ,")
    balance("smote in.csv -t y --assume-train -o out.csv --decimal ,")
    assert all(900 <= int(row[0]) <= 1200 for row in cells("out.csv", ";")[7:])


def test_decimal_commas_are_quoted_between_commas():
    write("in.tsv", SAME["decimal commas"].replace(";", "\t"))
    balance("smote in.tsv -t y --assume-train -o out.csv")
    assert {len(row) for row in cells("out.csv")} == {8}


def test_exact_labels_stay_apart_in_parquet():
    write("in.csv", "x,y\n1,1.1\n5,1.1\n2,1.10\n")
    balance("oversample in.csv -t y --exact-labels --assume-train -o out.parquet")
    assert read("out.parquet").y.tolist() == ["1.1", "1.1", "1.10", "1.10"]


def test_a_column_may_be_named_after_one_of_its_values():
    write(
        "in.csv",
        "text,spam\n" + "".join(f"note {n},{'spam' if n % 4 else 'ham'}\n" for n in range(8)),
    )
    assert report("inspect in.csv -t spam")["files"]["in.csv"]["classes"] == {"ham": 2, "spam": 6}


def test_an_unmarked_totals_row_is_noticed():
    write("in.csv", "x,y\n" + "".join(f"{n},{n % 2}\n" for n in range(30)) + "435,15\n")
    fails("split in.csv -t y", "line 32", "--totals-row")


def test_merged_spellings_are_reported_and_doubtful_ones_stop():
    write("in.csv", "x,y\n1,1\n2,1.0\n3,0\n4,0\n5,1\n")
    said = report("inspect in.csv -t y")
    assert said["files"]["in.csv"]["classes"] == {"0": 2, "1": 3} and '"1.0"' in said["notes"][0]
    write("in.csv", SAME["category case"])
    assert '"city"' in report("smote in.csv -t y --assume-train --dry-run")["notes"][0]
    write("in.csv", "x,y\n" + "".join(f"{n},{letter}\n" for n, letter in enumerate("abcAde" * 3)))
    fails("split in.csv -t y", '"A", "a"', "--exact-labels")
    assert len(report("inspect in.csv -t y --exact-labels")["files"]["in.csv"]["classes"]) == 6


def test_an_exact_column_name_wins():
    write("in.csv", "Kind,kind,x\n" + "a,p,1\nb,q,2\na,r,3\n")
    assert [*report("inspect in.csv -t kind")["files"]["in.csv"]["classes"]] == ["p", "q", "r"]
    fails("inspect in.csv -t KIND", '"Kind", "kind"')


CODECS = {
    "GZ": (gzip.compress, gzip.decompress),
    "bz2": (bz2.compress, bz2.decompress),
    "Zst": (
        lambda data: pa.compress(data, "zstd", asbytes=True),
        lambda data: pa.input_stream(pa.py_buffer(data), "zstd").read(),
    ),
}


@pytest.mark.parametrize("suffix", CODECS)
def test_compression_by_suffix(suffix):
    compress, decompress = CODECS[suffix]
    write("plain.csv", table())
    write(f"in.csv.{suffix}", compress(table().encode()))
    for name in ("plain.csv", f"in.csv.{suffix}"):
        balance(f"split {name} -t y")
    assert decompress(Path(f"in.train.csv.{suffix}").read_bytes()) == b"".join(
        lines("plain.train.csv")
    )
    balance(f"oversample in.train.csv.{suffix} -o out.csv")
    write(f"cut.csv.{suffix}", compress(table().encode())[:-20])
    fails(f"split cut.csv.{suffix} -t y", "cut off")


def test_the_suffix_picks_the_separator():
    write("in.csv", SAME["quoted line breaks"])
    balance("smote in.csv -t y --assume-train -o out.tsv")
    assert cells("out.tsv", "\t")[:53] == cells("in.csv")
    balance("oversample out.tsv -o back.csv")
    assert cells("back.csv") == cells("out.tsv", "\t")
    fails("oversample out.tsv -o out.xlsx", ".parquet", code=2)


def test_a_record_or_a_header_past_the_limit_is_refused():
    write("in.csv", table() + '1,2,3,"' + "x" * (65 << 20))
    assert "64 MiB" in balance("split in.csv -t y", code=1).err
    write("in.csv", table([["0"] * 100_001] * 2, header=[f"c{n}" for n in range(100_001)]))
    fails("split in.csv -t c0", "100,000")
    write("in.csv", "x,y\n" + "".join(f"{n},k{n // 3}\n" for n in range(33_000)))
    fails("split in.csv -t y --exact-labels", "10,000")

from tests.support import balance, blobs, mixed, report, write


def test_files_side_by_side():
    write("a.csv", blobs(1200, 30))
    write("b.parquet", blobs(50, 50, 7))
    files = report("inspect a.csv b.parquet -t y")["files"]
    assert (files["a.csv"]["rows"], files["a.csv"]["ratio"]) == (1230, 40)
    assert files["b.parquet"]["classes"] == {"0": 50, "1": 50, "2": 7}
    table = balance("inspect a.csv b.parquet -t y").out.splitlines()
    assert table[2].replace("█", "").split() == ["0", "1,200", "97.6%", "50", "46.7%"]
    assert table[2].count("█") > table[3].count("█") > 0
    assert table[6].split() == ["ratio", "40:1", "7.14:1"]


def test_max_ratio_is_a_gate_that_still_reports():
    write("a.csv", blobs(120, 30))
    for limit in ("4", "4:1", "80:20", "0.25"):
        balance(f"inspect a.csv -t y --max-ratio {limit}")
    done = balance("inspect a.csv -t y --max-ratio 3.9", code=4)
    assert "120" in done.out and "--max-ratio 3.9" in done.err


def test_columns_gives_role_reason_and_missing_values():
    frame = mixed(40, 10)
    frame.loc[:2, "price"] = None
    write("a.csv", frame)
    columns = report("inspect a.csv -t y --columns --ignore age")["files"]["a.csv"]["columns"]
    assert columns["price"] == {"role": "number", "why": "2 decimals", "missing": 3}
    assert columns["age"] == {"role": "ignored", "why": "--ignore", "missing": 0}

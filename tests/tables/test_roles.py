"""The rules in docs/columns.md."""

import numpy as np
import pandas as pd
import pytest

from tests.support import fails, report, write

SIZE = 300
chance = np.random.default_rng(0)


def some(*values, p=None):
    return chance.choice(values, SIZE, p=p)


def unique(low, high):
    return low + chance.choice(high - low, SIZE, replace=False)


COLUMNS = {
    "income": (unique(20_000, 90_000), "number"),
    "sorted_income": (np.sort(unique(20_000, 90_000)), "number"),
    "amount_paid": (unique(0, 5000), "number"),
    "children": (some(0, 1, 2, 3), "number"),
    "ratio": (chance.random(SIZE), "number"),
    "gappy": (some("1.5", "2.25", "3", "", "?"), "number"),
    "line": (np.arange(1, SIZE + 1), "id"),
    "PassengerId": (unique(0, 9000), "id"),
    "CUSTOMERID": (unique(0, 9000), "id"),
    "order_no": (unique(0, 9000), "id"),
    "patient_nbr": (some(*range(1000, 1100)), "id"),
    "reference": ([f"{n:X}-K" for n in unique(0, 10**6)], "id"),
    "phone": ([f"+44{n}" for n in unique(10**6, 10**7)], "id"),
    "change": (some("+1", "+2", "-3"), "number"),
    "snowflake": (unique(0, 10**6) + 1_700_000_000_000_000_000, "id"),
    "admission_type_id": (some(1, 2, 3, 6), "category"),
    "zip": (some(10001, 94107, 60614), "category"),
    "area": (some("00123", "04500", "75001"), "category"),
    "diagnosis": (some("428", "250.83", "414", "V57", p=[0.4, 0.3, 0.29, 0.01]), "category"),
    "dependents": (some("0", "1", "2", "3+"), "category"),
    "age_band": (some("10-14", "15-19", "20-24"), "category"),
    "month": (some("may", "jun", "oct"), "category"),
    "result": (some("None", "Norm", ">7"), "category"),
    "smoker": (some(0, 1), "flag"),
    "member": (some(True, False), "flag"),
    "comment": ([f"caller said that item {n} was late" for n in range(SIZE)], "text"),
    "signed_up": (some("2024-01-05", "2023-11-30 10:00:00"), "date"),
    "born": (some("Jan 5, 1990", "17 March 1984", "05.03.91"), "date"),
    "order_date": (some(20240105, 20231130, 20220101), "date"),
    "created_at": (unique(1_700_000_000, 1_700_900_000), "date"),
    "Ship Date": (unique(45_000, 46_000) + 0.25, "date"),
    "lap_time": (unique(45_000, 46_000), "number"),
    "version": (some(3), "constant"),
    "blank": (some(""), "constant"),
    "weight": ([*chance.random(SIZE - 1).round(2).astype(str), "heavy"], "unclear"),
    "fee": ([f"${n}.50" for n in unique(0, 900)], "unclear"),
}
FRAME = pd.DataFrame({name: values for name, (values, _) in COLUMNS.items()}).assign(
    y=some(0, 0, 1)
)


def roles(name, options=""):
    columns = report(f"inspect {name} -t y --columns {options}")["files"][name]["columns"]
    return {name: column["role"] for name, column in columns.items()}


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_roles(name):
    write(name, FRAME)
    assert roles(name) == {name: role for name, (_, role) in COLUMNS.items()} | {"y": "target"}


def test_flags_override_and_the_record_remembers_them():
    write("in.csv", FRAME)
    report(
        "split in.csv -t y --ignore fee,Weight --categorical children --numeric area --numeric line"
    )
    found = roles("in.train.csv", "--numeric children")
    assert [found[name] for name in ("fee", "weight", "area", "line", "children")] == (
        ["ignored"] * 2 + ["number"] * 3
    )
    fails("smote in.train.csv -o out.csv --numeric month", '"month"', "line 2")


def test_roles_come_from_the_whole_file_not_its_first_piece():
    rows = "".join(f"{n % 977},{n % 1013},{n % 10 == 0:d}\n" for n in range(600_000))
    write("in.csv", "late_fraction,late_word,y\n" + rows + "0.125,oops,1\n")
    said = report("inspect in.csv -t y --columns")
    assert said["files"]["in.csv"]["columns"]["late_fraction"]["why"] == "3 decimals"
    assert "line 600002" in said["warnings"][0]


def test_a_table_with_no_feature_says_so():
    write("in.csv", FRAME[["PassengerId", "comment", "y"]])
    fails("smote in.csv -t y --assume-train -o out.csv", "no column", "inspect --columns")

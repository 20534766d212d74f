"""--time gives the true order, or refuses."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.support import balance, fails, read, write

DAYS = [
    "%Y-%m-%d", "%y-%m-%d", "%d-%m-%y", "%m-%d-%y", "%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y",
    "%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%Y%m%d", "%y%m%d", "%d%m%y", "%m%d%y", "%d%m%Y", "%m%d%Y",
    "%d %b %Y", "%B %-d, %Y", "%d-%b-%y", "%a, %d %b %Y", "%Y-%m", "%Y.%-m", "%m.%y", "%m/%Y",
    "%b-%Y", "%b %y", "%Y%m", "%-m.%Y", "%y-%m", "%Y",
]  # fmt: skip
CLOCKS = ["", "", " %H:%M", "T%H:%M:%S", " %I:%M %p", " %-I:%M:%S %p"]


def dated(texts):
    return pd.DataFrame({"t": texts, "n": range(len(texts)), "y": np.arange(len(texts)) % 2})


@pytest.mark.parametrize("day", DAYS)
@pytest.mark.slow
def test_any_spelling_gives_the_true_order_or_asks_for_it(day):
    for seed in range(6):
        chance = np.random.default_rng([seed, DAYS.index(day)])
        spelling = day + (chance.choice(CLOCKS) if re.search("[ ./-]%-?d|d[ ./-]", day) else "")
        span = [10, 45, 400, 1500, 4000, 9000][seed] + (0 if "d" in day else 100)
        start = pd.Timestamp("1996") + pd.Timedelta(days=chance.integers(0, 9000))
        minutes = chance.integers(0, max(span, 1200 * (day == "%Y")) * 1440, 150)
        frame = dated((start + pd.to_timedelta(minutes, "m")).strftime(spelling))
        write("d.csv", frame)
        done = balance("split d.csv -t y --time t", code=None)
        if done.returncode:
            assert "--date-format" in done.err
            balance(f"split d.csv -t y --time t --date-format '{spelling.replace('%-', '%')}'")
        train, test = (minutes[read(f"d.{part}.csv").n] for part in ("train", "test"))
        assert train.max() < test.min(), (spelling, seed)


@pytest.mark.parametrize(
    "texts",
    [
        [f"{year}Q{quarter}" for year in (2021, 2022) for quarter in (1, 2, 3, 4)],
        [f"Q{quarter} {year}" for year in (2021, 2022) for quarter in (1, 2, 3, 4)],
        ["Nov-2021", "Dec-2021", "Jan-2022", "Feb-2022", "Mar-2022"],
        [f"1/1/2022 {clock}" for clock in ("12:00 AM", "1:00 AM", "12:00 PM", "1:00 PM")],
        ["2021-W51", "2021-W52", "2022-W01", "2022-W02"],
        ["2021/3/1 오전 11:10:00", "2021/3/1 오후 1:10:00", "2021/3/1 오후 11:00:00"],
        ["2022-11-06 01:30:00 EDT", "2022-11-06 01:10:00 EST", "2022-11-06 01:20:00 EST"],
        ["2021-33", "2021-52", "2022-01"],
        ["33/2021", "52/2021", "14/2022"],
        ["30/12/98", "29/12/99", "15/01/00", "16/01/03"],
    ],
)
def test_a_spelling_that_only_one_order_fits_is_read(texts):
    write("d.csv", dated(np.repeat(texts, 10)).sample(frac=1, random_state=0))
    balance("split d.csv -t y --time t --test-size 0.3")
    assert read("d.train.csv").n.max() < read("d.test.csv").n.min()


@pytest.mark.parametrize(
    ("texts", "spelling"),
    [
        (["22-01-25", "22-04-26", "22-11-03", "23-02-01"], "%y-%m-%d"),
        (["2022.1", "2022.2", "2022.9", "2022.10"], "%Y.%m"),
        (["12252021.0", "1152022.0", "8192022.0", "11302022.0"], "%m%d%Y"),
        (["33.2021", "52.2021", "14.2022", "17.2022"], "%V.%Y"),
        (["251220210000", "150120220000", "190820220000", "301120220000"], "%d%m%Y"),
    ],
)
def test_two_orders_that_fit_are_not_guessed(texts, spelling):
    write("d.csv", dated(np.repeat(texts, 10)))
    fails("split d.csv -t y --time t", f"--date-format '{spelling}'")
    balance(f"split d.csv -t y --time t --date-format {spelling}")
    assert read("d.test.csv").n.min() == 30


def test_a_late_row_that_contradicts_the_first_ones_revises_the_reading():
    days = pd.to_datetime([f"2022-{m}-{d}" for m in range(1, 13) for d in range(1, 13)] * 3)
    days = days.sort_values().append(pd.to_datetime(["2022-12-25"]))
    write("d.csv", dated(days.strftime("%d/%m/%Y")))
    balance("split d.csv -t y --time t")
    assert read("d.train.csv").n.max() < read("d.test.csv").n.min()


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (["25122021", "15012022", "19082022"], "31022021"),
        (["25122021", "15012022", "19082022"], "99999999"),
        (["202011", "202012", "202110"], "20212"),
        (["1675603739", "1675603999"], "1575603739000"),
        (["22.03.2022", "23.04.2022"], "08/12/2022"),
    ],
)
def test_one_odd_time_does_not_change_the_order_of_the_rest(usual, odd):
    write("d.csv", dated([*usual * 10, odd]))
    fails("split d.csv -t y --time t", f'"{odd}"')

"""Counts, ratios and options of the resamplers."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.support import (
    balance,
    blobs,
    counts,
    fails,
    lines,
    mixed,
    read,
    report,
    resampled,
    snapshot,
    write,
)

TRUSTED = "in.csv -t y --assume-train"


@pytest.mark.parametrize(
    ("sizes", "options", "after"),
    [
        ((100, 10), "oversample --ratio 0.29", (100, 29)),
        ((100, 10), "oversample --ratio 0.1", (100, 10)),
        ((100, 10), "smote --ratio 0.05", (100, 10)),
        *(
            ((102, 10), f"oversample --ratio {r}", (102, 26))
            for r in ("80:20", "80/20", "4:1", "1:4")
        ),
        ((200, 50, 10), "undersample --ratio 10:1", (100, 50, 10)),
        ((200, 50, 10), "oversample --ratio 5:1", (200, 50, 40)),
        ((200, 50, 10), "undersample --count 0=70 --ratio 3:1", (70, 30, 10)),
        ((200, 50, 10), "smote --count 2=10 --count 0=250", (250, 200, 10)),
    ],
)
def test_counts(sizes, options, after):
    output, _, said = resampled(blobs(*sizes), options)
    assert counts(output) == said["after"] == {str(c): n for c, n in enumerate(after)}
    assert said["before"] == {str(c): n for c, n in enumerate(sizes)}


def test_oversampling_copies_every_row_about_equally():
    resampled(mixed(103, 10), "oversample")
    assert lines("out.csv")[:114] == lines("in.csv")
    assert set(Counter(lines("out.csv")[114:]).values()) == {9, 10}


def test_undersampling_is_uniform():
    frame = blobs(4000, 400)
    kept = resampled(frame, "undersample")[1].source
    quarters = np.bincount(kept[frame.y[kept].to_numpy() == 0] // 1100)
    assert kept.is_unique and (abs(quarters - 100) < 35).all()


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
@pytest.mark.parametrize("command", ["undersample", "oversample", "smote"])
def test_shuffle_reorders_rows_and_lineage_alike(command, name):
    plain, plain_lineage, _ = resampled(mixed(100, 20), command, name)
    output, lineage, _ = resampled(mixed(100, 20), f"{command} --shuffle", name)

    def rows(frame, lineage):
        return frame.join(lineage.drop(columns="row")).to_csv(index=False).splitlines()

    assert rows(output, lineage) != rows(plain, plain_lineage)
    assert sorted(rows(output, lineage)) == sorted(rows(plain, plain_lineage))


def test_a_dry_run_reports_the_real_counts_and_writes_nothing():
    write("in.csv", blobs(200, 30))
    before = snapshot()
    line = "smote in.csv -t y -o out.csv --test-out test.csv --clean enn"
    said = report(f"{line} --dry-run")
    assert snapshot() == before
    balance(line)
    assert said["after"] == counts(read("out.csv"))


def test_bags_hold_all_rare_rows_and_overlap_as_little_as_possible():
    frame = mixed(100, 30)
    write("in.csv", frame)
    balance(f"undersample {TRUSTED} -o b.csv --bags 5 --lineage l.csv")
    bags = [read(f"b.bag-{n}.csv") for n in range(1, 6)]
    for n, bag in enumerate(bags, 1):
        assert counts(bag) == {"0": 30, "1": 30} and bag.id.is_unique
        assert frame.id[read(f"l.bag-{n}.csv").source].tolist() == bag.id.tolist()
    uses = Counter(id for bag in bags for id in bag.id[bag.y == 0])
    assert Counter(uses.values()) == {1: 50, 2: 50}
    assert Path("b.bag-5.csv.balance.json").exists()


@pytest.mark.parametrize(
    "labels", [("no", "yes"), ("1", "2"), ("-1", "1"), ("False", "True"), ("Some", "None")]
)
def test_labels_work_everywhere_and_are_written_as_they_came(labels):
    write("in.csv", blobs(60, 15).assign(y=lambda f: np.array(labels)[f.y]))
    said = report(f"smote in.csv -t y -o out.csv --test-out t.csv --count={labels[1]}=40")
    assert said["after"] == {labels[0]: 48, labels[1]: 40}
    assert counts(read("out.csv", dtype=str, keep_default_na=False)) == said["after"]
    assert report("evaluate out.csv --test t.csv --model tree")["positive"] == labels[1]


def test_a_blank_label_names_its_line_and_can_be_dropped():
    frame = mixed(40, 10).astype({"y": object})
    frame.loc[frame.index[frame.y == 0][3], "y"] = ""
    write("in.csv", frame)
    line = int(frame.index[frame.y == ""][0]) + 2
    fails(f"smote {TRUSTED} -o out.csv", f"line {line} ", "--drop-unlabelled")
    output, lineage, _ = resampled(frame, "oversample --drop-unlabelled")
    assert counts(output) == {"0": 39, "1": 39}
    assert frame.id[lineage.source].tolist() == output.id.tolist()


@pytest.mark.parametrize(
    "options",
    [
        "undersample --ratio 4",
        "undersample --ratio 0:1",
        "undersample --ratio abc",
        "undersample --count 12",
        "undersample --count 0=0",
        "undersample -k 3",
        "undersample --scale none",
        "undersample --classes 0",
        "undersample --method tomek --ratio 2:1",
        "undersample --method tomek --rule all",
        "undersample --method enn --bags 2",
        "undersample --method nearmiss-4",
        "oversample --smooth -1",
        "oversample --smooth nan",
        "oversample --test-size 0.3",
        "oversample --test-out t.csv",
        "smote --rule majority",
        "smote -k 0",
        "smote --ignore y",
        "smote --ignore x0 --numeric x0",
    ],
)
def test_an_option_that_cannot_apply_is_a_usage_error(options):
    write("in.csv", blobs(30, 10))
    fails(f"{options} {TRUSTED} -o out.csv", code=2)


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ("undersample --count 1=11", "oversample"),
        ("smote --count 0=29", "undersample"),
        ("smote --count 7=29", '"0", "1"'),
        ("oversample --count 1=" + "9" * 30, "limit"),
    ],
)
def test_a_count_that_cannot_be_met(options, mention):
    write("in.csv", blobs(30, 10))
    fails(f"{options} {TRUSTED} -o out.csv", mention)

"""What `make bench` times."""

from typing import NamedTuple


class Job(NamedTuple):
    name: str  # as peers.py knows it
    data: str  # generated, or under real/ in the public data sets
    arguments: str  # for balance; {in} and {out} are filled in
    peers: str = "pandas lean"  # "pandas" and "polars" are in peers.py, and "lean" in lean.py
    output: str = ""  # the output's suffix, if not the input's
    piped: bool = False


TARGETS = {
    "mammography": "class",
    "adult": "income",
    "diabetes_130_hospitals": "readmitted",
    "kddcup99_10pct": "label",
}
VARIANTS = ("adasyn", "borderline-1", "borderline-2", "svm", "kmeans")
SPLIT = "split {in} --train {out} --test {test}"
TO_FILE = "{in} --assume-train -o {out}"
UNDER, OVER, SMOTE = (f"{command} {TO_FILE}" for command in ("undersample", "oversample", "smote"))
SCORES = "evaluate --predictions {in} --score score"
BASICS = {
    "inspect": "inspect {in}",
    "split": SPLIT,
    "undersample": UNDER,
    "oversample": OVER,
    "smote": SMOTE,
}


def method(name, data, peers="polars"):
    arguments = f"{SMOTE if name in VARIANTS else UNDER} --method {name}"
    if name.startswith("smote+"):
        arguments = f"{SMOTE} --clean {name[6:]}"
    return Job(name, data, f"{OVER} --smooth 0.2" if name == "smooth" else arguments, peers)


OTHERS = f"nearmiss-1 nearmiss-2 nearmiss-3 iht centroids smooth {' '.join(VARIANTS)}"
CLEANERS = "tomek enn renn allknn oss ncr smote+enn smote+tomek"

GROUPS = {
    "basics": [
        Job(name, data, line)
        for data in ("1m.csv", "1m.parquet", "1k.csv")
        for name, line in BASICS.items()
    ],
    "methods": [
        *(method(name, "100k.csv") for name in f"{CLEANERS} {OTHERS}".split()),
        method("enn", "300k-narrow.csv"),
        method("cnn", "real/mammography.csv"),
        Job("smotenc", "real/adult.csv", SMOTE, "polars"),
        *(method(name, "5k.csv") for name in ("enn", "adasyn", "svm", "iht")),
    ],
    "compare": [
        Job("compare", f"real/{name}.csv", "evaluate {in} --compare", "pandas")
        for name in ("mammography", "bank-full")
    ],
    "shapes": [
        *(Job("split", f"mixed.{kind}", SPLIT) for kind in ("csv", "parquet", "jsonl")),
        Job("split", "real/bank-full.csv", SPLIT),
        Job("split", "real/diabetes_130_hospitals.csv.gz", SPLIT, output=".csv"),
        *(Job(name, "wide.csv", BASICS[name], "polars lean") for name in ("split", "smote")),
        Job("smote", "wide.parquet", SMOTE, "polars lean"),
        Job("smote", "100-classes.csv", SMOTE, "polars lean"),
        Job("smote", "30-percent.csv", SMOTE, "polars lean"),
        Job("undersample", "1m.csv.gz", UNDER, output=".csv"),
        Job("undersample", "1m.csv", UNDER, piped=True),
        Job("split", "1m.csv", SPLIT, "pandas polars lean", output=".parquet"),
        Job("split", "1m.parquet", SPLIT, "polars lean", output=".csv"),
        Job("split-group", "keyed.csv", f"{SPLIT} --group group", "lean"),
        Job("split-time", "keyed.csv", f"{SPLIT} --time time", "lean"),
        Job("oversample-shuffle", "1m.csv", f"{OVER} --shuffle", "lean"),
        Job("oversample-lineage", "1m.csv", f"{OVER} --lineage lineage.csv", "lean"),
        *(Job(name, "text.jsonl", BASICS[name]) for name in ("split", "oversample")),
        Job("columns", "1m.csv", "inspect {in} --columns"),
        Job("predictions", "predictions.csv", SCORES, "pandas polars"),
    ],
    # No peers: these show how time and memory grow.
    "large": [
        *(
            Job(name, f"10m.{kind}", line, "")
            for kind in ("csv", "parquet")
            for name, line in BASICS.items()
        ),
        Job("split", "10m.one-group.parquet", SPLIT, ""),
        Job("oversample-shuffle", "10m.csv", f"{OVER} --shuffle", ""),
        method("guided", "10m.csv", peers=""),
        *(
            method(name, f"real/{data}.csv.gz", peers="")._replace(output=".csv")
            for data in ("kddcup99_10pct", "diabetes_130_hospitals")
            for name in ("tomek", "enn")
        ),
    ],
}

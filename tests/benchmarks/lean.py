"""The leanest scripts that we can write: `lean.py JOB INPUT TARGET OUTPUT`.

They import only polars and NumPy, check nothing and keep no record.
"""

import sys

import polars as pl

JOB, INPUT, TARGET, OUTPUT = sys.argv[1:]
NEIGHBORS = 5


def read(lazily=False):
    kind = "parquet" if ".parquet" in INPUT else "ndjson" if ".jsonl" in INPUT else "csv"
    options = {"separator": ";"} if "bank" in INPUT else {}
    options |= {"infer_schema": False} if "real" in INPUT else {}  # these are only split or copied
    reader = getattr(pl, f"scan_{kind}" if lazily else f"read_{kind}")
    return reader(sys.stdin.buffer.read() if INPUT == "-" else INPUT, **options)


def write(frame, path=OUTPUT):
    if path.endswith(".parquet"):
        frame.write_parquet(path, compression="snappy")  # as the input, and quicker than zstd
    elif path.endswith(".jsonl"):
        frame.write_ndjson(path)
    else:
        frame.write_csv(path)


def classes(frame):
    """The rows of each, and a source of chance."""
    import numpy as np

    groups = frame.select(TARGET).with_row_index().partition_by(TARGET)
    return [group["index"].to_numpy() for group in groups], np.random.default_rng(0)


def inspect():
    print(read(lazily=True).group_by(TARGET).len().collect())


def columns():
    frame = read()
    print(frame[TARGET].value_counts(), frame.describe())


def split():
    import numpy as np

    frame = read()
    is_test = np.zeros(len(frame), bool)
    if JOB == "split-time":
        when = frame["time"].str.to_datetime()
        is_test = when > when.quantile(0.8)
    elif JOB == "split-group":
        is_test = frame["group"].hash() % 5 == 0
    else:
        by_class, chance = classes(frame)
        for rows in by_class:
            is_test[chance.choice(rows, round(0.2 * len(rows)), replace=False)] = True
    write(frame.filter(~is_test))
    write(frame.filter(is_test), OUTPUT.replace("out.", "test."))


def undersample():
    import numpy as np

    frame = read()
    by_class, chance = classes(frame)
    size = min(map(len, by_class))
    write(frame[np.sort(np.concatenate([chance.choice(c, size, replace=False) for c in by_class]))])


def oversample():
    import numpy as np

    frame = read()
    by_class, chance = classes(frame)
    size = max(map(len, by_class))
    copies = np.concatenate([chance.choice(rows, size - len(rows)) for rows in by_class])
    if JOB == "oversample":
        return write(pl.concat([frame, frame[copies]]))
    rows = np.concatenate([np.arange(len(frame)), copies])
    if JOB == "oversample-shuffle":
        return write(frame[chance.permutation(rows)])
    write(pl.concat([frame, frame[copies]]))
    write(pl.DataFrame({"source": rows}).with_row_index("row"), "lineage.csv")


def nearest(points):
    """Exact, a block of rows at a time."""
    import numpy as np

    points = points.astype(np.float32)
    half_length, found = (points**2).sum(1) / 2, []
    for start in range(0, len(points), 256):
        distance = half_length - points[start : start + 256] @ points.T
        np.fill_diagonal(distance[:, start:], np.inf)
        found.append(np.argpartition(distance, NEIGHBORS)[:, :NEIGHBORS].copy())
    return np.concatenate(found)


def smote():
    frame = read()
    by_class, chance = classes(frame)
    size, parts = max(map(len, by_class)), [frame]
    for rows in (rows for rows in by_class if len(rows) < size):
        points, count = frame[rows].drop(TARGET).to_numpy(order="c"), size - len(rows)
        seeds = chance.integers(len(rows), size=count)
        new = points[nearest(points)[seeds, chance.integers(NEIGHBORS, size=count)]]
        new -= (start := points[seeds])
        new *= chance.random((count, 1))
        new += start
        added = pl.DataFrame(new, frame.drop(TARGET).columns, orient="row")
        parts.append(added.with_columns(frame[TARGET].new_from_index(rows[0], count)))
    write(pl.concat([part.select(frame.columns) for part in parts]))


globals()[JOB.partition("-")[0]]()

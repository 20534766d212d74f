"""Generated inputs for the benchmarks. `python -m tests.benchmarks.data NAME` writes one."""

import gzip
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

# rows, columns and class shares
SHAPES = {
    "1k": (1000, 30, [0.9, 0.1]),
    "5k": (5000, 10, [0.95, 0.05]),
    "100k": (100_000, 30, [0.99, 0.01]),
    "300k-narrow": (300_000, 6, [0.98, 0.02]),
    "1m": (1_000_000, 30, [0.99, 0.01]),
    "10m": (10_000_000, 30, [0.99, 0.01]),
    "20m": (20_000_000, 30, [0.99, 0.01]),
    "wide": (15_000, 2000, [0.95, 0.05]),
    "100-classes": (500_000, 30, 1 / np.arange(1, 101) ** 0.3),
    "30-percent": (200_000, 30, [0.7, 0.3]),
    "keyed": (1_000_000, 30, [0.99, 0.01]),
    "mixed": (1_000_000, 4, [0.98, 0.02]),
    "text": (1_000_000, 1, [0.95, 0.05]),
    "predictions": (5_000_000, 1, [0.98, 0.02]),
}


def frames(shape):
    rows, columns, shares = SHAPES[shape]
    chance = np.random.default_rng(0)
    for start in range(0, rows, 1_000_000):
        size = min(rows - start, 1_000_000)
        y = chance.choice(len(shares), size, p=np.array(shares) / np.sum(shares))
        points = (chance.normal(size=(size, columns)) + 0.5 * (y[:, None] % 3)).round(6)
        frame = pl.DataFrame(points, schema=[f"x{n}" for n in range(columns)]).with_columns(y=y)
        if shape == "keyed":
            seconds = pl.Series(chance.integers(1_600_000_000, 1_700_000_000, size))
            when = pl.from_epoch(seconds).dt.to_string("%Y-%m-%d %H:%M:%S")
            frame = frame.with_columns(group=chance.integers(0, size // 5, size), time=when)
        if shape == "mixed":
            frame = frame.with_columns(**payments(size, chance))
        if shape == "predictions":
            frame = frame.select("y", score=(1 / (1 + (2 - 2 * pl.col("x0")).exp())).round(6))
        if shape == "text":
            frame = pl.DataFrame({"text": sentences(size, chance), "y": y})
        yield frame


def payments(count, chance):
    """Ids, times, amounts with blanks, counts, categories and a note that needs quotes."""

    def words(form, numbers):
        return pl.select(pl.format(form, pl.Series(numbers))).to_series()

    seconds = pl.Series(np.sort(chance.integers(1_600_000_000, 1_700_000_000, count)))
    amounts = np.where(chance.random(count) < 0.05, np.nan, chance.lognormal(3, 1, count).round(2))
    return {
        "payment_id": words("p{}", chance.permutation(count) + 10**7),
        "customer_id": words("c{}", chance.integers(0, count // 8, count)),
        "time": pl.from_epoch(seconds).dt.to_string("%Y-%m-%d %H:%M:%S"),
        "amount": pl.Series(amounts).fill_nan(None),
        "items": pl.Series(chance.poisson(3, count)),
        "online": pl.Series(chance.random(count) < 0.4),
        "city": words("city {}", chance.zipf(1.5, count) % 300),
        "note": words("till {}, by card", chance.integers(0, 12, count)),
    }


def sentences(count, chance):
    """Of 5 to 60 words, from a long-tailed vocabulary."""
    words = pl.Series([np.base_repr(n * 7919 % 10**7, 36).lower() for n in range(20_000)])
    row = np.arange(count).repeat(chance.integers(5, 61, count))
    drawn = pl.DataFrame(
        {"row": row, "word": words.gather(chance.zipf(1.2, len(row)) % len(words))}
    )
    return drawn.group_by("row", maintain_order=True).agg(pl.col("word").str.join(" "))["word"]


def generate(path):
    """Parquet gets pandas' usual layout: snappy, in row groups of a million."""
    shape, *suffixes = path.name.split(".")
    partial = path.with_name("partial")
    if suffixes == ["parts"]:
        partial.mkdir(exist_ok=True)
        halves = (half for frame in frames(shape) for half in frame.iter_slices(500_000))
        for number, half in enumerate(halves):
            pq.write_table(half.to_arrow(), partial / f"part-{number}.parquet")
    else:
        write_file(partial, shape, suffixes)
    shutil.move(partial, path)


def write_file(path, shape, suffixes):
    with path.open("wb") as file:
        if suffixes == ["csv"]:
            for number, frame in enumerate(frames(shape)):
                frame.write_csv(file, include_header=not number)
        elif suffixes == ["jsonl"]:
            for frame in frames(shape):
                frame.write_ndjson(file)
        elif suffixes == ["csv", "gz"]:
            with gzip.open(file, "wb", compresslevel=6) as packed:
                packed.writelines(frame.write_csv().encode() for frame in frames(shape))
        elif suffixes == ["one-group", "parquet"]:
            pq.write_table(pl.concat(frames(shape)).to_arrow(), file, row_group_size=10**8)
        else:
            with pq.ParquetWriter(file, next(frames(shape)).to_arrow().schema) as writer:
                for frame in frames(shape):
                    writer.write_table(frame.to_arrow())


if __name__ == "__main__":
    generate(Path(sys.argv[1]))

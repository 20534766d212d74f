"""Writing data files together with their records."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from xxhash import xxh3_64

from balance_cli.operations.dataset import Dataset
from balance_cli.operations.outcome import Document
from balance_cli.operations.partition import Partition
from balance_cli.runtime.remarks import warn
from balance_cli.runtime.workers import on_cluster
from balance_cli.sampling.arrays import Rows
from balance_cli.sampling.plan import Plan
from balance_cli.tables import storage
from balance_cli.tables.columns.identity import fingerprint
from balance_cli.tables.csv.source import CsvSource
from balance_cli.tables.output.apply import Output, write_outputs
from balance_cli.tables.output.sinks import writes_parquet
from balance_cli.tables.output.staging import Staging, Turn
from balance_cli.tables.records import Record, Split, record_path


@dataclass(frozen=True)
class Product:
    output: Output
    record: Record  # still without its hash and reading options


def base_record(data: Dataset, seed: int) -> Record:
    """What any file made from this dataset inherits."""
    labels = data.labels
    counts = labels.named(labels.counts)
    earlier = data.file.record or Record("train", "", "", {}, {}, seed, [])
    return replace(
        earlier,
        target=labels.column,
        before=counts,
        after=counts,
        seed=seed,
        original=earlier.original if earlier.target == labels.column else {},
        bins=labels.edges or [],
        bins_asked=data.bins_asked,
        roles={name: list(verdict) for name, verdict in data.settled.items()},
    )


def part_products(
    partition: Partition, cut: dict[str, Rows], paths: dict[str, str], step: Document, seed: int
) -> dict[str, Product]:
    """The files of one cut. A role with no path is described but has nowhere to go."""
    data, splitting = partition.data, partition.splitting
    base = base_record(data, seed)
    recognised = fingerprint(data.file.opened.table)
    identity = xxh3_64(recognised.encode())
    for role, rows in cut.items():
        identity.update(role.encode() + data.table.in_source(rows).astype("<i4").tobytes())
    split = Split(identity.hexdigest(), "", recognised, data.file.opened.content_hash(), 0)
    products = {}
    for role, rows in cut.items():
        record = replace(
            base,
            role=role,  # type: ignore[arg-type]
            after=data.labels.named(data.labels.take(rows).counts),
            steps=[*base.steps, {"command": "split", **step}],
            splits=[*base.splits, replace(split, part=role, rows=data.table.source.rows)],
            group=splitting.group or "",
            time=splitting.time or "",
            date_format=splitting.date_format or "",
            duplicates=splitting.duplicates or "",
        )
        products[role] = Product(
            Output(paths.get(role, ""), data.table, Plan(rows), data.labels), record
        )
    return products


def describe(product: Product) -> Document:
    classes = product.record.after
    return {"path": product.output.path, "rows": sum(classes.values()), "classes": classes}


def stage(data: Dataset, products: Sequence[Product], area: Staging) -> None:
    for path in (product.output.path for product in products if on_cluster()):
        if not storage.is_folder(path):
            warn(f"{path} is one file, so this machine writes it. Workers write only directories.")
    hashes = write_outputs([product.output for product in products], area)
    data.file.opened.check_unchanged()
    for product, content_hash in zip(products, hashes, strict=True):
        if not storage.is_stream(path := product.output.path):
            record = replace(product.record, hash=content_hash, reading=_reading_for(data, path))
            area.write(record_path(path), record.to_bytes(), _turn(path, record))


def _turn(path: str, record: Record) -> Turn:
    """Train records go before the data, and held-out ones after it.

    So if the process is killed between renames, a train and a test file that do not belong
    together have records that say so. A file that is new has no old partner to be mistaken for.
    """
    if storage.is_remote(path) and storage.is_folder(path):
        return Turn.LATE_RECORD
    return Turn.LATE_RECORD if record.held_out and storage.exists(path) else Turn.EARLY_RECORD


def _reading_for(data: Dataset, path: str) -> dict[str, Any]:
    """The reading options that the output will need in its turn."""
    source = data.table.source
    reading = asdict(source.reading)
    names = ["na", "exact_labels"]
    if isinstance(source, CsvSource) and not writes_parquet(path, source_is_csv=True):
        names += ["encoding", "decimal", "no_header"]
        names += ["sep"] * (source.layout.dialect.sep not in ",;\t|")
    return {name: reading[name] for name in names if reading[name]}

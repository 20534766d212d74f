"""A directory of Parquet parts, Hive partitions included, as one source."""

import re
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from balance_cli.errors import InputError
from balance_cli.runtime.workers import each
from balance_cli.settings import Reading
from balance_cli.tables import storage
from balance_cli.tables.arrow import texts
from balance_cli.tables.parquet.file import PartFile
from balance_cli.tables.parquet.source import ParquetSource

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
LAKEHOUSES = {
    "_delta_log/": ("a Delta", "polars.scan_delta(TABLE).sink_parquet(FILE)"),
    r"metadata/.*\.metadata\.json": ("an Iceberg", "polars.scan_iceberg(TABLE).sink_parquet(FILE)"),
    r"\.hoodie/": ("a Hudi", 'spark.read.format("hudi").load(TABLE).write.parquet(FOLDER)'),
}


def part_names(folder: str) -> list[str]:
    """The data files, with `part-9` before `part-10`. Markers such as `_SUCCESS` are left out."""

    def is_data(name: str) -> bool:
        hidden = any(s.startswith((".", "_")) and "=" not in s for s in name.split("/"))
        return not hidden and not name.endswith(("_$folder$", ".balance.json"))

    def natural(name: str) -> list[str]:
        return [piece.zfill(30) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]

    return sorted(filter(is_data, storage.files_under(folder)), key=natural)


def listed_parts(folder: str) -> list[str] | None:
    """The parts that balance wrote here; None if it did not write this directory."""
    manifest = f"{storage.resolved(folder)}/{storage.PARTS_LIST}"
    return storage.read_bytes(manifest).decode().split() if storage.exists(manifest) else None


def hash_folder(folder: str) -> str:
    names = part_names(folder)
    paths = [f"{storage.resolved(folder)}/{name}" for name in names]
    return storage.hash_parts(zip(names, each(storage.hash_file, paths, "Checking"), strict=True))


def open_folder(folder: str, reading: Reading) -> ParquetSource:
    names = part_names(folder)
    _refuse_lakehouse(folder)
    if lost := set(listed_parts(folder) or []) - set(names):
        raise InputError(
            f"{folder} is incomplete: {min(lost)} is missing.",
            f"Write it again or, if you removed parts, delete its {storage.PARTS_LIST} too.",
        )
    if not names:
        raise InputError(f"{folder} holds no Parquet parts.", "Check the path.")
    for name in names:
        if storage.FORMATS.get(storage.suffixes(name).format.lower(), "parquet") != "parquet":
            raise InputError(
                f"{folder} holds {name}, and a folder is read only as Parquet parts.",
                "Name that file itself, or move it out of the folder.",
            )
    root = storage.resolved(folder)

    def open_part(name: str) -> PartFile:
        return PartFile.at(f"{folder.rstrip('/')}/{name}", f"{root}/{name}")

    files = list(each(open_part, names, "Listing", "threads"))
    files = [
        replace(file, partition={k: v for k, v in values.items() if k not in file.schema.names})
        for file, values in zip(files, _partitions(names), strict=True)
    ]
    for file in files[1:]:
        _check_same_columns(files[0], file)
    return ParquetSource(folder, files, reading)


def _refuse_lakehouse(folder: str) -> None:
    """These keep removed rows in their folders, and only their logs say which are live."""
    root = storage.resolved(folder)
    names = "\n".join(storage.files_under(root))
    while re.search(r"/([^/]*=[^/]*|data)$", root):  # a partition, or Iceberg's folder of parts
        root = root.rpartition("/")[0]
        for log in ("_delta_log", "metadata", ".hoodie"):
            names += "".join(f"\n{log}/{name}" for name in storage.files_under(f"{root}/{log}"))
    for pattern, (kind, export) in LAKEHOUSES.items():
        if re.search(f"(?m)(^|/){pattern}", names):
            raise InputError(
                f"{folder} holds {kind} table, whose files include rows that were removed.",
                f"Export its live rows to Parquet first, such as with {export}.",
            )


def _partitions(names: list[str]) -> list[dict[str, pa.Array]]:
    """The `key=value` folders above each part; whole numbers if every value of the key is one."""
    pairs = [[s.split("=", 1) for s in name.split("/")[:-1] if "=" in s] for name in names]
    paths = [{unquote(key): unquote(value) for key, value in path} for path in pairs]
    whole = re.compile(rf"0|-?[1-9]\d{{0,17}}|{HIVE_NULL}")
    textual = {key for path in paths for key, value in path.items() if not whole.fullmatch(value)}

    def typed(key: str, value: str) -> pa.Array:
        kind = pa.string() if key in textual else pa.int64()
        return pa.nulls(1, kind) if value == HIVE_NULL else texts([value]).cast(kind)

    return [{key: typed(key, value) for key, value in path.items()} for path in paths]


def _check_same_columns(first: PartFile, other: PartFile) -> None:
    def kinds(file: PartFile) -> dict[str, str]:
        # A category's codes are as wide as its own part needs.
        stored = {f.name: f"{f.type}{'' if f.nullable else ' not null'}" for f in file.schema}
        stored = {name: re.sub(r"indices=\w+, ", "", kind) for name, kind in stored.items()}
        return stored | dict.fromkeys(file.partition, "a partition")

    ours, theirs = kinds(first), kinds(other)
    for column in ours | theirs:
        if ours.get(column) != theirs.get(column):
            raise InputError(
                f'column "{column}" is {ours.get(column, "absent")} in {first.name} '
                f"but {theirs.get(column, 'absent')} in {other.name}.",
                "Write the parts again with one schema.",
            )

"""`balance inspect`."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product

import numpy as np

from balance_cli.errors import UsageError
from balance_cli.operations.dataset import Dataset, load_dataset, open_file
from balance_cli.operations.outcome import Document, Outcome
from balance_cli.runtime.remarks import quoted, warn
from balance_cli.sampling.arrays import Mask
from balance_cli.sampling.quotas import parse_ratio
from balance_cli.settings import Input
from balance_cli.tables.columns.identity import shared_rows
from balance_cli.tables.columns.names import matching_columns


def inspect(paths: Sequence[str], given: Input, columns: bool, max_ratio: str | None) -> Outcome:
    limit = max_ratio and parse_ratio(max_ratio, bare_is_larger=True)
    if len(set(paths)) < len(paths):
        raise UsageError("a file is named twice.", "Name each once.")
    with ExitStack() as stack:
        datasets: list[Dataset] = []
        for path in paths:
            file = stack.enter_context(open_file(path, given.reading))
            like = datasets[0] if datasets and not file.record else None
            datasets.append(load_dataset(file, given, like))
        files = {data.file.path: _describe(data, datasets[0], columns) for data in datasets}
        for train, test in _pairs(datasets):
            if (shared := rows_in_both(train, test)) is not None:
                counts = files[test.file.path].setdefault("shared_rows", {})
                counts[train.file.path] = int(shared.sum())
        for data in datasets:
            data.file.opened.check_unchanged()
    missed = [
        f"{path} has a ratio of {files[path]['ratio'] or np.inf:.4g}, above --max-ratio {max_ratio}"
        for path, counts in ((data.file.path, data.labels.counts.tolist()) for data in datasets)
        if limit and (len(counts) < 2 or max(counts) > limit * min(counts))
    ]
    return Outcome({"command": "inspect", "files": files}, missed)


def _describe(data: Dataset, first: Dataset, columns: bool) -> Document:
    labels, file = data.labels, data.file
    counts = labels.counts.tolist()
    # Side by side, one class needs one name, however each file spells it.
    same = first.labels.index_of(labels.names)
    names = [
        own if c is None else first.labels.names[c]
        for own, c in zip(labels.names, same, strict=True)
    ]
    if np.count_nonzero(counts) < 2:
        warn(f"{quoted(labels.column)} has one class only in {file.name}.")
    if file.record and not file.intact:
        warn(f"{file.name} has changed since its record was written.")
    described: Document = {
        "rows": sum(counts),
        "target": labels.column,
        "role": file.role,
        "classes": dict(zip(names, counts, strict=True)),
        "ratio": max(counts) / min(counts) if len(counts) > 1 and min(counts) else None,
    }
    if labels.edges:
        described["bins"] = labels.edges
    if columns:
        described["columns"] = {
            column.name: {"role": column.role, "why": column.why, "missing": column.profile.missing}
            for column in data.columns
        }
        for problem in filter(None, (column.problem for column in data.columns)):
            warn(str(problem))
    return described


def _pairs(datasets: list[Dataset]) -> list[tuple[Dataset, Dataset]]:
    """Train and test files: by their records, or else the first file against each other one."""
    held_out = [data for data in datasets if data.file.record and data.file.record.held_out]
    tests = held_out or [data for data in datasets[1:] if not data.file.record]
    trains = [data for data in datasets if all(data is not test for test in tests)]
    return list(product(trains, tests))


def rows_in_both(train: Dataset, test: Dataset) -> Mask | None:
    """Which test rows also occur in train; None if the two have no column but the target."""
    names = matching_columns(train.table, test.table)
    if len(names) < 2:
        return None
    return shared_rows((train.table, list(names)), (test.table, list(names.values())))

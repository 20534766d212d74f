"""`--stable-by`: parts by a hash of each key, and what such a split cannot promise."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from balance_cli.operations.dataset import Dataset
from balance_cli.operations.separation import Units, find_units
from balance_cli.runtime import remarks
from balance_cli.runtime.remarks import counted, found_leak, listed, quoted, warn
from balance_cli.sampling.arrays import Codes, Counts, every_row, first_equal
from balance_cli.sampling.splits.stable import parts_by_hash
from balance_cli.schema.stable_keys import key_hashes
from balance_cli.tables.names import find_column

NO_KEY = -1
FAR_OFF = 1 / 3  # of a class's due rows in a part


def stable_parts(
    data: Dataset, shares: Sequence[Fraction], kind: str, seed: int
) -> tuple[Units, Codes]:
    """`kind` is "split" or "folds". A part that is cut again needs other hashes than made it."""
    column = find_column(data.table, str(data.settled.stable_by), "--stable-by")
    record = data.input.record
    earlier = [step["stable"] for step in record.steps if "stable" in step] if record else []
    hashes, missing = key_hashes(data.table, column, "/".join([str(seed), *earlier, kind, ""]))
    parts = np.where(missing, np.int16(NO_KEY), parts_by_hash(hashes, shares))
    if missing.any():
        blanks = counted(int(missing.sum()), "row")
        warn(f"{quoted(column)} is missing in {blanks}; they are only trained on.")
    with remarks.collecting() as said:
        found = find_units(data, shares)
    if spread := int(np.sum(parts != parts[found.first])):
        for leak in said.leaks:
            rows = {
                "twins": "Identical rows",
                "entity": f"Rows alike in {leak.column}",
                "time": f"Rows close in {leak.column}",
            }
            message = (
                f"{rows[leak.kind]} share their label and lie on both sides, since only {column} "
                "decides a row's side. Scores may flatter."
            )
            found_leak(replace(leak, done="reported", message=message, rows=spread))
    return replace(
        found, first=np.where(missing, every_row(len(hashes)), first_equal(hashes))
    ), parts


def warn_if_far_off(
    names: list[str], counts: Counts, held: Counts, share: Fraction, part: str
) -> None:
    due = counts * float(share)
    if off := np.flatnonzero(
        (abs(held - due) > np.maximum(FAR_OFF * due, 1)) & (held > 0)
    ).tolist():
        first, others = off[0], listed(names[label] for label in off[1:])
        has = f"{held[first] / counts[first]:.0%} of class {quoted(names[first])}"
        too = f" (far off too: {others})" if others else ""
        warn(
            f"The {part} has {has}, for a share of {float(share):.0%}{too}. "
            "A stable split meets its shares only on average."
        )

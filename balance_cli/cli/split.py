"""`balance split`."""

import os
from dataclasses import dataclass, replace

from balance_cli.cli.declaring import File
from balance_cli.cli.session import Printing, session
from balance_cli.errors import UsageError
from balance_cli.settings import (
    MAIN,
    SPLITTING,
    Columns,
    Reading,
    Running,
    Splitting,
    Validating,
    option,
)


@dataclass(frozen=True)
class Outputs:
    train: str | None = option(MAIN, "--train FILE", "Default: NAME.train.EXT beside the input.")
    test: str | None = option(MAIN, "--test FILE", "Default: NAME.test.EXT beside the input.")
    valid: str | None = option(SPLITTING, "--valid FILE", "Also write a validation file.")
    out_dir: str | None = option(SPLITTING, "--out-dir DIR", "Where --folds writes.")


def split(
    file: File,
    columns: Columns,
    splitting: Splitting,
    to: Outputs,
    validating: Validating,
    reading: Reading,
    printing: Printing,
    running: Running,
) -> None:
    """Split into train and test files that keep the class shares.

    \b
    Example:
      balance split data.csv -t fraud --train train.csv --test test.csv
    """
    with session(printing, running, to.train, to.test, to.valid) as current:
        from balance_cli.operations import guard
        from balance_cli.operations.products import write_products
        from balance_cli.operations.split import split
        from balance_cli.report.classes import split_report
        from balance_cli.tables import storage

        _check_outputs(to, validating)
        input = current.open(file, reading)
        if validating.folds:
            paths = _fold_paths(file, str(to.out_dir), validating.folds)
        else:
            paths = _part_paths(file, to)
        train = [path for name, path in paths.items() if name.endswith("train")]
        held_out = [path for name, path in paths.items() if not name.endswith("train")]
        guard.allow_outputs([file], held_out, train)
        result = split(input, columns, splitting, validating, running.seed, bool(to.valid))
        if to.out_dir and not storage.is_remote(to.out_dir):
            os.makedirs(to.out_dir, exist_ok=True)
        products = [(paths[name], product) for name, product in result.products.items()]
        write_products(input, products, current.area)
        parts = {name: replace(part, path=paths[name]) for name, part in result.parts.items()}
        current.finish(replace(result, parts=parts), split_report)


def _check_outputs(to: Outputs, validating: Validating) -> None:
    if bool(validating.folds) != bool(to.out_dir):
        raise UsageError("--folds and --out-dir go together.", "Try --folds 5 --out-dir folds.")
    if validating.folds and (to.train or to.test or to.valid):
        raise UsageError(
            "--folds names its own files.", "Hold out a test file first, then cut the train file."
        )
    if validating.valid_size and not to.valid:
        raise UsageError("--valid-size applies only with --valid FILE.", "Add that, or drop it.")


def _part_paths(path: str, to: Outputs) -> dict[str, str]:
    from balance_cli.tables import storage

    if storage.is_stream(path) and not (to.train and to.test):
        raise UsageError("a pipe has no name to give its parts.", "Pass --train and --test.")
    paths = {"train": to.train, "test": to.test} | ({"valid": to.valid} if to.valid else {})
    return {role: name or storage.tagged(path, role) for role, name in paths.items()}


def _fold_paths(path: str, folder: str, folds: int) -> dict[str, str]:
    from balance_cli.operations import guard
    from balance_cli.tables import storage

    ending = (
        "".join(storage.suffixes(path)[1:]) + ("/" if storage.is_folder(path) else "") or ".csv"
    )
    guard.warn_of_leftover(f"{folder.rstrip('/')}/fold-{folds + 1}.train{ending}")
    names = [f"fold-{n + 1}.{role}" for n in range(folds) for role in ("train", "valid")]
    return {name: f"{folder.rstrip('/')}/{name}{ending}" for name in names}

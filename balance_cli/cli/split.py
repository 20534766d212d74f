"""`balance split`."""

import os
from dataclasses import dataclass, replace

from balance_cli.cli.session import CommandOptions, Session
from balance_cli.errors import UsageError
from balance_cli.settings import (
    MAIN,
    READING,
    ROLES,
    RUNNING,
    SPLITTING,
    Splitting,
    argument,
    not_with,
    only_with,
    option,
)


@dataclass(frozen=True, kw_only=True)
class Options(CommandOptions, Splitting):
    FOLDED = (ROLES, READING, RUNNING)
    file: str = argument("FILE")
    train: str | None = option(MAIN, "--train FILE", "Default: NAME.train.EXT beside the input.")
    test: str | None = option(MAIN, "--test FILE", "Default: NAME.test.EXT beside the input.")
    valid: str | None = option(SPLITTING, "--valid FILE", "Also write a validation file.")
    out_dir: str | None = option(SPLITTING, "--out-dir DIR", "Where --folds writes.")


def split(options: Options, session: Session) -> None:
    """Split into train and test files that keep the class shares.

    \b
    Example:
      balance split data.csv -t fraud --train train.csv --test test.csv
    """
    from balance_cli.cli.next_steps import to_evaluate
    from balance_cli.operations import guard
    from balance_cli.operations.products import write_products
    from balance_cli.operations.split import split
    from balance_cli.report.classes import split_report
    from balance_cli.tables import storage

    only_with(options, "valid", "valid_size")
    only_with(options, "out_dir", "folds")
    only_with(options, "folds", "out_dir")
    not_with(options, "folds", "train test valid", "names its own files")
    input = session.open(options.file)
    paths = _fold_paths(options, options.folds) if options.folds else _part_paths(options)
    guard.allow_outputs([options.file], [(n.rpartition(".")[2], path) for n, path in paths.items()])
    result = split(input, options, with_valid=bool(options.valid))
    if options.out_dir and not storage.is_remote(options.out_dir):
        os.makedirs(options.out_dir, exist_ok=True)
    write_products(input, [(paths[n], p) for n, p in result.products.items()], session.area)
    parts = {name: replace(part, path=paths[name]) for name, part in result.parts.items()}
    next_step = None
    if not options.folds:
        fills_folds = (result.separation.groups or len(input.table)) >= 20
        train = result.products["train"].record
        next_step = to_evaluate([paths["train"]], paths["test"], train, fills_folds, options.valid)
    session.finish(replace(result, parts=parts), split_report, next_step)


def _part_paths(to: Options) -> dict[str, str]:
    from balance_cli.tables import storage

    if storage.is_stream(to.file) and not (to.train and to.test):
        raise UsageError("a pipe has no name to give its parts.", "Pass --train and --test.")
    paths = {"train": to.train, "test": to.test} | ({"valid": to.valid} if to.valid else {})
    return {role: name or storage.tagged(to.file, role) for role, name in paths.items()}


def _fold_paths(to: Options, folds: int) -> dict[str, str]:
    from balance_cli.operations import guard
    from balance_cli.tables import storage

    folder, ending = str(to.out_dir).rstrip(storage.SLASHES), "".join(storage.suffixes(to.file)[1:])
    ending = f"{ending}/" if storage.is_folder(to.file) else ending or ".csv"
    guard.warn_of_leftover(f"{folder}/fold-{folds + 1}.train{ending}")
    names = [f"fold-{n + 1}.{role}" for n in range(folds) for role in ("train", "valid")]
    return {name: f"{folder}/{name}{ending}" for name in names}

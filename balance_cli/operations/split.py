"""`balance split`."""

import os
from contextlib import suppress

from balance_cli.errors import UsageError
from balance_cli.operations import guard
from balance_cli.operations.dataset import load_dataset, open_file, require_two_classes
from balance_cli.operations.outcome import Document, Outcome
from balance_cli.operations.partition import (
    HELD_OUT_SHARE,
    check_splitting,
    hold_out,
    holdout_shares,
    make_folds,
)
from balance_cli.operations.publishing import Product, describe, part_products, stage
from balance_cli.runtime.remarks import quoted, warn
from balance_cli.settings import Input, SplitOutputs, Splitting
from balance_cli.tables import storage
from balance_cli.tables.columns.names import folded
from balance_cli.tables.output.staging import staging


def split(path: str, given: Input, splitting: Splitting, to: SplitOutputs, seed: int) -> Outcome:
    check_splitting(splitting)
    _check_outputs(splitting, to)
    shares = holdout_shares(splitting, to.valid and (to.valid_size or HELD_OUT_SHARE))
    with open_file(path, given.reading) as file:
        guard.allow_split(file)
        folds = range(1, (to.folds or 0) + 1)
        cuts = [_fold_paths(path, to, fold) for fold in folds] or [_part_paths(path, to)]
        if to.folds:
            guard.warn_of_leftover(_fold_paths(path, to, to.folds + 1)["train"])
        held_out = [name for cut in cuts for role, name in cut.items() if role != "train"]
        train = [cut["train"] for cut in cuts]
        guard.allow_outputs([path], held_out, train)
        data = load_dataset(file, given)
        require_two_classes(data)
        splitting = _following(data.splitting, splitting)
        if to.folds:
            partition = make_folds(data, splitting, to.folds, seed)
        else:
            partition = hold_out(data, splitting, shares, seed)

        products: dict[str, Product] = {}
        for number, (cut, paths) in enumerate(zip(partition.cuts, cuts, strict=True), 1):
            step: Document = {f"{role}_size": float(shares[role]) for role in [*shares][1:]}
            step = {"fold": number, "folds": to.folds} if to.folds else step
            for role, product in part_products(partition, cut, paths, step, seed).items():
                products[f"fold-{number}.{role}" if to.folds else role] = product
        if to.out_dir and not storage.is_remote(to.out_dir):
            with suppress(FileExistsError):
                os.makedirs(to.out_dir)
        with staging() as area:
            stage(data, list(products.values()), area)

    labels = partition.data.labels
    return Outcome(
        {
            "command": "split",
            "file": path,
            "target": labels.column,
            "classes": labels.named(labels.counts),
            "parts": {name: describe(product) for name, product in products.items()},
            **({"bins": labels.edges} if labels.edges else {}),
            **partition.details,
        }
    )


def _check_outputs(splitting: Splitting, to: SplitOutputs) -> None:
    if bool(to.folds) != bool(to.out_dir):
        raise UsageError("--folds and --out-dir go together.", "Try --folds 5 --out-dir folds.")
    if to.folds and (to.train or to.test or to.valid or splitting.test_size):
        raise UsageError(
            "--folds names and sizes its own files.",
            "Hold out a test file first, then cut the train file into folds.",
        )
    if to.valid_size and not to.valid:
        raise UsageError("--valid-size applies only with --valid FILE.", "Add that, or drop it.")


def _following(earlier: Splitting, asked: Splitting) -> Splitting:
    """A train file is cut again the way that it was cut, unless told another column."""
    column = earlier.group or earlier.time
    if column and asked.duplicates:
        raise UsageError(
            f"this file was split by {quoted(column)}, which --duplicates would undo.", "Drop it."
        )
    if not (asked.group or asked.time or asked.duplicates):
        return earlier
    if column and folded(column) != folded(asked.group or asked.time or ""):
        warn(f"The earlier split kept {quoted(column)} apart, and this one does not.")
    return asked


def _part_paths(path: str, to: SplitOutputs) -> dict[str, str]:
    if storage.is_stream(path) and not (to.train and to.test):
        raise UsageError("a pipe has no name to give its parts.", "Pass --train and --test.")
    paths = {"train": to.train, "test": to.test} | ({"valid": to.valid} if to.valid else {})
    return {role: name or storage.tagged(path, role) for role, name in paths.items()}


def _fold_paths(path: str, to: SplitOutputs, fold: int) -> dict[str, str]:
    ending = "".join(storage.suffixes(path)[1:]) + "/" * storage.is_folder(path) or ".csv"
    folder = str(to.out_dir).rstrip("/")
    return {role: f"{folder}/fold-{fold}.{role}{ending}" for role in ("train", "valid")}

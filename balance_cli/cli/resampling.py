"""What `undersample`, `oversample` and `smote` share."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from balance_cli.cli.session import Printing, session
from balance_cli.errors import UsageError
from balance_cli.sampling.catalog import methods_of
from balance_cli.settings import (
    MAIN,
    REPORTS,
    SPLITTING,
    Columns,
    Reading,
    Recipe,
    Resampling,
    Running,
    Splitting,
    flag_of,
    option,
    options_given,
    switch,
)


@dataclass(frozen=True)
class Outputs:
    output: str | None = option(
        MAIN, "-o --output FILE", "The suffix picks the format; - is a pipe."
    )
    test_out: str | None = option(MAIN, "--test-out FILE", "Split first, and write test rows here.")
    dry_run: bool = switch(MAIN, "--dry-run", "Report the counts, and write nothing.")
    train_out: str | None = option(
        SPLITTING, "--train-out FILE", "With --test-out: the plain train rows."
    )
    lineage: str | None = option(REPORTS, "--lineage FILE", "Each row's source row or parents.")


@dataclass(frozen=True)
class Shared:
    to: Outputs
    columns: Columns
    asked: Resampling
    splitting: Splitting
    reading: Reading
    printing: Printing
    running: Running


def method_names(command: str) -> Any:
    """As a type, so that typer checks and completes them."""
    return Literal[tuple(methods_of(command))]


def run(file: str, recipe: Recipe, shared: Shared) -> None:
    to = shared.to
    with session(
        shared.printing, shared.running, to.output, to.test_out, to.train_out, to.lineage
    ) as current:
        from balance_cli.operations import guard
        from balance_cli.operations.products import write_products
        from balance_cli.operations.resample import resample
        from balance_cli.output.lineage import write_lineage
        from balance_cli.report.classes import resample_report

        _check_outputs(to, shared.splitting)
        paths, lineages = _per_bag(to.output, recipe.bags), _per_bag(to.lineage, recipe.bags)
        input = current.open(file, shared.reading)
        held_out, plain = ([name] if name else [] for name in (to.test_out, to.train_out))
        guard.allow_outputs([file], held_out, plain, paths + lineages)
        if recipe.bags and to.output:
            guard.warn_of_leftover(_per_bag(to.output, recipe.bags + 1)[-1])
        split_first = shared.splitting if to.test_out else None
        result = resample(
            input, shared.columns, recipe, shared.asked, shared.running.seed, split_first
        )
        part_paths = {"train": to.train_out or "", "test": to.test_out or ""}
        parts = {n: replace(part, path=part_paths[n]) for n, part in (result.parts or {}).items()}
        if not to.dry_run:
            products = list(zip(paths, result.products, strict=True))
            products += [
                (part_paths[n], p) for n, p in result.part_products.items() if part_paths[n]
            ]
            write_products(input, products, current.area)
            for path, product in zip(lineages, result.products, strict=False):
                write_lineage(path, product.output, current.area)
        result = replace(result, outputs=paths, dry_run=to.dry_run, parts=parts or None)
        current.finish(result, resample_report)


def _check_outputs(to: Outputs, splitting: Splitting) -> None:
    if not to.output and not to.dry_run:
        raise UsageError("-o/--output is missing.", "Name a file, or - for standard output.")
    needs_split = [*options_given(splitting), *(["train_out"] if to.train_out else [])]
    if needs_split and not to.test_out:
        flag = flag_of(needs_split[0])
        raise UsageError(f"{flag} applies only with --test-out.", "Add that, or drop it.")


def _per_bag(path: str | None, bags: int | None) -> list[str]:
    from balance_cli.tables import storage

    if not path or not bags:
        return [path] if path else []
    if storage.is_stream(path):
        raise UsageError("--bags writes several files, so it needs a name.", "Try -o train.csv.")
    return [storage.tagged(path, f"bag-{n + 1}") for n in range(bags)]

"""What `undersample`, `oversample`, `smote` and `weigh` share."""

from dataclasses import dataclass, fields, replace

from balance_cli.cli.session import CommandOptions, Session
from balance_cli.errors import UsageError
from balance_cli.settings import (
    MAIN,
    REPORTS,
    SPLITTING,
    HoldingOut,
    Resampling,
    argument,
    not_with,
    only_with,
    option,
    part_of,
    switch,
)


@dataclass(frozen=True, kw_only=True)
class ResamplerOptions(CommandOptions, HoldingOut, Resampling):
    file: str = argument("FILE")
    output: str | None = option(
        MAIN, "-o --output FILE", "Required. Its suffix is the format; - is a pipe."
    )
    test_out: str | None = option(
        MAIN,
        "--test-out FILE",
        "Split first, as the Splitting options say, and write test rows here.",
    )
    dry_run: bool = switch(MAIN, "--dry-run", "Report the counts, and write no table.")
    train_out: str | None = option(SPLITTING, "--train-out FILE", "Write the plain train rows too.")
    lineage: str | None = option(REPORTS, "--lineage FILE", "Each row's source row or parents.")


def run(options: ResamplerOptions, session: Session) -> None:
    from balance_cli.cli.next_steps import to_evaluate
    from balance_cli.operations import guard
    from balance_cli.operations.products import write_products
    from balance_cli.operations.resample import resample
    from balance_cli.output.columns import write_lineage
    from balance_cli.report.classes import resample_report
    from balance_cli.report.pictures import plot_format, write_scatter

    if not options.output and not options.dry_run:
        raise UsageError("-o/--output is missing.", "Name a file, or - for standard output.")
    only_with(options, "test_out", " ".join(["train_out", *(f.name for f in fields(HoldingOut))]))
    not_with(options, "assume_train", "test_out", "says that the file is split already")
    plot_format(options.plot)
    paths, lineages = (_per_bag(path, options.bags) for path in (options.output, options.lineage))
    input = session.open(options.file)
    part_paths = {"train": options.train_out or "", "test": options.test_out or ""}
    outputs = [(purpose, path) for purpose, path in part_paths.items() if path]
    others = [*paths, *lineages, *filter(None, [options.plot])]
    guard.allow_outputs([options.file], outputs + [("other", path) for path in others])
    if options.bags and options.output:
        guard.warn_of_leftover(_per_bag(options.output, options.bags + 1)[-1])
    result = resample(input, options, part_of(options, HoldingOut) if options.test_out else None)
    if not options.dry_run:
        products = list(zip(paths, result.products, strict=True))
        products += [(part_paths[n], p) for n, p in result.part_products.items() if part_paths[n]]
        write_products(input, products, session.area)
        for path, product in zip(lineages, result.products, strict=False):
            write_lineage(path, product.output, session.area)
    write_scatter(result, options.plot, session.area)
    parts = {
        name: replace(part, path=part_paths[name]) for name, part in (result.parts or {}).items()
    }
    result = replace(result, outputs=paths, dry_run=options.dry_run, parts=parts or None)
    trains = [options.file, *paths[:1]] if input.intact and not options.test_out else paths[:1]
    record = result.products[0].record
    next_step = (
        None if options.dry_run else to_evaluate(trains, options.test_out, record, compare=False)
    )
    session.finish(result, resample_report, next_step)


def _per_bag(path: str | None, bags: int | None) -> list[str]:
    from balance_cli.tables import storage

    if not path or not bags:
        return [path] if path else []
    if storage.is_stream(path):
        raise UsageError("--bags writes several files, so it needs a name.", "Try -o train.csv.")
    return [storage.tagged(path, f"bag-{n + 1}") for n in range(bags)]

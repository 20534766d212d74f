"""`balance undersample`, `oversample` and `smote`."""

from dataclasses import asdict, dataclass, field, replace

import numpy as np

from balance_cli.errors import UsageError
from balance_cli.operations import guard
from balance_cli.operations.dataset import Dataset, load_dataset, open_file, require_two_classes
from balance_cli.operations.outcome import Document, Outcome
from balance_cli.operations.partition import check_splitting, hold_out, holdout_shares
from balance_cli.operations.publishing import Product, base_record, describe, part_products, stage
from balance_cli.runtime.remarks import note, quoted, warn
from balance_cli.runtime.workers import on_cluster
from balance_cli.sampling import catalog
from balance_cli.sampling.arrays import every_row
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.planning import Planned, Request, make_plans
from balance_cli.settings import Input, Recipe, ResampleOutputs, Splitting
from balance_cli.tables import storage
from balance_cli.tables.columns.features import Encoding, load_features
from balance_cli.tables.output.apply import Output
from balance_cli.tables.output.lineage import write_lineage
from balance_cli.tables.output.staging import staging
from balance_cli.tables.records import Record


@dataclass(frozen=True)
class _Start:
    """The rows to resample and, under --test-out, the split that made them."""

    train: Dataset
    record: Record
    parts: list[Product] = field(default_factory=list)
    details: Document = field(default_factory=dict)


def resample(
    path: str, given: Input, recipe: Recipe, to: ResampleOutputs, splitting: Splitting, seed: int
) -> Outcome:
    _check_options(recipe, to, splitting)
    paths, lineages = (_per_bag(name, recipe.bags) for name in (to.output, to.lineage))
    with open_file(path, given.reading) as file:
        guard.allow_resampling(file, to)
        held_out, plain = ([name] if name else [] for name in (to.test_out, to.train_out))
        guard.allow_outputs([path], held_out, plain, paths + lineages)
        if recipe.bags and to.output:
            guard.warn_of_leftover(_per_bag(to.output, recipe.bags + 1)[-1])
        data = load_dataset(file, given)
        require_two_classes(data)
        start = (
            _split_first(data, splitting, to, seed)
            if to.test_out
            else _Start(data, base_record(data, seed))
        )
        data = start.train
        planned = _plan(data, recipe, seed)
        if not to.dry_run:
            products = [
                Product(_output(name, data, plan, to, seed), _record(start, recipe, plan))
                for name, plan in zip(paths, planned.plans, strict=True)
            ]
            with staging() as area:
                stage(data, products + start.parts, area)
                for name, product in zip(lineages, products, strict=False):
                    write_lineage(name, product.output, area)
        return Outcome(_document(data, recipe, planned, paths, to.dry_run) | start.details)


def _split_first(data: Dataset, splitting: Splitting, to: ResampleOutputs, seed: int) -> _Start:
    shares = holdout_shares(splitting, None)
    partition = hold_out(data, splitting, shares, seed)
    (cut,) = partition.cuts
    paths = {role: path for role, path in (("train", to.train_out), ("test", to.test_out)) if path}
    parts = part_products(partition, cut, paths, {"test_size": float(shares["test"])}, seed)
    require_two_classes(train := partition.data.take(cut["train"]))
    details = {"parts": {role: describe(part) for role, part in parts.items()}, **partition.details}
    return _Start(train, parts["train"].record, [parts[role] for role in paths], details)


def _check_options(recipe: Recipe, to: ResampleOutputs, splitting: Splitting) -> None:
    catalog.check_recipe(recipe)
    check_splitting(splitting)
    if not to.output and not to.dry_run:
        raise UsageError("-o/--output is missing.", "Name a file, or - for standard output.")
    for name, value in {**asdict(splitting), "train_out": to.train_out}.items():
        if value and not to.test_out:
            flag = "--" + name.replace("_", "-")
            raise UsageError(f"{flag} applies only with --test-out.", "Add that, or drop it.")
    if to.test_out and to.assume_train:
        raise UsageError(
            "--assume-train says that the file is split already, and --test-out that it is not.",
            "Choose one.",
        )
    if recipe.bags and any(name and storage.is_stream(name) for name in (to.output, to.lineage)):
        raise UsageError("--bags writes several files, so it needs a name.", "Try -o train.csv.")
    if on_cluster() and to.shuffle:
        raise UsageError(
            "--shuffle cannot be spread over a cluster: it holds every row in one place.",
            "Drop --shuffle or --scheduler.",
        )
    if on_cluster() and catalog.METHODS[recipe.method].fits_model:
        raise UsageError(
            f"{recipe.method} cannot be spread over a cluster: it fits one model to all rows.",
            "Drop --scheduler, or choose another --method.",
        )


def _per_bag(path: str | None, bags: int | None) -> list[str]:
    if not path:
        return []
    return [storage.tagged(path, f"bag-{n + 1}") for n in range(bags)] if bags else [path]


def _plan(data: Dataset, recipe: Recipe, seed: int) -> Planned:
    labels = data.labels
    if on_cluster() and (recipe.clean or catalog.METHODS[recipe.method].reads == "all rows"):
        note("The cluster ran the neighbour search; the features were also held on this machine.")
    return make_plans(
        Request(
            recipe,
            labels.codes,
            labels.names,
            load=lambda rows: load_features(data.table.subset(rows), data.encoding),
            seed=seed,
            fixed_counts={labels.find(n, "--count"): c for n, c in map(_count, recipe.count)},
            edited_classes=[labels.find(name, "--classes") for name in recipe.classes],
        )
    )


def _count(text: str) -> tuple[str, int]:
    label, _, count = text.rpartition("=")
    digits = count.strip().replace("_", "").replace(",", "")
    if not label or not digits.isdecimal() or len(digits) > 100 or not int(digits):
        raise UsageError(
            f"--count {text} is not LABEL=N with N at least 1.", "Try --count fraud=5000."
        )
    return label, int(digits)


def _output(path: str, data: Dataset, plan: Plan, to: ResampleOutputs, seed: int) -> Output:
    order = Chance(seed).about("shuffle").shuffled(every_row(len(plan))) if to.shuffle else None
    encoding = _blended_columns(data) if plan.makes_rows else None
    return Output(path, data.table, plan, data.labels, encoding, order)


def _blended_columns(data: Dataset) -> Encoding:
    """A binned target is no feature, but new rows blend it like one."""
    target = [column for column in data.columns if column.role == "target" and data.labels.edges]
    return replace(data.encoding, numbers=data.encoding.numbers + target)


def _record(start: _Start, recipe: Recipe, plan: Plan) -> Record:
    data, earlier, labels = start.train, start.record, start.train.labels
    before = labels.named(labels.counts)
    step = {"command": catalog.command_for(recipe.method), "method": _method_name(recipe)}
    # New rows repeat their parents' ids, which would no longer look like ids.
    columns = data.columns if catalog.needs_features(recipe) else []
    found = {c.name: [c.role, c.why] for c in columns if c.role in ("id", "text", "date")}
    return replace(
        earlier,
        role="resampled",
        before=before,
        after=labels.named(plan.counts(labels.codes, len(labels.names))),
        original=earlier.original or before,
        origin=earlier.origin or ("" if earlier.splits else data.file.opened.content_hash()),
        steps=[*earlier.steps, step | catalog.options_given(recipe)],
        roles=earlier.roles | found,
    )


def _method_name(recipe: Recipe) -> str:
    return "random" if recipe.method in ("undersample", "oversample") else recipe.method


def _document(
    data: Dataset, recipe: Recipe, planned: Planned, paths: list[str], dry_run: bool
) -> Document:
    labels, plan = data.labels, planned.plans[0]
    after = list(planned.stages.values())[-1]
    if catalog.METHODS[recipe.method].effect == "cleans":
        note(f"{recipe.method} is a cleaner: it removes rows by a rule and has no target count.")
    elif not recipe.clean and np.array_equal(after, labels.counts):
        note("Every class already meets the target, so no row was added or removed.")
    if 2 * after[largest := labels.counts.argmax()] < after.max() and not recipe.count:
        warn(
            f"Cleaning left {quoted(labels.names[largest])}, the commonest class, with under half "
            "the rows of another: the classes overlap too much for this cleaner."
        )
    return {
        "command": catalog.command_for(recipe.method),
        "method": _method_name(recipe),
        "file": data.file.path,
        "target": labels.column,
        "outputs": paths,
        "dry_run": dry_run,
        "before": labels.named(labels.counts),
        "after": labels.named(after),
        "kept": len(plan.keep),
        "added": len(plan.source),
        "stages": {name: labels.named(counts) for name, counts in planned.stages.items()},
        **({"carried": data.carried} if catalog.needs_features(recipe) else {}),
    }

"""Undersampling, oversampling and SMOTE, after a split if one is asked for."""

from dataclasses import dataclass, field, replace

import numpy as np

from balance_cli.operations import guard
from balance_cli.operations.dataset import Dataset, load_dataset, require_two_classes
from balance_cli.operations.inputs import Input
from balance_cli.operations.partition import Separation, check_separating, hold_out, holdout_shares
from balance_cli.operations.products import Product
from balance_cli.operations.separation import following
from balance_cli.operations.split import Part, held_out_parts, next_record
from balance_cli.output.new_rows import Output
from balance_cli.results import MERGED_IN_JSON, NOT_IN_JSON, Result
from balance_cli.runtime import workers
from balance_cli.runtime.remarks import note, quoted, warn
from balance_cli.sampling import catalog
from balance_cli.sampling.arrays import Counts, Rows, every_row
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.features import Features
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.planning import make_plans
from balance_cli.sampling.quotas import parse_count, parse_ratio
from balance_cli.sampling.task import Task
from balance_cli.schema.encoding import Encoding, load_features
from balance_cli.schema.records import Record
from balance_cli.settings import HoldingOut, Recipe, Resampling, Separating, options_given, part_of


@dataclass(frozen=True, kw_only=True)
class ResampleResult(Result):
    method: str
    file: str
    target: str
    outputs: list[str] = field(default_factory=list)  # once they have been written
    dry_run: bool = False
    before: dict[str, int]
    after: dict[str, int]
    kept: int
    added: int
    stages: dict[str, dict[str, int]]  # class counts after each method
    carried: dict[str, str] | None = None
    parts: dict[str, Part] | None = None  # these two if it split first
    separation: Separation | None = field(default=None, metadata=MERGED_IN_JSON)
    products: list[Product] = field(repr=False, metadata=NOT_IN_JSON)  # one, or one per bag
    part_products: dict[str, Product] = field(repr=False, metadata=NOT_IN_JSON)


def resample(
    input: Input, asked: Resampling, split_first: HoldingOut | None = None
) -> ResampleResult:
    recipe, seed = part_of(asked, Recipe), asked.seed
    _check_options(recipe, asked)
    guard.allow_resampling(input, asked.assume_train, splits_first=split_first is not None)
    data, earlier, parts, separation = load_dataset(input, asked), input.record, {}, None
    require_two_classes(data)
    if split_first:
        check_separating(how := part_of(split_first, Separating))
        shares = holdout_shares(split_first.test_size, None)
        partition = hold_out(following(data, how), shares, seed)
        parts, separation = held_out_parts(partition, shares, seed), partition.separation
        earlier = parts["train"].record
        data = partition.data.take(partition.cuts[0]["train"]).settling(earlier.roles)
        require_two_classes(data)
    plans, stages = make_plans(_task(data, recipe, seed))
    labels, first, after = data.labels, plans[0], list(stages.values())[-1]
    _remark_on(data, recipe, after)
    record = _record(data, earlier, recipe, after, seed)
    return ResampleResult(
        command=catalog.command_for(recipe.method),
        method=catalog.flag_value(recipe.method),
        file=input.key,
        target=labels.column,
        before=record.before,
        after=record.after,
        kept=len(first.keep),
        added=len(first.source),
        stages={name: labels.named(counts) for name, counts in stages.items()},
        carried=data.carried if catalog.needs_features(recipe) else None,
        parts={name: Part.of(product) for name, product in parts.items()} or None,
        part_products=parts,
        separation=separation,
        products=[Product(_output(data, plan, asked, seed), record) for plan in plans],
    )


def _check_options(recipe: Recipe, asked: Resampling) -> None:
    catalog.check_recipe(recipe)
    parse_ratio(recipe.ratio)
    if asked.shuffle:
        remedy = "Drop --shuffle or --scheduler."
        workers.refuse_on_cluster("--shuffle", "it holds every row in one place", remedy)
    if catalog.METHODS[recipe.method].fits_model:
        remedy = "Drop --scheduler, or choose another --method."
        workers.refuse_on_cluster(recipe.method, "it fits one model to all rows", remedy)


def _task(data: Dataset, recipe: Recipe, seed: int) -> Task:
    labels = data.labels
    holds_features = recipe.clean or catalog.METHODS[recipe.method].reads == "all rows"
    if holds_features and workers.on_cluster():
        note("The cluster ran the neighbour search; the features were also held on this machine.")

    def load(rows: Rows | None) -> Features:
        return load_features(data.table.subset(rows), data.encoding, compact=True)

    counts = {labels.find(name, "--count"): n for name, n in map(parse_count, recipe.count)}
    edited = [labels.find(name, "--classes") for name in recipe.classes]
    return Task.of(recipe, labels.codes, labels.names, load, seed, counts, edited)


def _remark_on(data: Dataset, recipe: Recipe, after: Counts) -> None:
    before = data.labels.counts
    if catalog.METHODS[recipe.method].effect == "cleans":
        note(f"{recipe.method} is a cleaner: it removes rows by a rule and has no target count.")
    elif not recipe.clean and np.array_equal(after, before):
        note("Every class already meets the target, so no row was added or removed.")
    if 2 * after[largest := before.argmax()] < after.max() and not recipe.count:
        warn(
            f"Cleaning left {quoted(data.labels.names[largest])}, the commonest class, with under "
            "half the rows of another: the classes overlap too much for this cleaner."
        )


def _output(data: Dataset, plan: Plan, asked: Resampling, seed: int) -> Output:
    order = Chance(seed).about("shuffle").shuffled(every_row(len(plan))) if asked.shuffle else None
    return Output(data.table, plan, data.labels, _blended(data) if plan.makes_rows else None, order)


def _blended(data: Dataset) -> Encoding:
    """A binned target is no feature, but new rows blend it like one."""
    target = [column for column in data.columns if column.role == "target" and data.labels.edges]
    return replace(data.encoding, numbers=data.encoding.numbers + target)


def _record(
    data: Dataset, earlier: Record | None, recipe: Recipe, after: Counts, seed: int
) -> Record:
    schema = (
        replace(data.settled, roles=data.roles) if catalog.needs_features(recipe) else data.schema
    )
    method = recipe.method
    step = {"command": catalog.command_for(method), "method": catalog.flag_value(method)}
    record = next_record(data, earlier, schema, step | options_given(recipe), seed)
    return replace(
        record,
        role="resampled",
        after=data.labels.named(after),
        original=record.original or record.before,
        origin=record.origin or ("" if record.splits else data.input.content_hash()),
    )

"""Undersampling, oversampling and SMOTE, after a split if one is asked for."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from balance_cli.operations import guard
from balance_cli.operations.additions import (
    added_roles,
    check_additions,
    mark_column,
    weight_column,
    weight_step,
)
from balance_cli.operations.dataset import (
    Dataset,
    load_dataset,
    require_one_label,
    require_two_classes,
)
from balance_cli.operations.inputs import Input
from balance_cli.operations.partition import Separation, hold_out
from balance_cli.operations.products import Product
from balance_cli.operations.scatter import Scatter, scatter
from balance_cli.operations.separation import following
from balance_cli.operations.split import Part, held_out_parts, next_record
from balance_cli.operations.stating import StatedRule, stated
from balance_cli.operations.supply import FromTable
from balance_cli.output.appending import Appended
from balance_cli.output.new_rows import Output
from balance_cli.results import MERGED_IN_JSON, NOT_IN_JSON, Result
from balance_cli.runtime import workers
from balance_cli.runtime.remarks import note, quoted, warn
from balance_cli.sampling import catalog
from balance_cli.sampling.arrays import Counts, every_row
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.methods.random import lift_labels
from balance_cli.sampling.plan import Plan
from balance_cli.sampling.planning import make_plans
from balance_cli.sampling.quotas import parse_count, parse_ratio, wanted_counts
from balance_cli.sampling.task import Task
from balance_cli.schema.records import Record
from balance_cli.settings import (
    HoldingOut,
    Recipe,
    Resampling,
    Separating,
    flag_of,
    options_given,
    part_of,
)


@dataclass(frozen=True, kw_only=True)
class ResampleResult(Result):
    method: str
    file: str
    target: str
    outputs: list[str] = field(default_factory=list)  # once they have been written
    dry_run: bool = False
    before: dict[str, int]
    after: dict[str, int]
    many_labels: bool | None = None
    kept: int
    added: int
    stages: dict[str, dict[str, int]]  # class counts after each method
    weights: dict[str, float] | None = None  # each class's mean, in the column that was appended
    rules: list[StatedRule] | None = None  # that new rows were held to
    rules_from: int | None = None  # rows that those were learnt from, if not from all
    carried: dict[str, str] | None = None
    parts: dict[str, Part] | None = None  # these two if it split first
    separation: Separation | None = field(default=None, metadata=MERGED_IN_JSON)
    products: list[Product] = field(repr=False, metadata=NOT_IN_JSON)  # one, or one per bag
    part_products: dict[str, Product] = field(repr=False, metadata=NOT_IN_JSON)
    scatter: Scatter | None = field(repr=False, metadata=NOT_IN_JSON)


def resample(
    input: Input, asked: Resampling, split_first: HoldingOut | None = None
) -> ResampleResult:
    recipe, seed = part_of(asked, Recipe), asked.seed
    _check_options(recipe, asked)
    guard.allow_resampling(input, asked.assume_train, splits_first=split_first is not None)
    data, earlier, parts, separation = load_dataset(input, asked), input.record, {}, None
    require_two_classes(data)
    _check_target(data, asked)
    if split_first:
        data = following(data, part_of(split_first, Separating))
        partition = hold_out(data, split_first, None, seed)
        parts, separation = held_out_parts(partition, split_first, seed), partition.separation
        earlier = parts["train"].record
        data = partition.data.take(partition.cuts[0]["train"]).settling(earlier.roles)
        require_two_classes(data)
    check_additions(data, asked)
    adds = catalog.METHODS[recipe.method].effect == "adds"
    reads_features = catalog.needs_features(recipe)
    supply = FromTable(data, data.labels.codes, makes_rows=adds)
    plans, stages = (
        _lifted(data, recipe, seed) if data.labels.sets else make_plans(_task(supply, recipe, seed))
    )
    labels, first, after = data.labels, plans[0], list(stages.values())[-1]
    _remark_on(data, recipe, after)
    if first.makes_rows and not (supply.encoding.numbers or first.votes):
        other = "" if recipe.smooth else " --categories vote would mix their levels."
        warn(f"No column is a number, so every new row is a copy of a real one.{other}")
    record = _record(data, earlier, asked, after)
    weights = [weight_column(data, plan, asked) if asked.add_weights else None for plan in plans]
    outputs = [_output(supply, p, w and w[0], asked) for p, w in zip(plans, weights, strict=True)]
    is_sampled = first.makes_rows and len(supply.witnesses) < len(labels.codes)
    return ResampleResult(
        command=catalog.command_for(recipe.method),
        method=catalog.flag_value(recipe.method),
        file=input.key,
        target=labels.column,
        before=record.before,
        after=record.after,
        many_labels=bool(labels.sets) or None,
        kept=len(first.keep),
        added=len(first.source),
        stages={name: labels.named(counts) for name, counts in stages.items()},
        weights=weights[0] and dict(zip(labels.names, weights[0][1].tolist(), strict=True)),
        rules=stated(first.rules, supply) if first.neighbor is not None else None,
        rules_from=len(supply.witnesses) if is_sampled and first.rules else None,
        carried=data.carried if reads_features else None,
        parts={name: Part.of(product) for name, product in parts.items()} or None,
        part_products=parts,
        separation=separation,
        products=[Product(output, record) for output in outputs],
        scatter=scatter(supply, first, reads_features) if asked.plot else None,
    )


def _check_options(recipe: Recipe, asked: Resampling) -> None:
    catalog.check_recipe(recipe)
    parse_ratio(recipe.ratio)
    if asked.shuffle:
        remedy = "Drop --shuffle or --scheduler."
        workers.refuse_on_cluster("--shuffle", "it gathers every row in one place", remedy)
    if catalog.METHODS[recipe.method].fits_model:
        remedy = "Drop --scheduler, or choose another --method."
        workers.refuse_on_cluster(recipe.method, "it fits one model to all rows", remedy)


def _check_target(data: Dataset, asked: Resampling) -> None:
    given = [flag_of(n) for n in options_given(asked) if n in ("smooth", "add_weights", "plot")]
    if asked.method != "oversample" or given:
        require_one_label(data, given[0] if asked.method == "oversample" else asked.method)


def _lifted(data: Dataset, recipe: Recipe, seed: int) -> tuple[list[Plan], dict[str, Counts]]:
    labels, sets = data.labels, data.labels.sets
    assert sets
    fixed = {labels.find(name, "--count"): n for name, n in map(parse_count, recipe.count)}
    wanted = wanted_counts(sets.counts, labels.names, recipe.ratio, fixed, adds=True)
    plan = lift_labels(sets, wanted, Chance(seed).about("resample"))
    after = sets.counts + sets.take(plan.source).counts
    if (after > wanted).any():
        note("A copy brings all its labels, so each reaches at least its count, and some pass it.")
    return [plan], {recipe.method: after}


def _task(supply: FromTable, recipe: Recipe, seed: int) -> Task:
    labels = supply.data.labels
    holds_features = recipe.clean or catalog.METHODS[recipe.method].reads == "all rows"
    if holds_features and workers.on_cluster():
        note("The cluster ran the neighbour search; the features were also held on this machine.")
    counts = {labels.find(name, "--count"): n for name, n in map(parse_count, recipe.count)}
    edited = [labels.find(name, "--classes") for name in recipe.classes]
    return Task.of(recipe, supply, labels.names, seed, counts, edited)


def _remark_on(data: Dataset, recipe: Recipe, after: Counts) -> None:
    before = np.array([*data.labels.tally.values()])
    if (effect := catalog.METHODS[recipe.method].effect) == "cleans":
        note(f"{recipe.method} is a cleaner: it removes rows by a rule and has no target count.")
    elif effect != "weighs" and not recipe.clean and np.array_equal(after, before):
        note("Every class already meets the target, so no row was added or removed.")
    if 2 * after[largest := before.argmax()] < after.max() and not (
        recipe.count or data.labels.sets
    ):
        warn(
            f"Cleaning left {quoted(data.labels.names[largest])}, the commonest class, with under "
            "half the rows of another: the classes overlap too much for this cleaner."
        )


def _output(supply: FromTable, plan: Plan, weights: Appended | None, asked: Resampling) -> Output:
    data, shuffle = supply.data, Chance(asked.seed).about("shuffle")
    order = shuffle.shuffled(every_row(len(plan))) if asked.shuffle else None
    marks = mark_column(data, plan, asked.mark) if asked.mark else None
    encoding = supply.encoding if plan.makes_rows else None
    appended = filter(None, (weights, marks))
    return Output(data.table, plan, data.labels, encoding, supply.exact, order, [*appended])


def _record(data: Dataset, earlier: Record | None, asked: Resampling, after: Counts) -> Record:
    recipe = part_of(asked, Recipe)
    schema = (
        replace(data.settled, roles=data.roles) if catalog.needs_features(recipe) else data.schema
    )
    method = recipe.method
    step: dict[str, Any] = {
        "command": catalog.command_for(method),
        "method": catalog.flag_value(method),
    }
    step |= options_given(recipe) | weight_step(data, asked)
    schema = replace(schema, roles=schema.roles | added_roles(data, asked))
    record = next_record(data, earlier, schema, step, asked.seed)
    return replace(
        record,
        role="resampled",
        after=data.labels.named(after),
        original=record.original or record.before,
        origin=record.origin or ("" if record.splits else data.input.content_hash()),
    )

"""What one pass over a table says about rows that belong together."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from balance_cli.operations.dataset import Dataset
from balance_cli.sampling.arrays import Floats, Keys, Rows, every_row
from balance_cli.schema import identity, kinship, texts, twins
from balance_cli.schema.profile import profiles
from balance_cli.schema.roles import sample_of
from balance_cli.schema.times import loose_times, quick_times
from balance_cli.tables.cells import read_cells

MAX_SERIES_COLUMNS = 4
SENTENCE_SPACES = 4


class Suspects(NamedTuple):
    ids: list[str]  # may name an entity
    dates: list[str]
    series: list[str]  # may name a machine or a shop with a history of its own
    texts: list[str]  # may be repeated beside other cells


@dataclass(frozen=True)
class Clues:
    twin: Rows  # each row's first twin
    ids: dict[str, Keys]
    times: dict[str, Floats]
    series: list[Keys]  # some are of the first rows only
    texts: dict[str, list[Keys]]  # passages that rows share


def suspects(data: Dataset) -> Suspects:
    roles, sample = data.rough_roles, sample_of(data.table)
    categories = [name for name, (role, _) in roles.items() if role == "category"]
    levels = identity.count_distinct(sample, categories)
    ids = [n for n, a in roles.items() if kinship.may_be_entity(n, a, levels.get(n, 0))]
    ids += [name for name in _numbered_entities(data) if name not in ids]
    dates = [name for name, assignment in roles.items() if kinship.may_be_time(name, assignment)]
    series = sorted(levels, key=levels.__getitem__, reverse=True)[:MAX_SERIES_COLUMNS]
    ids, prose = ([n for n in own if n != data.settled.group] for own in (ids, text_columns(data)))
    return Suspects(ids, dates, series, prose)


def text_columns(data: Dataset) -> list[str]:
    """Free text, categories that are sentences, and nested cells with text in them."""
    roles, schema, sample = data.rough_roles, data.table.source.schema, sample_of(data.table)
    telling = twins.telling_columns(roles)
    worded = profiles(sample, [name for name in telling if roles[name].role == "category"])
    names = [n for n, own in worded.items() if own.spaces >= SENTENCE_SPACES * own.present > 0]
    names += [name for name in telling if roles[name].role == "text"]
    if len(names) == len(telling) == 1 and not texts.has_several_passages(sample, names[0]):
        return []  # rows that share it are twins
    nested = (name for name in telling if roles[name].role == "other")
    return names + [name for name in nested if texts.holds_text(schema.field(name).type)]


def _numbered_entities(data: Dataset) -> list[str]:
    """Whole numbers that, in the first rows, fix the label as a name would and no measure does."""
    sample = sample_of(data.table)
    names = [name for name, assignment in data.rough_roles.items() if assignment.is_whole_number]
    if not names:
        return []
    labels, head = data.labels.codes[: len(sample)], sample.head(names, len(sample))
    values = (read_cells(column, sample.source.reading).numbers for column in head.columns)
    return [n for n, v in zip(names, values, strict=True) if kinship.numbers_name(v, labels)]


def gather_clues(data: Dataset) -> Clues:
    table, reading = data.table, data.table.source.reading
    if data.labels.sets and not data.rough_roles:  # it holds nothing but labels
        return Clues(every_row(len(table)), {}, {}, [], {})
    ids, dates, series, prose = (
        Suspects([], [], [], []) if data.settled.no_group else suspects(data)
    )
    telling = twins.telling_columns(data.rough_roles) or table.columns
    probe = identity.probe_columns(table, telling, len(table))
    jobs: list[tuple[Any, list[str]]] = [(partial(identity.keys_of, reading), probe)]
    jobs += [(partial(identity.quick_keys, reading), [name]) for name in ids]
    jobs += [(quick_times, [name]) for name in dates]
    jobs += [(partial(texts.passages_in, reading), [name]) for name in prose]
    answers = iter(table.map_each(jobs, "Comparing rows"))
    probed, keys = next(answers), {name: np.concatenate(next(answers)) for name in ids}
    times = {
        name: loose_times(table, name) if any(p is None for p in parts) else np.concatenate(parts)
        for name, parts in zip(dates, answers, strict=False)
    }
    said = {name: texts.shared_passages(next(answers)) for name in prose}
    openings = [identity.row_keys(sample_of(table), [n]) for n in series if dates and n not in ids]
    twin = identity.first_twins(table, telling, np.concatenate(probed), probe)
    return Clues(twin, keys, times, [*keys.values(), *openings], said)

"""Features as a model's input. Whatever is learnt here is learnt from the train rows alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from balance_cli.evaluation.models import Style
from balance_cli.sampling.arrays import Floats
from balance_cli.sampling.features import Features, mean_and_deviation

MAX_CODES = 250  # histogram boosting takes 255 levels at most
MAX_ONE_HOT = 50
TREE_RESOLUTION = 1e-7  # scikit-learn's trees hold float32, and take closer values for equal


class Naming(NamedTuple):
    """The features as their table has them, for an estimator of the caller's own."""

    order: list[str]
    numbers: list[str]
    levels: Mapping[str, Mapping[int, Any]]  # each column's values, by key
    classes: Mapping[int, Any] | None  # each class as the target has it


class Inputs(NamedTuple):
    train: Any
    test: Any
    categories: list[int]  # the columns that hold category codes
    classes: Mapping[int, Any] | None = None  # what to call each, if not by its number


def _values(features: Features) -> Floats:
    return features.numbers / features.ticks_per_unit


def as_tables(train: Features, test: Features, naming: Naming) -> Inputs:
    """pandas tables of the features, with categories as such and blanks as NaN."""
    import pandas as pd

    def table(features: Features) -> Any:
        columns = dict(zip(naming.numbers, _values(features).T, strict=True))
        levels = zip(naming.levels.items(), features.levels.T, features.is_flag, strict=True)
        for (name, values), keys, is_flag in levels:
            kind = float if is_flag else pd.CategoricalDtype(sorted(set(values.values())))
            columns[name] = pd.Series(keys).map(values).astype(kind)
        return pd.DataFrame({name: columns[name] for name in naming.order})

    return Inputs(table(train), table(test), [])


def as_matrices(train: Features, test: Features, style: Style) -> Inputs:
    """Categories come first, then flags, then numbers."""
    numbers = _numbers(_values(train), _values(test), style)
    if not train.levels.shape[1]:
        return Inputs(*numbers, [])
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

    unseen = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    codes = OrdinalEncoder(max_categories=MAX_CODES, **unseen)
    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MAX_ONE_HOT, sparse_output=False
    )
    encoder = make_column_transformer(
        (codes if style == "codes" else one_hot, ~train.is_flag), (codes, train.is_flag)
    )
    # The 53 bits of each key that a float holds exactly.
    ours, theirs = ((side.levels >> np.uint64(11)).astype(float) for side in (train, test))
    return Inputs(
        np.hstack([encoder.fit_transform(ours), numbers[0]]),
        np.hstack([encoder.transform(theirs), numbers[1]]),
        list(range((~train.is_flag).sum())) if style == "codes" else [],
    )


def _numbers(train: Floats, test: Floats, style: Style) -> tuple[Floats, Floats]:
    blank = np.isnan(train)
    if (unusable := blank.all(0)).any():
        train, test, blank = train[:, ~unusable], test[:, ~unusable], blank[:, ~unusable]
    if style == "one-hot":
        _rank_what_trees_would_blur(train, test)
    if style in ("one-hot", "codes"):  # trees take blanks as they are
        return train, test
    mean, deviation = mean_and_deviation(train)

    def filled(numbers: Floats) -> Floats:
        gaps = np.isnan(numbers)
        np.copyto(numbers, mean, where=gaps)
        if style == "standardised":
            numbers -= mean
            numbers /= np.where(deviation > 0, deviation, 1)
        return np.hstack([numbers, gaps[:, blank.any(0)]]) if blank.any() else numbers

    return filled(train), filled(test)


def _rank_what_trees_would_blur(train: Floats, test: Floats) -> None:
    """A tree needs only the order of values, and ranks keep that where float32 would lose it."""
    largest = np.finfo(np.float32).max / 2
    for ours, theirs in zip(train.T, test.T, strict=True):
        distinct = np.unique(ours[~np.isnan(ours)])
        blurred = np.diff(distinct.clip(-largest, largest).astype(np.float32)) <= TREE_RESOLUTION
        for values in (ours, theirs):
            if blurred.any():
                values[:] = np.interp(values, distinct, np.arange(len(distinct)))
            values.clip(-largest, largest, out=values)

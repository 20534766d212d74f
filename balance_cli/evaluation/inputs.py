"""Features as a model's input. Whatever is learnt here is learnt from the train rows alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from balance_cli.evaluation.models import Style
from balance_cli.sampling.arrays import Floats, Keys
from balance_cli.sampling.features import Features

MAX_CODES = 250  # histogram boosting takes 255 levels at most
MAX_ONE_HOT = 50
TREE_RESOLUTION = 1e-7  # scikit-learn's trees hold float32, and take closer values for equal


class Naming(NamedTuple):
    """The features as their table has them, for an estimator of the caller's own."""

    order: list[str]
    numbers: list[str]
    levels: Mapping[str, Mapping[int, Any]]  # each column's values, by key


class Inputs(NamedTuple):
    train: Any
    test: Any
    categories: list[int]  # the columns that hold category codes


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
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

    numbers, width = [_values(train), _values(test)], train.numbers.shape[1]
    if style == "one-hot":
        _rank_what_trees_would_blur(*numbers)
    usable = np.flatnonzero(~np.isnan(numbers[0]).all(0))
    flags, categories = (
        width + np.flatnonzero(train.is_flag),
        width + np.flatnonzero(~train.is_flag),
    )

    def codes() -> Any:
        unseen = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
        return OrdinalEncoder(max_categories=MAX_CODES, **unseen)

    filled = SimpleImputer(add_indicator=True)
    for_numbers = {"standardised": make_pipeline(StandardScaler(), filled), "table": filled}
    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MAX_ONE_HOT, sparse_output=False
    )
    encoder = make_column_transformer(
        (codes() if style == "codes" else one_hot, categories),
        (codes(), flags),
        (for_numbers.get(style, "passthrough"), usable),
    )
    return Inputs(
        encoder.fit_transform(np.hstack([numbers[0], _as_floats(train.levels)])),
        encoder.transform(np.hstack([numbers[1], _as_floats(test.levels)])),
        list(range(len(categories))) if style == "codes" else [],
    )


def _as_floats(keys: Keys) -> Floats:
    """The 53 bits of each key that a float holds exactly."""
    return (keys >> np.uint64(11)).astype(float)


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

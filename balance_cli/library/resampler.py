"""`Resampler`: any strategy as a step of an imbalanced-learn pipeline."""

from dataclasses import dataclass, replace
from numbers import Integral
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils import InputTags, Tags, TargetTags, check_random_state
from sklearn.utils.validation import validate_data

from balance_cli.errors import InputError
from balance_cli.library.blas import single_threaded
from balance_cli.library.functions import calling, resampling_settings
from balance_cli.library.matrices import MatrixSource, as_matrix, planned_matrix
from balance_cli.library.tables import planned_rows
from balance_cli.operations.inputs import Input
from balance_cli.operations.resample import resample
from balance_cli.output.new_rows import Output
from balance_cli.settings import Reading, part_of
from balance_cli.tables.frames import FrameSource, kind_of
from balance_cli.tables.table import Source, Table


@dataclass
class _SamplerInputTags(InputTags):
    dataframe: bool = True


@dataclass
class _SamplerTags(Tags):
    """With what imbalanced-learn adds, which is no dependency of ours."""

    sampler_tags: Any = None


class Resampler(OneToOneFeatureMixin, BaseEstimator):
    """Resamples while a pipeline is fitted, and never while it predicts.

    It takes mixed columns and missing values as they are, so it can come before any encoder. The
    other parameters are the flags of the same names.

    After `fit_resample`, `sample_indices_` gives the real row that each row is, copies or grew
    from, and `sampling_strategy_` the rows of each class.
    """

    def __init__(
        self,
        strategy: str = "smote",
        *,
        random_state: Any = 0,
        ratio: str | float | None = None,
        count: Any = None,
        neighbors: int | None = None,
        scale: str | None = None,
        rule: str | None = None,
        classes: Any = None,
        categories: str | None = None,
        smooth: float | None = None,
        shuffle: bool = False,
        bins: Any = None,
        ignore: Any = None,
        categorical: Any = None,
        numeric: Any = None,
        na: Any = None,
        exact_labels: bool = False,
        drop_unlabelled: bool = False,
        jobs: int | None = None,
    ) -> None:
        # scikit-learn reads the parameters off this signature, and wants each stored as it came.
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Any, y: Any) -> "Resampler":
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """`X` and `y` come back as the same kinds, with the same types."""
        options = self.get_params()
        strategy, seed = options.pop("strategy"), options.pop("random_state")
        if isinstance(seed, np.random.Generator):
            seed = seed.integers(2**31)
        elif not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        features, target = _as_frame(X), _as_frame(y)
        own = list(getattr(features, "column_names", features.columns))
        is_named = features is X and len({n for n in own if isinstance(n, str)}) == len(own)
        validate_data(
            self, X if is_named else np.empty((0, features.shape[1])), skip_check_array=True
        )
        if strategy == "none":
            self.sample_indices_, self.sampling_strategy_ = np.arange(len(features)), {}
            return X, y
        labels = _labels(target, options["bins"])
        if len(labels) != len(features):
            raise InputError(f"X has {len(features):,} rows, and y has {len(labels):,}.")
        names, name = list(map(str, own)), "y"
        while name in names:
            name += "_"
        asked = resampling_settings(strategy, options | {"target": name, "seed": seed})
        source: Source
        if asked.bins or (matrix := as_matrix(X)) is None:
            cells = kind_of(features).cells(features).append_column(name, labels)
            source = FrameSource("X", cells, part_of(asked, Reading))
        else:
            source = MatrixSource(matrix, labels, [*names, name], part_of(asked, Reading))
        with calling(asked), single_threaded():
            result = resample(Input("X", Table(source), None, lambda: [""]), asked)
            output = result.products[0].output
            x, y = _planned(output, (X, features), (y, target))
        origins = output.table.in_source(output.plan.origins())
        self.sample_indices_ = origins if output.order is None else origins[output.order]
        self.sampling_strategy_ = result.after
        return x, y

    def __sklearn_tags__(self) -> Tags:
        return _SamplerTags(
            estimator_type="sampler",
            target_tags=TargetTags(required=True),
            input_tags=_SamplerInputTags(categorical=True, string=True, allow_nan=True),
            sampler_tags=SimpleNamespace(sample_indices=True),
        )


def _planned(output: Output, x: tuple[Any, Any], y: tuple[Any, Any]) -> tuple[Any, Any]:
    """Each is given as it came and as a table, and goes back as it came."""
    if not isinstance(source := output.table.source, MatrixSource):
        features, target = planned_rows(output, x[1], y[1])
        return _like(x[0], features), _like(y[0], target)
    matrix, order = planned_matrix(output, source), output.order
    matrix = matrix if order is None else matrix[order]
    unchanged = replace(output, encoding=None)
    (target,) = planned_rows(unchanged, y[1])
    if isinstance(x[0], pd.DataFrame):
        (rows,) = planned_rows(unchanged, x[0].iloc[:, :0])
        matrix = pd.DataFrame(matrix, rows.index, x[0].columns, copy=False).__finalize__(x[0])
    return matrix, _like(y[0], target)


def _as_frame(values: Any) -> Any:
    if sparse.issparse(values):
        raise InputError("a sparse matrix cannot be resampled.", "Resample before you encode.")
    if values is None or getattr(values, "ndim", 2) > 2:
        raise InputError("X must be a table, and y its labels.")
    if hasattr(values, "columns"):
        return values
    if hasattr(values, "to_frame"):
        return values.to_frame()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return pa.table([values], ["y"])
    if isinstance(values, np.ndarray) and values.dtype.kind == "O":
        return pd.DataFrame(values, dtype=object)
    if isinstance(values, np.ndarray) and not values.dtype.isnative:  # as FITS and netCDF give
        values = values.astype(values.dtype.newbyteorder())
    return pd.DataFrame(values, copy=False)


def _like(original: Any, frame: Any) -> Any:
    if hasattr(original, "columns"):
        return frame
    if isinstance(original, pd.Series):
        return frame.iloc[:, 0].rename(original.name)
    if not isinstance(frame, pd.DataFrame):
        return frame[frame.columns[0] if hasattr(original, "to_frame") else 0]
    if isinstance(original, np.ndarray):
        kind = str if original.dtype.kind == "U" else original.dtype  # new numbers may be longer
        return frame.to_numpy(kind, copy=True).reshape(-1, *original.shape[1:])
    return frame.to_numpy(object).reshape(-1, *np.shape(original[:1])[1:]).tolist()


def _labels(target: Any, bins: Any) -> Any:
    """One column of classes, from that or from a one-hot column per class."""
    cells = kind_of(target).cells(target)
    if cells.num_columns > 1:
        hot = np.column_stack(cells.columns)
        if not (np.isin(hot, (0, 1)).all() and (hot.sum(1) == 1).all()):
            raise InputError("y has several labels a row.", "Pass one class for each row.")
        return pa.array(hot.argmax(1))
    labels = cells.column(0)
    if bins is None and pa.types.is_floating(labels.type) and (np.asarray(labels) % 1 > 0).any():
        raise InputError("y holds measurements, not classes.", 'Pass bins, such as bins="q0.95".')
    return labels

"""What a user can ask for, as plain data. `None` means "not given".

This module imports no numeric library, so that `--help` stays quick.
"""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

UndersampleMethod = Literal[
    "random", "nearmiss-1", "nearmiss-2", "nearmiss-3", "tomek", "enn", "renn", "allknn",
    "cnn", "oss", "ncr", "iht", "centroids",
]  # fmt: skip
SmoteMethod = Literal["smote", "borderline-1", "borderline-2", "svm", "kmeans", "adasyn"]
Cleaner = Literal["tomek", "enn"]
Rule = Literal["all", "majority"]
Scale = Literal["standard", "none"]
Categories = Literal["parent", "vote"]
Duplicates = Literal["auto", "together", "apart"]

SEED = 0
MODELS = ("boosting", "logistic", "forest", "tree")


@dataclass(frozen=True)
class Reading:
    """How to turn a file into cells."""

    sep: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    no_header: bool = False
    skip_rows: int | None = None
    units_row: bool | None = None
    totals_row: bool | None = None
    na: list[str] = field(default_factory=list)
    exact_labels: bool = False


@dataclass(frozen=True)
class Target:
    """How to turn one column into classes."""

    target: str | None = None
    bins: str | None = None
    drop_unlabelled: bool = False


@dataclass(frozen=True)
class Roles:
    """Columns whose role the user has settled."""

    ignore: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Input:
    """Everything that says how a file is understood."""

    target: Target
    roles: Roles
    reading: Reading


@dataclass(frozen=True)
class Splitting:
    """Which rows are held out."""

    test_size: str | None = None
    group: str | None = None
    time: str | None = None
    date_format: str | None = None
    duplicates: Duplicates | None = None


@dataclass(frozen=True)
class SplitOutputs:
    train: str | None = None
    test: str | None = None
    valid: str | None = None
    valid_size: str | None = None
    folds: int | None = None
    out_dir: str | None = None


@dataclass(frozen=True)
class Recipe:
    """One way of resampling. `method` is a key of `sampling.catalog.METHODS`."""

    method: str
    ratio: str | None = None
    count: list[str] = field(default_factory=list)
    neighbors: int | None = None
    scale: Scale | None = None
    rule: Rule | None = None
    classes: list[str] = field(default_factory=list)
    clean: Cleaner | None = None
    categories: Categories | None = None
    smooth: float | None = None
    bags: int | None = None


@dataclass(frozen=True)
class ResampleOutputs:
    output: str | None = None
    test_out: str | None = None
    train_out: str | None = None
    assume_train: bool = False
    shuffle: bool = False
    lineage: str | None = None
    dry_run: bool = False


@dataclass(frozen=True)
class Evaluating:
    test: str | None = None
    compare: bool = False
    model: list[str] = field(default_factory=list)
    positive: str | None = None
    threshold: str | None = None
    strategy: list[str] = field(default_factory=list)
    folds: int | None = None
    metric: str | None = None
    cascade: bool = False
    predictions: str | None = None
    pred: list[str] = field(default_factory=list)
    score: list[str] = field(default_factory=list)
    min: list[str] = field(default_factory=list)
    max: list[str] = field(default_factory=list)
    save_predictions: str | None = None
    report: str | None = None
    plot: str | None = None


def options_typed(settings: Any) -> dict[str, Any]:
    """The options that are not at their defaults."""
    values = asdict(settings)
    return {
        f.name: values[f.name] for f in fields(settings) if values[f.name] not in (f.default, [])
    }

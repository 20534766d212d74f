"""What an evaluation returns. docs/evaluation.md names the same fields as JSON keys."""

from dataclasses import dataclass, field
from typing import Any

from balance_cli.evaluation.fitting import Candidate
from balance_cli.evaluation.metrics import METRICS
from balance_cli.evaluation.predictions import Predictions
from balance_cli.results import MERGED_IN_JSON, NOT_IN_JSON, Result

Figures = dict[str, float]  # by metric or rate; NaN where undefined
Confusion = dict[str, dict[str, int]]  # rows by true class, then by predicted class


@dataclass(frozen=True)
class Untuned:
    metrics: Figures = field(metadata=MERGED_IN_JSON)
    confusion: Confusion | None = None


@dataclass(frozen=True)
class Subgroup:
    rows: int
    metrics: Figures = field(metadata=MERGED_IN_JSON)
    intervals: dict[str, tuple[float, float]]
    positives: int | None = None


@dataclass(frozen=True)
class Scores:
    """One set of predictions, scored."""

    metrics: Figures = field(metadata=MERGED_IN_JSON)
    rates: Figures = field(metadata=MERGED_IN_JSON)  # true and predicted, raw and adjusted
    threshold: float | None
    confusion: Confusion
    intervals: dict[str, tuple[float, float]]
    per_class: dict[str, Figures]
    decision_weights: Figures | None = None  # by class, where there is no one threshold
    untuned: Untuned | None = None
    shared_rows: int | None = None
    calibrated_threshold: float | None = None  # the same cut, on the calibrated scores
    by: dict[str, dict[str, Subgroup]] | None = None  # by column and level, worst first


@dataclass(frozen=True)
class Standing:
    """One candidate in cross-validation, and its gain over the baseline."""

    metrics: Figures = field(metadata=MERGED_IN_JSON)
    threshold: float | None
    spread: float
    folds: int  # that it ran
    untuned: Figures | None = None
    gain: float | None = None
    gain_interval: tuple[float, float] | None = None
    beyond_noise: bool | None = None


@dataclass(frozen=True)
class Reproduce:
    setting: str | None  # for a strategy that lives in the model, not in a table
    threshold: float | None
    commands: list[str] = field(default_factory=list)  # from the command line
    predict: str | None = None  # the one for new rows


@dataclass(frozen=True)
class Comparison:
    best: str
    baseline: str
    metric: str
    model: str
    folds: int
    equal_alarms: bool  # whether `cv` has each at the baseline's number of alarms
    cv: dict[str, Standing]  # best first
    skipped: dict[str, str]
    reproduce: Reproduce
    has_skill: bool = field(metadata=NOT_IN_JSON)  # whether anything beats guessing
    winner: Candidate = field(repr=False, metadata=NOT_IN_JSON)
    out_of_fold: dict[str, Predictions] = field(repr=False, metadata=NOT_IN_JSON)
    models: dict[str, Standing] = field(default_factory=dict)  # with no strategy
    other_models: dict[str, Predictions] = field(
        default_factory=dict, repr=False, metadata=NOT_IN_JSON
    )
    sample_rows: int | None = None  # that the choice was made on, if not on all

    @property
    def moves_threshold(self) -> bool:
        """Whether a tuned threshold has a say in the metric."""
        return bool(self.cv[self.best].untuned) and METRICS[self.metric].reads == "decisions"


@dataclass(frozen=True)
class Guessing:
    """The figures of one answer for every row."""

    answer: str
    metrics: Figures = field(metadata=MERGED_IN_JSON)


@dataclass(frozen=True)
class CostSummary:
    miss: float
    alarm: float
    flag_nothing: float  # these two are the mean cost a row
    flag_everything: float


@dataclass(frozen=True, kw_only=True)
class Evaluation(Result):
    command: str = "evaluate"
    target: str
    positive: str | None
    scored_on: str  # "test", "folds" or "predictions"
    test: str | None
    valid: str | None = None
    classes: dict[str, int]  # of the scored rows
    left_out: int | None = None  # test rows that are not scored, since train holds them
    bins: list[float] | None = None
    models: list[str] | None = None  # in JSON, a comparison puts its table of them here
    carried: dict[str, str] | None = None
    results: dict[str, Scores]
    guessing: Guessing
    costs: CostSummary | None = None
    beta: float | None = None
    main_metric: str = field(metadata=NOT_IN_JSON)  # that subgroups are ranked by
    seed: int
    split: str  # how the scored rows were kept from the train rows, in words
    comparison: Comparison | None = field(default=None, metadata=MERGED_IN_JSON)
    agreement: dict[str, Figures] | None = None
    verdict: list[str] | None = None
    predictions: dict[str, Predictions] = field(repr=False, metadata=NOT_IN_JSON)
    typed_classes: Any = field(repr=False, metadata=NOT_IN_JSON)  # to save predictions in

    @property
    def best(self) -> str | None:
        return self.comparison.best if self.comparison else None

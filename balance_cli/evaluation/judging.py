"""From a model's raw output to scored decisions."""

from dataclasses import dataclass, replace

import numpy as np

from balance_cli.evaluation.metrics import Scored
from balance_cli.evaluation.thresholds import DEFAULT
from balance_cli.sampling.arrays import Codes, Floats, Rows


@dataclass(frozen=True)
class Truth:
    labels: Codes
    classes: int
    positive: int | None
    values: Floats | None = None  # these two for a binned target
    edges: list[float] | None = None
    groups: Rows | None = None

    def take(self, rows: Rows) -> "Truth":
        values, groups = (None if a is None else a[rows] for a in (self.values, self.groups))
        return replace(self, labels=self.labels[rows], values=values, groups=groups)

    @property
    def takes_threshold(self) -> bool:
        return self.positive is not None and self.values is None

    @property
    def default_threshold(self) -> float | None:
        """None where the likeliest class is simply the answer."""
        return DEFAULT if self.takes_threshold and self.classes == 2 else None

    def judge(self, output: Floats, threshold: Floats | float | None = None) -> Scored:
        """`output` is class probabilities, or estimates of a binned target."""
        scored = Scored(self.labels, self.labels, self.classes, self.positive, groups=self.groups)
        if self.values is not None and self.edges is not None:
            landed = np.searchsorted(self.edges, output)
            return replace(scored, predicted=landed, errors=output - self.values)
        if self.positive is None:
            return replace(scored, predicted=output.argmax(1), scores=output)
        scores = output[:, self.positive]
        if threshold is None and (threshold := self.default_threshold) is None:
            return replace(scored, predicted=output.argmax(1), scores=scores)
        others = np.flatnonzero(np.arange(self.classes) != self.positive)
        runner_up = others[output[:, others].argmax(1)]
        predicted = np.where(scores >= threshold, self.positive, runner_up)
        return replace(scored, predicted=predicted, scores=scores)

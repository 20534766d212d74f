"""A level of one column that fixes or bounds another."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from balance_cli.sampling.arrays import Floats, Mask, run_starts
from balance_cli.sampling.rules.rule import SURPRISE, Cells, Rule, Words, bounds_in_words, surprise

BEYOND = 0.05  # of the other rows must lie past a bound, or it is only where a tail ran out


@dataclass(frozen=True, eq=False)
class ByLevel(Rule):
    kind: ClassVar[str] = "condition"
    cause: int
    effect: int
    levels: Floats  # ascending; infinity stands for a blank
    lows: Floats
    highs: Floats
    strongest: int | None  # the level to quote; None if every level fixes the effect

    @property
    def columns(self) -> tuple[int, ...]:
        return self.cause, self.effect

    def broken(self, new: Cells, nearer: Cells) -> Mask:
        cause, effect = blanks_last(new[self.cause]), new[self.effect]
        at = np.searchsorted(self.levels[:-1], cause)
        is_known = self.levels[at] == cause
        is_out = (effect < self.lows[at]) | (effect > self.highs[at])
        return np.asarray(is_out | ~is_known if self.strongest is None else is_out & is_known)

    def say(self, words: Words) -> str:
        cause, effect, at = words.name(self.cause), words.name(self.effect), self.strongest
        if at is None:
            return f"{cause} fixes {effect}"
        level = words.value(self.cause, self.levels[at])
        then = bounds_in_words(words, self.effect, self.lows[at], self.highs[at])
        more = f", and likewise for {len(self.levels) - 1} more" if len(self.levels) > 1 else ""
        return f"where {cause} is {level}, {then}{more}"


def blanks_last(values: Floats) -> Floats:
    return np.where(np.isnan(values), np.inf, values)


def level_rules(
    cause: int, levels: Floats, effects: dict[int, Floats | None], cells: Cells
) -> Iterator[ByLevel]:
    """`effects` gives each one's sorted values, or None if it is a category and so has no order."""
    order = np.argsort(values := blanks_last(cells[cause]))
    starts = np.flatnonzero(run_starts(values[order]))
    seen = values[order][starts]
    for effect, ordered in effects.items():
        own = cells[effect][order]
        lows, highs = np.fmin.reduceat(own, starts), np.fmax.reduceat(own, starts)
        rows = np.add.reduceat(~np.isnan(own), starts, dtype=int)
        everyone = np.sort(own) if ordered is None else ordered
        below = np.searchsorted(everyone, lows) / len(everyone)
        above = 1 - np.searchsorted(everyone, highs, "right") / len(everyone)
        is_fixed = lows == highs
        by_chance = surprise(rows - 1, below + above) * (rows > 0)
        if len(seen) == len(levels) > 2 and (is_fixed | (rows == 0)).all():
            if by_chance.sum() >= SURPRISE:
                yield ByLevel(cause, effect, seen, lows, highs, None)
            continue
        others = np.maximum(1 - rows / len(everyone), 1e-9)
        is_bounded = (below + above >= BEYOND * others) & (ordered is not None)
        held = (by_chance >= SURPRISE) & (is_fixed | is_bounded) & np.isin(seen, levels)
        if held.any():
            # An end that few other rows pass is no bound.
            lows = np.where(is_fixed | (below >= above / 4), lows, -np.inf)
            highs = np.where(is_fixed | (above >= below / 4), highs, np.inf)
            strongest = int(np.lexsort((by_chance[held], is_fixed[held]))[-1])
            yield ByLevel(cause, effect, seen[held], lows[held], highs[held], strongest)

"""Quotas for the combinations of a class with other columns' levels.

Each combination gets its share rounded up or down. Which go up is chosen so that the classes
meet their own quotas, and every level comes as near to its share as swaps can bring it.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from balance_cli.sampling.arrays import Codes, Counts, Floats, Mask, every_row
from balance_cli.sampling.chance import Chance

MAX_SWAPS = 3000
TRIED = 30  # combinations that are weighed for each swap


def strata_quotas(
    sizes: Counts, levels: Codes, of_classes: Counts, shares: Sequence[Fraction], chance: Chance
) -> Counts:
    """Parts x combinations. `levels` has a row for each combination, with its class first."""
    exact = np.outer(sizes, np.array(shares, float))
    floors = np.floor(exact + 1e-9).astype(np.int64)
    tags = levels + np.append(0, np.cumsum(levels.max(0) + 1)[:-1])  # one numbering for all
    ups = _dealt(exact - floors, sizes - floors.sum(1), tags, chance)
    excess = np.zeros((tags.max() + 1, len(shares)))
    for column in tags.T:
        np.add.at(excess, column, floors + ups - exact)
    held = np.zeros_like(of_classes.T)
    np.add.at(held, levels[:, 0], floors + ups)
    _meet_classes(ups, tags, held - of_classes.T, excess)
    _even_out(ups, tags, excess)
    return np.asarray(floors + ups).T


def _dealt(fractions: Floats, spare: Counts, tags: Codes, chance: Chance) -> Mask:
    """In turn, a combination's spare rows go to the parts that most lack its class and levels."""
    ups, lack = np.zeros(fractions.shape, bool), np.zeros((tags.max() + 1, fractions.shape[1]))
    weights = np.append(3.0, np.ones(tags.shape[1] - 1))
    for at in chance.shuffled(every_row(len(spare))[spare > 0]).tolist():
        own = lack[tags[at]] + fractions[at]
        ups[
            at,
            np.argsort(-(weights @ own + 1e6 * (fractions[at] > 1e-9)), kind="stable")[: spare[at]],
        ] = True
        lack[tags[at]] = own - ups[at]
    return ups


def _move(ups: Mask, tags: Codes, excess: Floats, at: int, source: int, target: int) -> None:
    ups[at, source], ups[at, target] = False, True
    excess[tags[at], source] -= 1
    excess[tags[at], target] += 1


def _meet_classes(ups: Mask, tags: Codes, over: Counts, excess: Floats) -> None:
    """Spare rows move from parts with too many of a class, if need be by way of a third."""
    parts = range(over.shape[1])
    for label in np.flatnonzero(over.any(1)):
        own = np.flatnonzero(tags[:, 0] == label)
        for source, target in product(parts, parts):
            while over[label, source] > 0 > over[label, target]:
                routes = [[(source, target)], *([(via, target), (source, via)] for via in parts)]
                open_routes = (
                    r for r in routes if all((ups[own, a] > ups[own, b]).any() for a, b in r)
                )
                if not (route := next(open_routes, None)):
                    break
                for a, b in route:
                    free = own[ups[own, a] > ups[own, b]]
                    pull = (excess[:, a] - excess[:, b])[tags[free]].sum(1)
                    _move(ups, tags, excess, free[pull.argmax()], a, b)
                over[label, [source, target]] += -1, 1


def _even_out(ups: Mask, tags: Codes, excess: Floats) -> None:
    """Swap between two combinations of one class, for the level that is farthest off."""
    is_open = np.arange(len(excess)) > tags[:, 0].max()
    for _ in range(MAX_SWAPS):
        spread = np.ptp(excess, axis=1) * is_open
        if spread[tag := spread.argmax()] <= 1 + 1e-9:
            return
        source, target = int(excess[tag].argmax()), int(excess[tag].argmin())
        pull = (excess[:, source] - excess[:, target])[tags[:, 1:]].sum(1)
        there = np.flatnonzero(ups[:, source] & ~ups[:, target] & (tags == tag).any(1))
        back = np.flatnonzero(ups[:, target] & ~ups[:, source])
        there = there[np.argsort(-pull[there], kind="stable")[:TRIED]]
        back = back[np.argsort(pull[back], kind="stable")[: 30 * TRIED]]
        differ = tags[there, None] != tags[back]
        gain = np.where(differ[..., 0], 0, pull[there, None] - pull[back] - 2 * differ.sum(2))
        if not gain.size or gain.max() < 1e-9:
            is_open[tag] = False
            continue
        a, b = np.unravel_index(gain.argmax(), gain.shape)
        _move(ups, tags, excess, there[a], source, target)
        _move(ups, tags, excess, back[b], target, source)

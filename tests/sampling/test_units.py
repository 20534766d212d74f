"""The unit splitter against scikit-learn's `StratifiedGroupKFold`."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedGroupKFold

import balance_cli as library
from balance_cli.sampling.arrays import first_equal
from balance_cli.sampling.chance import Chance
from balance_cli.sampling.splits.stratified import stratified_parts
from tests.support import read, report, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def uneven(seed):
    chance = np.random.default_rng(seed)
    folds, classes = int(chance.integers(3, 8)), int(chance.integers(2, 5))
    sizes = np.ceil(chance.lognormal(3, 1.2, folds + int(chance.integers(0, 40)))).astype(int)
    groups = np.arange(len(sizes)).repeat(sizes)
    shares = chance.dirichlet(np.arange(1, classes + 1) ** 2 / 2, len(sizes))
    y = (chance.random(len(groups))[:, None] > shares.cumsum(1)[groups, :-1]).sum(1)
    return groups, np.unique(y, return_inverse=True)[1], folds


def errors(parts, y, folds):
    held = np.array([np.bincount(y[parts == part], minlength=y.max() + 1) for part in range(folds)])
    return held / held.sum(0) - 1 / folds


@pytest.mark.parametrize("seed", range(60))
def test_folds_are_filled_and_at_least_as_close_as_scikit_learns(seed):
    groups, y, folds = uneven(seed)
    theirs = np.zeros(len(y), int)
    for fold, (_, rows) in enumerate(StratifiedGroupKFold(folds).split(y, y, groups)):
        theirs[rows] = fold
    ours = stratified_parts(y, [Fraction(1, folds)] * folds, first_equal(groups), Chance(seed))
    assert len(set(ours)) == folds and len(set(zip(groups, ours, strict=True))) == len(set(groups))
    assert (errors(ours, y, folds) ** 2).sum() <= (errors(theirs, y, folds) ** 2).sum() + 1e-9


def test_eight_uneven_sites_fill_five_folds():
    common, rare = [71, 71, 56, 62, 38, 199, 27, 42], [8, 10, 4, 8, 3, 28, 4, 6]
    site = np.tile(np.arange(8), 2).repeat(common + rare)
    write("d.csv", pd.DataFrame({"site": site, "y": [0] * sum(common) + [1] * sum(rare)}))
    parts = report("split d.csv -t y --group site --folds 5 --out-dir f")["parts"]
    held = [set(read(part["path"]).site) for name, part in parts.items() if "valid" in name]
    assert all(held) and sorted(site for fold in held for site in fold) == list(range(8))


@pytest.mark.parametrize("how", ["groups", "doubled"])
@pytest.mark.slow
def test_thousands_of_classes_need_little_memory(how):
    chance = np.random.default_rng(0)
    frame = pd.DataFrame({"x": chance.random(30_000), "y": [f"c{n % 2000}" for n in range(30_000)]})
    group = "g" if how == "groups" else None
    frame = frame.assign(g=chance.integers(0, 6000, 30_000)) if group else pd.concat([frame] * 2)
    tracemalloc.start()
    parts = library.split(frame, "y", group=group)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 and len(parts.test) / len(frame) == pytest.approx(0.2, abs=0.02)
    assert not set(parts.train[group or "x"]) & set(parts.test[group or "x"])
    assert parts.test.y.nunique() > 1900

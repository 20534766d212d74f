"""Many labels a row."""

import numpy as np
import pandas as pd
import pytest
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold, MultilabelStratifiedShuffleSplit

import balance_cli
from tests.support import balance, fails, lines, read, report, write

pytestmark = pytest.mark.filterwarnings("ignore::balance_cli.BalanceWarning")
NAMES = ["art", "big cats", "code", "dogs"]
FORMS = {
    "columns.csv": "-t art -t 'big cats' -t code,dogs",
    "cell.csv": "-t tags --label-sep |",
    "list.parquet": "-t tags",
    "json.csv": "-t tags --label-sep ,",
}


def long_tailed(rows, labels, seed):
    chance = np.random.default_rng(seed)
    rates = 0.6 / np.arange(1, labels + 1) ** 1.3
    return chance.random((rows, labels)) < rates * chance.gamma(2, 0.5, (rows, 1))


@pytest.fixture
def flags():
    flags, chance = long_tailed(400, 4, 0), np.random.default_rng(0)
    tags = [chance.permutation(np.array(NAMES)[row]).tolist() for row in flags]
    frame = pd.DataFrame({"n": range(400), "x": chance.random(400)})
    write("columns.csv", frame.join(pd.DataFrame(flags * 1, columns=NAMES)))
    write("cell.csv", frame.assign(tags=[" | ".join(own + own[:1]) for own in tags]))
    write("list.parquet", frame.assign(tags=tags))
    write("json.csv", frame.assign(tags=[str(own) for own in tags]))
    return flags


def test_every_form_gives_the_same_counts_split_and_copies(flags):
    expected, found = dict(zip(NAMES, flags.sum(0).tolist(), strict=True)), set()
    for name, target in FORMS.items():
        (summary,) = report(f"inspect {name} {target}")["files"].values()
        assert summary["classes"] == expected and summary["rows"] == 400
        balance(f"split {name} {target} --train a.csv --test b.csv")
        said, tested = report("oversample a.csv -o fit.csv"), read("b.csv").n
        assert len(tested) == 80 and (abs(flags[tested].sum(0) - 0.2 * flags.sum(0)) < 1).all()
        assert list(said["after"].values()) == flags[read("fit.csv").n].sum(0).tolist()
        assert min(said["after"].values()) >= max(said["before"].values())
        assert set(lines("fit.csv")) == set(lines("a.csv"))
        found.add(tuple(read("fit.csv").n))
    assert len(found) == 1


@pytest.mark.parametrize(("rows", "labels"), [(300, 12), (2000, 60), (6000, 25)])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_shares_are_at_least_as_close_as_iterative_stratifications(rows, labels, seed):
    flags = long_tailed(rows, labels, seed)
    flags = flags[:, flags.any(0)]
    names = [f"l{n}" for n in range(flags.shape[1])]
    frame = pd.DataFrame(flags, columns=names).assign(x=np.random.default_rng(0).random(rows))
    pairs = [
        (
            0.2,
            [balance_cli.split(frame, names, seed=seed).test.index],
            MultilabelStratifiedShuffleSplit(1, test_size=0.2, random_state=seed),
        ),
        (
            0.2,
            [fold.valid.index for fold in balance_cli.split(frame, names, folds=5, seed=seed)],
            MultilabelStratifiedKFold(5, shuffle=True, random_state=seed),
        ),
    ]
    for share, ours, peer in pairs:
        theirs = [rows for _, rows in peer.split(flags, flags)]
        errors = [
            abs(np.array([flags[p].sum(0) for p in parts]) / flags.sum(0) - share)
            for parts in (ours, theirs)
        ]
        assert (
            errors[0].mean() <= errors[1].mean() + 1e-12
            and errors[0].max() <= errors[1].max() + 1e-12
        )
        assert all(abs(len(part) - share * rows) <= 1 for part in ours)


def test_groups_and_strata_hold_beside_them(flags):
    frame = read("columns.csv").assign(author=lambda f: f.n // 3, lang=lambda f: f.n // 3 % 4)
    parts = balance_cli.split(frame, NAMES, group="author", stratify="lang")
    assert not set(parts.train.author) & set(parts.test.author)
    assert (abs(parts.test[NAMES].sum() - 0.2 * frame[NAMES].sum()) < 2).all()
    assert (abs(parts.test.lang.value_counts() - 20) < 4).all()
    grown = balance_cli.resample(parts.train, strategy="oversample@2:1", mark="is")
    assert 2 * grown[NAMES].sum().min() >= parts.train[NAMES].sum().max()


@pytest.mark.parametrize(
    "line",
    [
        "smote {} -o o.csv",
        "undersample {} -o o.csv",
        "weigh {} -o o.csv",
        "oversample {} -o o.csv --smooth 0.1",
        "evaluate {}",
        "predict {} cell.csv -o o.csv",
    ],
)
def test_what_cannot_take_them_says_so(line, flags):
    balance("split cell.csv -t tags --label-sep | --train a.csv --test b.csv")
    fails(line.format("a.csv"), "one label a row", code=2)


def test_slips_are_named(flags):
    write("d.csv", pd.DataFrame({"t": ["a", "b", "a|b", "b|a"] * 9, "x": range(36)}))
    assert "--label-sep '|'" in balance("inspect d.csv -t t").err
    fails("inspect columns.csv -t art -t x", 'in "x"', "--stratify")
    write("d.csv", read("columns.csv").assign(code=lambda f: f.code.mask(f.n == 5)))
    fails("inspect d.csv -t art -t code", "line 7", 'in "code"', "--drop-unlabelled")
    assert report("split d.csv -t art -t code --drop-unlabelled")["rows"] == 399

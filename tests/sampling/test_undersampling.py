"""Which rows each undersampler keeps, against imbalanced-learn or its definition."""

import numpy as np
import pandas as pd
import pytest
from imblearn import under_sampling as peer
from scipy.spatial import cKDTree

from tests.sampling import naive
from tests.support import blobs, counts, fails, kept_rows, mixed, resampled, write

BINARY, MULTICLASS = (700, 90), (400, 350, 60, 30)


def peer_rows(frame, method):
    common = sorted(set(frame.y[naive.common(frame.y.to_numpy())]))
    sampler = {
        "tomek": peer.TomekLinks(sampling_strategy=common),
        "enn": peer.EditedNearestNeighbours(sampling_strategy=common),
        "enn -k 5": peer.EditedNearestNeighbours(sampling_strategy=common, n_neighbors=5),
        "enn --rule majority": peer.EditedNearestNeighbours(
            sampling_strategy=common, kind_sel="mode"
        ),
        "nearmiss-1": peer.NearMiss(version=1),
        "nearmiss-2": peer.NearMiss(version=2),
    }[method]
    sampler.fit_resample(frame.drop(columns="y"), frame.y)
    return sorted(sampler.sample_indices_)


@pytest.mark.parametrize(
    ("method", "sizes"),
    [(m, s) for m in ("tomek", "enn", "nearmiss-1", "nearmiss-2") for s in (BINARY, MULTICLASS)]
    + [("enn --rule majority", BINARY), ("enn -k 5", (9000, 3000)), ("nearmiss-2", (5000, 3000))],
)
def test_exactly_the_rows_of_imbalanced_learn_even_with_a_large_offset(method, sizes):
    frame = blobs(*sizes, columns=6, gap=0.6)
    expected = peer_rows(frame, method)
    assert len(expected) < len(frame)
    assert kept_rows(frame, f"undersample --method {method} --scale none") == expected
    shifted = frame.assign(x2=frame.x2 + 1e6)
    assert kept_rows(shifted, f"undersample --method {method} --scale none") == expected


def tied():
    """Small whole numbers: many equal distances, and identical rows with either label."""
    frame = blobs(260, 200, 50, columns=3, gap=1.2)
    return (frame * [1.5, 1.5, 1.5, 1]).round().astype(int)


def gappy():
    frame = mixed(260, 60).drop(columns=["id", "day"])
    frame["shop"] = [f"s{n}" for n in np.random.default_rng(2).integers(0, 60, len(frame))]
    return frame.assign(price=frame.price.mask(frame.index % 9 == 0))


DEFINITIONS = {
    "tomek": lambda d, y: naive.tomek(d, y, np.arange(len(y)), naive.common(y)),
    "enn": lambda d, y: naive.in_rounds(d, y, [3]),
    "enn --rule majority -k 4": lambda d, y: naive.in_rounds(d, y, [4], majority=True),
    "renn": lambda d, y: naive.in_rounds(d, y, [3] * 40),
    "renn --rule majority": lambda d, y: naive.in_rounds(d, y, [3] * 20, majority=True),
    "allknn": lambda d, y: naive.in_rounds(d, y, [1, 2, 3]),
    "ncr": naive.ncr,
}


@pytest.mark.parametrize("method", DEFINITIONS)
@pytest.mark.parametrize(("table", "scale"), [(tied, "none"), (gappy, "standard")])
def test_cleaners_match_their_definitions(method, table, scale):
    frame = table()
    expected = DEFINITIONS[method](naive.distances(frame, scale != "none"), frame.y.to_numpy())
    assert len(expected) < len(frame)
    assert kept_rows(frame, f"undersample --method {method} --scale {scale}") == expected.tolist()


@pytest.mark.parametrize("method", ["renn", "allknn"])
def test_rounds_stop_before_the_common_class_becomes_the_rare_one(method):
    output, _, said = resampled(blobs(60, 40, gap=0.6, seed=4), f"undersample --method {method}")
    first_round = resampled(
        blobs(60, 40, gap=0.6, seed=4),
        f"undersample --method enn -k {3 if method == 'renn' else 1}",
    )[0]
    assert counts(output)["0"] >= min(40, counts(first_round)["0"])
    assert any("Stopped" in note for note in said["notes"])


def store_order(frame):
    """The order in which cnn and oss visit the common rows, which any order would do for."""
    from balance_cli.sampling.chance import Chance

    return Chance(0).about("resample").shuffled(np.flatnonzero(frame.y == 0))


def test_cnn_is_harts_rule():
    frame = blobs(1500, 120, columns=3)
    table, y = naive.distances(frame), frame.y.to_numpy()
    first, *waiting = store_order(frame)
    store, size = [*np.flatnonzero(y == 1), first], 0
    while len(store) > size:
        size = len(store)
        for row in waiting:
            if row not in store and y[naive.nearest(table, row, store, 1)[0]] != y[row]:
                store.append(row)
    assert kept_rows(frame, "undersample --method cnn --scale none") == sorted(store)


def test_oss_keeps_the_misjudged_less_tomek_links():
    frame = blobs(400, 50, columns=3)
    table, y = naive.distances(frame), frame.y.to_numpy()
    first, *waiting = store_order(frame)
    store = [*np.flatnonzero(y == 1), first]
    store += [row for row in waiting if y[naive.nearest(table, row, store, 1)[0]] != y[row]]
    expected = naive.tomek(table, y, np.sort(store), y == 0)
    assert kept_rows(frame, "undersample --method oss --scale none") == expected.tolist()


@pytest.mark.parametrize("gap", [0.5, 20])
def test_nearmiss_3_takes_the_farthest_of_a_shortlist_and_fills_up_with_the_nearest(gap):
    frame = blobs(100, 20, gap=gap)
    table = np.sqrt(naive.distances(frame))
    common, rare = (np.flatnonzero(frame.y == label) for label in (0, 1))
    shortlist = {row for r in rare for row in naive.nearest(table, r, common, 3)}
    reach = {row: np.sort(table[row, rare])[:3].mean() for row in common}
    ranked = sorted(shortlist, key=reach.get)[::-1] + sorted(set(common) - shortlist, key=reach.get)
    assert (len(shortlist) < 20) == (gap == 20)
    kept = kept_rows(frame, "undersample --method nearmiss-3 --scale none")
    assert kept == sorted([*ranked[:20], *rare])


def test_centroids_keeps_the_row_nearest_the_middle_of_each_cluster():
    chance = np.random.default_rng(0)
    clusters = [chance.normal(size=(40, 2)) + 100 * np.array(divmod(n, 3)) for n in range(6)]
    frame = pd.DataFrame(np.vstack([*clusters, chance.normal(size=(6, 2))]), columns=["a", "b"])
    kept = kept_rows(
        frame.assign(y=[0] * 240 + [1] * 6), "undersample --method centroids --scale none"
    )[:6]
    assert [row // 40 for row in kept] == list(range(6))
    for row, points in zip(kept, clusters, strict=True):
        assert row % 40 in np.argsort(((points - points.mean(0)) ** 2).sum(1))[:2]


def test_centroids_covers_a_large_class_with_distinct_rows():
    frame = blobs(12_000, 500, columns=2)
    kept = frame.iloc[kept_rows(frame, "undersample --method centroids")].query("y == 0")
    common = frame.query("y == 0")

    def coverage(chosen):
        return cKDTree(chosen).query(common)[0].mean()

    assert len(kept) == 500 and kept.index.is_unique
    assert coverage(kept) < 0.85 * coverage(common[:500])


def test_iht_drops_the_hard_rows():
    frame = blobs(400, 100, columns=2, gap=1.5)
    output = resampled(
        frame.assign(y=frame.y.map({0: "no", 1: "yes"})), "undersample --method iht"
    )[0]
    toward_rare = (output.x0 + output.x1)[output.y == "no"]
    assert len(toward_rare) == 100
    border = (frame.x0 + frame.x1)[frame.y == 0].quantile(0.8)
    assert (toward_rare > border).sum() <= 3  # a random draw would keep 20


def test_identical_rows_with_opposite_labels_are_a_tomek_link():
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.25, 9, 9, 20, 21], "y": [0, 0, 0, 0, 1, 1, 0]})
    assert kept_rows(frame, "undersample --method tomek") == [0, 1, 2, 4, 5]


def test_classes_says_whom_a_cleaner_edits():
    frame = blobs(200, 150, 30, gap=0.8)
    after = counts(resampled(frame, "undersample --method enn --classes 1 --classes 2")[0])
    assert after["0"] == 200 and after["1"] < 150 and after["2"] < 30


def test_a_cleaner_fails_rather_than_empty_a_class():
    write("in.csv", pd.DataFrame({"x": np.arange(41) / 4, "y": np.arange(41) % 2}))
    fails(
        "undersample in.csv -t y --assume-train -o out.csv --method enn", 'every row of class "0"'
    )

"""Where new rows come from, and that their cells are valid."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from tests.sampling import naive
from tests.support import balance, blobs, cells, counts, fails, lines, mixed, resampled, write

VARIANTS = ("adasyn", "borderline-1", "borderline-2", "svm", "kmeans")


def new_rows(frame, options="smote", name="in.csv"):
    output, lineage, _ = resampled(frame, options, name)
    made = lineage.dropna().astype({"neighbor": int})
    return output.iloc[made.row], made


def test_parents_are_near_neighbours_in_one_class_and_all_rows_seed_equally():
    frame = mixed(3000, 40).drop(columns=["id", "day"])
    frame.loc[frame.index % 7 == 0, "price"] = None
    _, made = new_rows(frame, "smote -k 4")
    table, rare = naive.distances(frame, scale=True), np.flatnonzero(frame.y == 1)
    assert Counter(made.source) == dict.fromkeys(rare, 74)
    for source, neighbors in made.groupby("source").neighbor:
        assert set(neighbors) == set(naive.nearest(table, source, rare, 4))
    assert (abs(np.histogram(made.step, 4, (0, 1))[0] / len(made) - 0.25) < 0.03).all()


def test_blanks_come_at_about_the_class_rate():
    frame = blobs(2000, 100).round(2)
    frame.loc[frame.index[frame.y == 1][:30], "x0"] = None
    assert new_rows(frame)[0].x0.isna().mean() == pytest.approx(0.3, abs=0.05)


def test_a_flag_set_in_half_the_rare_rows_is_set_in_about_half_the_new_ones():
    """With 20 rare rows a few are everyone's neighbour, so one table can be a tenth off."""
    shares = []
    for frame in (blobs(420, 20, seed=seed) for seed in range(8)):
        new, _ = new_rows(frame.assign(flag=frame.groupby("y").cumcount() % 2))
        assert set(new.flag) == {0, 1}
        shares.append(new.flag.mean())
    assert shares == pytest.approx([0.5] * 8, abs=0.15)
    assert np.mean(shares) == pytest.approx(0.5, abs=0.05)


def test_flags_and_one_hot_groups_stay_valid():
    frame = blobs(420, 20)
    rank = frame.groupby("y").cumcount()
    frame = frame.assign(flag=rank % 2, sign=rank % 2 * 2 - 1)
    frame = frame.join(pd.get_dummies(rank // 2 % 4, prefix="hot", dtype=int))
    for options in ("smote", "smote --categories vote", "oversample --smooth 1"):
        new, _ = new_rows(frame, options)
        assert set(new.flag) == {0, 1} and set(new.sign) == {-1, 1}
        assert (new.filter(like="hot").sum(axis=1) == 1).all()


@pytest.mark.parametrize("decimals", [1, 4, 9])
def test_new_numbers_are_spelled_exactly_on_both_sides_of_zero(decimals):
    frame = blobs(900, 40, gap=0).assign(
        x1=lambda f: f.x1 * 300, x2=lambda f: f.x2 / 10**decimals * 9
    )
    _, made = new_rows(frame.round(decimals))
    start, end = (frame.round(decimals).to_numpy()[made[p], :4] for p in ("source", "neighbor"))
    written = [row[:4] for row in cells("out.csv")[941:]]
    assert all(
        re.fullmatch(rf"-?(0|[1-9]\d*)\.\d{{{decimals}}}", c) for row in written for c in row
    )
    exact = start + made.step.to_numpy()[:, None] * (end - start)
    slack = 0.5 / 10**decimals + 1e-7 * abs(end - start) + 1e-12  # the step is a float32
    assert (abs(np.array(written, float) - exact) <= slack).all()


def test_rounding_has_no_bias():
    frame = blobs(20_000, 200, columns=2).assign(x1=lambda f: (f.x1 * 1.5).round().astype(int))
    new, made = new_rows(frame)
    start, end = (frame.x1[made[parent]].to_numpy() for parent in ("source", "neighbor"))
    assert new.x1.dtype.kind == "i"
    assert abs((new.x1 - (start + made.step * (end - start))).mean()) < 0.01


def test_ids_and_postcodes_survive_and_choose_no_neighbour():
    frame = blobs(60, 15).round(2)
    frame["postcode"] = [f"00{123 + n % 3}" for n in range(75)]
    frame["account"] = [str(9_007_199_254_740_993_000 + 7 * n) for n in range(75)]
    _, made = new_rows(frame)
    assert {tuple(row[-2:]) for row in cells("out.csv")} == {tuple(r[-2:]) for r in cells("in.csv")}
    assert new_rows(frame.assign(account=frame.account[::-1].tolist()))[1].equals(made)


def test_a_column_that_is_constant_within_a_class_stays_so():
    frame = blobs(60, 15).assign(x0=lambda f: f.x0.where(f.y == 0, 0.1), x1=7)
    for options in ("smote", "oversample --smooth 2", "smote --method borderline-2"):
        new, _ = new_rows(frame, options)
        assert set(new.x0) == {0.1} and set(new.x1) == {7}


@pytest.mark.parametrize("options", ["smote", "undersample --method enn"])
def test_dollars_or_cents_choose_the_same_rows(options):
    cents = (blobs(300, 60, columns=2) * [8, 3, 1]).round().astype(int)
    in_dollars = resampled(cents.assign(x0=cents.x0 / 100), options)[1]
    assert resampled(cents, options)[1].equals(in_dollars)


def test_infinities_and_huge_numbers_do_not_poison_the_scale():
    frame = blobs(200, 30).round(3)
    frame.loc[frame.index[frame.y == 0][:2], "x0"] = None
    expected = new_rows(frame)[1]
    frame.loc[frame.x0.isna(), "x0"] = [np.inf, -np.inf]
    assert new_rows(frame)[1].equals(expected)
    new, made = new_rows(frame.assign(x1=frame.x1 * 1e120, x2=frame.x2 * 1e-120))
    assert made.equals(expected) and np.isfinite(new.to_numpy()).all()


def test_k_is_lowered_and_one_row_is_an_error():
    assert "k was lowered from 5 to 3" in resampled(blobs(30, 4), "smote")[2]["notes"][0]
    write("one.csv", blobs(30, 1))
    line = "smote one.csv -t y --assume-train -o more.csv"
    fails(line, 'class "1" has 1 row', "oversample", "--count 1=1")
    balance(f"{line} --count 1=1")


def test_vote_gives_the_commonest_level_among_the_neighbours():
    frame = mixed(400, 40).drop(columns=["id", "day", "country"])
    new, made = new_rows(frame, "smote --categories vote")
    table, rare = naive.distances(frame, scale=True), np.flatnonzero(frame.y == 1)
    for source, city in zip(made.source, new.city, strict=True):
        assert (
            city == Counter(frame.city[naive.nearest(table, source, rare, 5)]).most_common(1)[0][0]
        )


def test_smoothing_adds_noise_of_the_stated_size():
    frame = blobs(6000, 300).assign(x0=lambda f: f.x0 * 50)
    new, made = new_rows(frame, "oversample --smooth 0.1")
    noise = new.to_numpy()[:, :4] - frame.to_numpy()[made.source, :4]
    expected = 0.1 * frame[frame.y == 1].std().to_numpy()[:4]
    assert noise.std(0) == pytest.approx(expected, rel=0.06)
    assert abs(np.corrcoef(noise.T) - np.eye(4)).max() < 0.06


@pytest.mark.parametrize("method", VARIANTS)
@pytest.mark.parametrize("case", ["overlapping", "far apart", "identical"])
def test_variants_hit_the_count_on_awkward_tables(method, case):
    frame = blobs(100, 95, gap=0.1) if case == "overlapping" else blobs(100, 20, gap=50)
    if case == "identical":
        frame.loc[frame.y == 1, frame.columns[:-1]] = 0.25
    output, _, said = resampled(frame, f"smote --method {method}")
    assert counts(output) == {"0": 100, "1": 100}
    if case == "far apart" and method in VARIANTS[:3]:
        assert "all seed evenly" in said["notes"][0]


def test_adasyn_seeds_in_proportion_to_hardness():
    frame = blobs(900, 80)
    rare = np.flatnonzero(frame.y == 1)
    hardness = naive.foreign_share(naive.distances(frame), frame.y.to_numpy(), rare, 5)
    uses = Counter(new_rows(frame, "smote --method adasyn --scale none")[1].source)
    assert (abs([uses[row] for row in rare] - 820 * hardness / hardness.sum()) < 1).all()


@pytest.mark.parametrize("version", [1, 2])
def test_borderline_seeds_from_the_border(version):
    frame = blobs(2000, 80, gap=1.2)
    table, y, rare = naive.distances(frame), frame.y.to_numpy(), np.flatnonzero(frame.y == 1)
    share = naive.foreign_share(table, y, rare, 10)
    _, made = new_rows(frame, f"smote --method borderline-{version} --scale none")
    assert set(made.source) == set(rare[(share >= 0.5) & (share < 1)])
    among = rare if version == 1 else frame.index
    for source, neighbors in made.groupby("source").neighbor:
        assert set(neighbors) <= set(naive.nearest(table, source, among, 5))
    foreign = y[made.neighbor] == 0
    assert foreign.any() == (version == 2) and (made.step[foreign] < 0.5).all()


def test_svm_seeds_from_rows_near_an_exact_machines_margin():
    from sklearn.svm import SVC

    frame = blobs(600, 150, columns=2, gap=2.5)
    table, y = naive.distances(frame), frame.y.to_numpy()
    _, made = new_rows(frame, "smote --method svm --scale none")
    rare = frame[y == 1].drop(columns="y")
    margin = pd.Series(SVC().fit(frame.drop(columns="y"), y).decision_function(rare), rare.index)
    assert margin[made.source].max() < margin.quantile(0.6)
    share = naive.foreign_share(table, y, made.source, 10)
    assert (share < 1).all() and ((made.step < 0) == (share < 0.5)).all()


def test_kmeans_stays_inside_clusters_and_favours_the_sparse_one():
    chance = np.random.default_rng(0)
    common, dense, sparse = (
        chance.normal(centre, spread, (size, 2))
        for centre, spread, size in ((0, 5, 600), (200, 0.2, 20), (-200, 1, 20))
    )
    points = np.vstack([common, dense, sparse, common[:2] + 0.01])  # the last two are noise
    frame = pd.DataFrame(points, columns=["a", "b"]).assign(y=[0] * 600 + [1] * 42)
    new, _ = new_rows(frame, "smote --method kmeans")
    assert (abs(new.a.abs() - 200) < 5).all() and (new.a < 0).mean() > 0.8


@pytest.mark.parametrize("cleaner", ["enn", "tomek"])
def test_a_cleaner_judges_new_rows_as_written_and_spares_real_rare_rows(cleaner):
    frame = (blobs(200, 20, gap=0) * [9, 9, 9, 9, 1]).round().astype(int)
    grown = resampled(frame, "smote --scale none")[0]
    written = np.array(lines("out.csv")[1:])
    table, y, rows = naive.distances(grown), grown.y.to_numpy(), np.arange(400)
    editable = (y == 0) | (rows >= 220)
    if cleaner == "tomek":
        expected = naive.tomek(table, y, rows, editable)
    else:
        expected = rows[~editable | (naive.foreign_share(table, y, rows, 3) == 0)]
    output, _, said = resampled(frame, f"smote --scale none --clean {cleaner}")
    assert lines("out.csv")[1:] == written[expected].tolist() and len(expected) < 400
    assert any("overlap" in text for text in said["warnings"]) == (
        2 * (output.y == 0).sum() < (output.y == 1).sum()
    )
    assert said["stages"] == {"smote": {"0": 200, "1": 200}, cleaner: counts(output)}


def test_it_warns_where_categories_alone_leave_it_only_copies():
    write("in.csv", mixed(100, 20)[["city", "member", "y"]])
    line = "smote in.csv -t y --assume-train -o out.csv --strict"
    assert "is a copy" in balance(line, code=4).err
    balance(f"{line} --categories vote")


@pytest.mark.parametrize("method", ["smote", "svm", "kmeans"])
def test_rows_that_are_all_at_one_point_are_copied(method):
    write("in.csv", blobs(100, 20)[["y"]].assign(member=True))
    balance(f"smote in.csv -t y --assume-train -o out.csv --method {method}")
    assert len(pd.read_csv("out.csv")) == 200

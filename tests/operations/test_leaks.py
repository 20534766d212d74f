"""Noise scores at chance under default settings, whatever is hidden in it."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import balance_cli as library
from tests.support import FRAUD, WINE, balance, blobs, fails, lines, read, record, report, write

FEATURES = ["a", "b", "c"]
TRAPS = [
    "twins", "entity", "time", "counter",
    "twins entity", "entity time", "twins time counter", "twins entity time counter",
]  # fmt: skip


def planted(traps, seed):
    """Labels that are pure chance, and features by which a model could only recognise rows."""
    chance = np.random.default_rng([seed, len(traps)])
    rows, rate = int(chance.integers(2000, 3200)), chance.uniform(0.12, 0.35)
    visits = int(chance.integers(3, 7)) if "entity" in traps else 1
    copies = int(chance.integers(2, 4)) if "twins" in traps else 1
    people = max(rows // visits // copies, 900)
    points, y = chance.normal(size=(people, 3)), chance.random(people) < rate
    minute = chance.integers(0, 10**6, people)
    if "time" in traps:  # a state that lasts a while, and sensors that drift in step with nothing
        run, minute = np.arange(people) // (people // 600 + 3), np.arange(people) * 60
        points, y = points[run] + 0.02 * points, y[run]
    who = np.arange(people).repeat(visits)
    frame = pd.DataFrame(points[who] + chance.normal(0, 0.01, (len(who), 3)), columns=FEATURES)
    when = pd.Timestamp("2024") + pd.to_timedelta(
        minute[who] + chance.integers(0, 50, len(who)), "m"
    )
    frame = frame.round(4).assign(
        customer_id=[f"C{n:05d}" for n in chance.permutation(people)[who]],
        when=when.strftime("%Y-%m-%d %H:%M:%S"),
        y=y[who] * 1,
    )
    frame = frame.drop(columns=[] if "entity" in traps else "customer_id")
    frame = pd.concat([frame] * copies).sample(frac=1, random_state=seed)
    if "counter" in traps:
        frame = frame.sort_values("y", kind="stable")
    start, step = int(chance.integers(0, 10**7)), int(chance.choice([1, 1, 10, -1]))
    return frame.assign(sno=start + step * np.arange(len(frame))).reset_index(drop=True)


def forest_auc(train, test, features=FEATURES):
    model = RandomForestClassifier(25, random_state=0).fit(train[features], train.y)
    return roc_auc_score(test.y, model.predict_proba(test[features])[:, 1])


def auc(said):
    (result,) = said["results"].values()
    return result["roc_auc"]


def our_forest(line):
    return auc(report(f"evaluate {line} --model forest -j 1"))


@pytest.mark.parametrize(
    "traps", [TRAPS[-1], *(pytest.param(traps, marks=pytest.mark.slow) for traps in TRAPS[:-1])]
)
def test_noise_scores_at_chance_by_every_route(traps):
    """Time leaves few independent rows to score, so each route has its own seed and all average."""
    scores = []
    for seed, route in enumerate(["split", "test-out", "folds", "library"]):
        frame, name = planted(traps, seed), f"d.{'parquet' if (seed + len(traps)) % 2 else 'csv'}"
        write(name, frame)
        if route == "split":
            balance(f"split {name} -t y --train a.csv --test b.csv --test-size 0.4")
            scores.append(our_forest("a.csv --test b.csv"))
            assert read("b.csv").y.mean() == pytest.approx(frame.y.mean(), abs=0.02)
        elif route == "test-out":
            balance(f"undersample {name} -t y -o a.csv --test-out b.csv --test-size 0.4 --shuffle")
            scores.append(our_forest("a.csv --test b.csv"))
        elif route == "folds":
            scores.append(our_forest(f"{name} -t y --folds 2"))
        else:
            parts = library.split(frame, "y", test_size=0.4)
            result = library.evaluate(parts.train, test=parts.test, model="forest", jobs=1)
            scores.append(result.results["train"].metrics["roc_auc"])
    assert np.mean(scores) == pytest.approx(0.5, abs=0.06) and max(scores) < 0.67, scores


@pytest.mark.parametrize("traps", TRAPS)
def test_with_the_guards_off_the_same_noise_leaks(traps):
    write("d.csv", planted(traps, 0))
    balance("split d.csv -t y --no-group --duplicates apart")
    features = [*FEATURES, "sno"] if traps == "counter" else FEATURES
    assert forest_auc(read("d.train.csv"), read("d.test.csv"), features) > 0.85
    kinds = {leak["kind"] for leak in report("inspect d.train.csv d.test.csv")["leaks"]}
    assert bool(kinds) == (traps != "counter") and kinds >= set(traps.split()[:1]) - {"counter"}


@pytest.mark.parametrize(
    ("traps", "column", "mention"),
    [
        ("twins", None, "identical"),
        ("entity", "customer_id", "--no-group"),
        ("time", "when", "--time"),
    ],
)
def test_a_split_says_what_it_did_and_leaves_nothing_to_find(traps, column, mention):
    write("d.csv", planted(traps, 5))
    said = report("split d.csv -t y --strict")
    (leak,) = said["leaks"]
    assert (leak["kind"], leak["column"], leak["done"]) == (traps, column, "kept together")
    assert mention in leak["message"] and leak["message"] in balance("split d.csv -t y").out
    assert report("inspect d.train.csv d.test.csv --strict")["leaks"] == []
    assert [leak["kind"] for leak in report("evaluate d.csv -t y --model tree")["leaks"]] == [traps]


def sides(frame, options=""):
    write("d.csv", frame)
    said = report(f"split d.csv -t y {options}")
    return said, read("d.train.csv"), read("d.test.csv")


def test_text_tells_rows_apart_and_a_label_does_not():
    chance = np.random.default_rng(0)
    words = ["late", "order", "box", "app", "reset", "slow", "room", "screen"]
    texts = [" ".join(chance.choice(words, 6)) for _ in range(60)]
    frame = pd.DataFrame({"text": texts * 2, "y": [0, 0, 0, 1] * 29 + [1] * 4, "id": range(120)})
    _, train, test = sides(frame)
    assert not set(train.text) & set(test.text)
    said, *_ = sides(
        blobs(90, 30).iloc[[*range(120)] * 2].assign(text=[f"{t} a" for t in texts * 3] + texts)
    )
    assert said["duplicates"]["repeats"] == 60


@pytest.mark.parametrize("distinct_rare", [3, 12])
def test_many_copies_of_few_rows_are_not_natural(distinct_rare):
    frame = blobs(600, distinct_rare, gap=0).round(2)
    _, train, test = sides(pd.concat([frame, *[frame[frame.y == 1]] * 40]))
    assert train.merge(test).empty and test.y.any() and train.y.any()


@pytest.mark.parametrize("shape", ["answers", "one-hot", "skewed", "one column"])
def test_coarse_columns_repeat_naturally_and_split_as_plain_rows_do(shape):
    chance = np.random.default_rng(0)
    columns = {
        "answers": pd.DataFrame(chance.integers(1, 6, (3000, 5))),
        "one-hot": pd.get_dummies(pd.DataFrame(chance.choice([*"abcd"], (3000, 5))), dtype=int),
        "skewed": pd.DataFrame(chance.random((3000, 14)) < 0.08),
        "one column": pd.DataFrame(chance.integers(18, 90, 3000)),
    }[shape].add_prefix("q")
    rate = np.where(columns.iloc[:, 0] == columns.iloc[0, 0], 0.1, 0.4)
    frame = columns.assign(id=range(3000), y=(chance.random(3000) < rate) * 1)
    said, _, test = sides(frame)
    assert said["leaks"] == [] and test.equals(sides(frame, "--duplicates apart")[2])
    said = report("evaluate d.train.csv --test d.test.csv --model tree")
    assert said["left_out"] == 0 and said["results"]["d.train.csv"]["shared_rows"] > 200


def test_an_id_that_repeats_without_its_label_is_counted_and_left_alone():
    frame = blobs(2700, 300).assign(patient_id=np.random.default_rng(0).integers(0, 1500, 3000))
    said, train, test = sides(frame, "--strict")
    shared = test.patient_id.isin(train.patient_id).sum()
    assert said["leaks"] == [] and f"{shared} of the 600 test rows" in said["notes"][0]
    assert "--group" in said["notes"][0] and test.equals(sides(frame, "--no-group")[2])


@pytest.mark.parametrize("name", ["patient", "user_no", "who"])
def test_an_entity_is_found_under_other_names_and_is_then_no_feature(name):
    frame = planted("entity", 1).rename(columns={"customer_id": name})
    frame[name] = frame[name] if name == "who" else frame[name].str[1:].astype(int)
    said, train, test = sides(frame)
    assert said["group"] == name and not set(train[name]) & set(test[name])
    assert test.equals(sides(frame, f"--group {name}")[2])
    assert report("evaluate d.csv -t y --model tree")["carried"][name] == "id"


def test_a_mild_season_in_a_large_file_is_left_alone():
    chance = np.random.default_rng(0)
    day = np.sort(chance.integers(0, 730, 120_000))
    rate = 0.04 + 0.02 * np.sin(day / 58)
    when = pd.Timestamp("2023") + pd.to_timedelta(day, "D")
    frame = pd.DataFrame(
        {"when": when, "x": chance.random(120_000), "y": chance.random(120_000) < rate}
    )
    assert library.split(frame, "y").result.leaks == []


def test_evaluate_takes_a_group_or_a_time_without_a_record():
    frame = planted("entity", 2).rename(columns={"customer_id": "z"}).drop(columns=["sno", "when"])
    write("d.csv", frame.assign(z=frame.z.str[1:].astype(int)))
    line = "evaluate d.csv -t y --model tree"
    assert auc(report(f"{line} --no-group")) > 0.8 > 0.6 > auc(said := report(f"{line} --group Z"))
    assert said["carried"]["z"] == "ignored"
    write("d.csv", planted("time", 2))
    assert auc(report(f"{line} --no-group")) > 0.8 > 0.6 > auc(report(f"{line} --time when"))
    balance("split d.csv -t y")
    fails("evaluate d.train.csv --test d.test.csv --time when", "--time", code=2)


def test_test_rows_that_train_holds_are_left_out_of_every_figure_and_gate():
    train, fresh = blobs(800, 200, gap=0).round(3), blobs(240, 60, gap=0, seed=1).round(3)
    write("train.csv", train.assign(id=range(1000)))
    write("fresh.csv", fresh.assign(id=range(300)))
    write("mixed.csv", pd.concat([train[:700], fresh]).assign(id=range(5000, 6000)))
    write("less.csv", train[500:].assign(id=range(500)))
    line = "evaluate less.csv train.csv -t y --model tree --min f1=0.5 --save-predictions p.csv"
    expected, said = (report(f"{line} --test {name}.csv", code=4) for name in ("fresh", "mixed"))
    assert (said["left_out"], said["leaks"][0]["rows"], said["verdict"]) == (
        700,
        700,
        expected["verdict"],
    )
    for name, shared in (("train.csv", 700), ("less.csv", 200)):
        assert said["results"][name] == expected["results"][name] | {"shared_rows": shared}
    assert read("p.csv").row.min() == 700
    assert report("evaluate train.csv --test mixed.csv -t y --duplicates apart")["left_out"] == 0
    write("copy.csv", train[:300].assign(id=range(300)))
    fails("evaluate train.csv --test copy.csv -t y", "300 of the 300", code=3)


def test_with_a_group_so_are_the_rows_of_groups_that_train_has():
    frame = blobs(400, 100).assign(ward=np.arange(500) // 10)
    write("a.csv", frame[:305])
    write("b.csv", frame[305:])
    assert report("evaluate a.csv --test b.csv -t y --group ward --model tree")["left_out"] == 5


def test_inspect_counts_the_rows_that_another_tool_split_apart():
    balance(f"split {WINE} -t quality --train a.csv --test b.csv --duplicates apart")
    in_train = set(lines("a.csv")[1:])
    (leak,) = report("inspect a.csv b.csv --strict", code=4)["leaks"]
    assert leak["rows"] == sum(line in in_train for line in lines("b.csv")[1:])


@pytest.mark.parametrize(
    ("column", "named"),
    [
        (lambda f, chance: f.fraud * f.amount, True),
        (lambda f, chance: f.fraud * f.amount * (chance.random(len(f)) < 0.3), True),
        (lambda f, chance: f.time.where(f.fraud == 1), True),
        (lambda f, chance: f.fraud.map({0: "closed", 1: "disputed"}), True),
        (lambda f, chance: (f.fraud * 9 + chance.normal(size=len(f))).round(2), True),
        (lambda f, chance: (f.fraud * 3 + chance.normal(size=len(f))).round(2), False),
        (lambda f, chance: f.amount * (chance.random(len(f)) < 0.01 + 0.3 * f.fraud), False),
    ],
)
def test_a_giveaway_is_named_and_a_strong_feature_is_not(column, named):
    frame = read(FRAUD)
    write("d.csv", frame.assign(extra=column(frame, np.random.default_rng(0))))
    for line in ("inspect d.csv --columns", "evaluate d.csv --model logistic -j 1"):
        said = report(f"{line} -t fraud --strict", code=4 if named else 0)
        assert [(leak["kind"], leak["column"]) for leak in said["leaks"]] == named * [
            ("giveaway", "extra")
        ]
    balance("inspect d.csv --columns -t fraud --strict --ignore extra")


def test_strict_still_writes_and_in_the_library_it_raises():
    write("d.csv", blobs(50, 10, 1))
    assert "no row of class" in balance("split d.csv -t y --strict", code=4).err
    assert Path("d.train.csv").exists()
    with pytest.raises(library.BalanceError, match="no row of class"):
        library.split(blobs(50, 10, 1), "y", strict=True)


@pytest.mark.parametrize("made", ["fit.csv", "fit.csv.gz", "fit.parquet", "fit/"])
def test_a_renamed_or_repacked_file_is_known_by_the_record_in_its_folder(made):
    write("d.csv", blobs(400, 60, gap=0))
    balance("split d.csv -t y")
    balance(f"smote d.train.csv -o {made}")
    moved = made.replace("fit", "other")
    shutil.move(made, moved)
    fails(f"evaluate {moved} -t y", "resampled", code=3)
    balance(f"evaluate {moved} --test d.test.csv --model tree")
    if ".csv" in made:
        data, packed = Path(moved).read_bytes(), made.endswith(".gz")
        name = "fit.csv" if packed else "fit.csv.gz"
        write(name, gzip.decompress(data) if packed else gzip.compress(data))
        fails(f"evaluate {name} -t y", "resampled", code=3)
        shutil.move(name, "d.train.csv" if packed else "x.csv.gz")
        fails(f"split {'d.train.csv' if packed else 'x.csv.gz'}", "resampled", code=3)


def test_a_source_that_a_resampler_left_as_it_was_is_still_a_source():
    write("d.csv", blobs(50, 50))
    balance("oversample d.csv -t y --assume-train -o same.csv")
    write("broken.csv.balance.json", json.dumps({"hash": record("same.csv")["hash"]}))
    balance("split d.csv -t y")


def test_only_a_test_output_replaces_a_test_file():
    write("d.csv", blobs(50, 20))
    balance("split d.csv -t y --train a.csv --test b.csv --valid v.csv")
    for line in (
        "split d.csv --train b.csv --test a.csv",
        "split d.csv --train v.csv",
        "split d.csv --valid b.csv",
        "smote d.csv -o o.csv --test-out t.csv --train-out b.csv",
    ):
        fails(f"{line} -t y", "would replace it", code=3)
    balance("split d.csv -t y --train a.csv --test b.csv --valid v.csv --seed 1")


def drifting(rows=3000, run=15, seed=0):
    """Sensors that wander, and a label that lasts a while and has nothing to do with them."""
    chance = np.random.default_rng(seed)
    steps = pd.DataFrame(chance.normal(size=(rows, 3)), columns=FEATURES)
    y = (chance.random(rows // run + 1) < 0.3).repeat(run)[:rows] * 1
    when = pd.date_range("2021", periods=rows, freq="h")
    return steps.ewm(alpha=0.03).mean().round(4).assign(when=when, y=y)


def found(frame):
    return [(leak["kind"], leak["column"], leak["done"]) for leak in sides(frame)[0]["leaks"]]


@pytest.mark.parametrize(
    "spelling", ["%m/%d/%Y %I:%M %p", "%d/%b/%Y:%H:%M:%S +0000", "%Y%m%d%H%M", "%d.%m.%y %H:%M"]
)
def test_time_is_checked_in_any_spelling_and_past_bad_cells(spelling):
    frame = drifting()
    when = frame.when.dt.strftime(spelling).mask(frame.index % 10 == 3)
    when[0] = when[0] if spelling == "%Y%m%d%H%M" else "0000-00-00 00:00:00"
    assert found(frame.assign(when=when)) == [("time", "when", "kept together")]


@pytest.mark.parametrize("name", ["machine_id", "site"])
@pytest.mark.parametrize("order", ["series", "time"])
def test_time_is_checked_within_each_series(name, order):
    frame = pd.concat([drifting(300, seed=n).assign(**{name: f"M{n}"}) for n in range(20)])
    frame = frame if order == "series" else frame.sort_values("when")
    assert found(frame) == [("time", "when", "kept together")]
    assert forest_auc(read("d.train.csv"), read("d.test.csv")) < 0.65


def test_a_copy_with_a_later_stamp_goes_to_the_stretch_of_its_original():
    frame = drifting()
    again = frame.sample(600, random_state=0).assign(when=pd.Timestamp("2023"))
    assert [done for *_, done in found(pd.concat([again, frame]))] == ["kept together"] * 2
    assert report("inspect d.train.csv d.test.csv")["leaks"] == []


@pytest.mark.parametrize(
    ("name", "low", "high"), [("batch_id", 0, 30), ("created", 16e8, 17e8), ("zz", 1e8, 1e9)]
)
def test_what_an_import_adds_does_not_hide_twins(name, low, high):
    added = np.random.default_rng(0).integers(low, high, 1500)
    _, train, test = sides(pd.concat([blobs(400, 100)] * 3).assign(**{name: added}))
    assert not set(train.x0) & set(test.x0)


def test_numbers_that_name_an_entity_are_followed_and_a_cause_is_not():
    chance, who = np.random.default_rng(0), np.arange(300).repeat(8)
    frame = blobs(2000, 400).assign(zz=who)
    by_chance = frame.assign(y=(chance.random(300) < 0.2)[who] * 1)
    assert found(by_chance) == [("entity", "zz", "kept together")]
    assert found(frame.assign(y=(who > 240) * 1)) == []


@pytest.mark.parametrize("seq", [[*range(900), *range(100)], [5, 7, *range(998)]])
def test_a_counter_may_start_again_or_repeat(seq):
    write("d.csv", blobs(900, 100, gap=0).sort_values("y").assign(seq=seq))
    assert our_forest("d.csv -t y --folds 2") < 0.6


def test_a_smooth_trend_a_kind_of_device_and_related_answers_are_no_leaks():
    chance, rows = np.random.default_rng(0), 8000
    age, device = chance.uniform(0, 70, rows), chance.integers(0, 25, rows)
    joined = (pd.Timestamp("2024") - pd.to_timedelta(age * 365, "D")).date
    answers = (3 + chance.normal(size=(rows, 1)) + chance.normal(0, 0.6, (rows, 10))).round()
    for frame, rate in [
        (blobs(rows).assign(joined=joined), 1 / (1 + np.exp((75 - age) / 12))),
        (blobs(rows).assign(device=[f"k{n}" for n in device]), chance.beta(0.7, 7, 25)[device]),
        (pd.DataFrame(answers.clip(1, 5)).add_prefix("q").assign(id=range(rows)), 0.1),
    ]:
        assert found(frame.assign(y=(chance.random(rows) < rate) * 1)) == []
        assert report("inspect d.train.csv d.test.csv")["leaks"] == []


def test_a_renamed_test_file_is_not_replaced():
    sides(blobs(90, 30))
    Path("d.test.csv").rename("kept.csv")
    fails("undersample d.train.csv -o kept.csv", "a test file", code=3)


@pytest.mark.parametrize(("name", "step"), [("Time", 1.5), ("step", 1)])
def test_time_may_be_plain_numbers(name, step):
    frame = drifting().drop(columns="when").assign(**{name: np.arange(3000) * step})
    assert found(frame) == [("time", name, "kept together")]
    assert our_forest("d.train.csv --test d.test.csv") < 0.65

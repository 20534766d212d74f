"""Text as a feature."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import balance_cli
from tests.support import balance, fails, read, report, write


def tickets(rows=500, telling=0.8, seed=0):
    chance, words = np.random.default_rng(seed), [f"w{n}" for n in range(400)]
    y = chance.random(rows) < 0.15
    texts = [
        " ".join([*chance.choice(words, 8), *["refund"] * int(rare and chance.random() < telling)])
        for rare in y
    ]
    return pd.DataFrame({"id": range(rows), "body": texts, "y": y * 1})


@pytest.mark.parametrize("model", ["boosting", "logistic", "lightgbm:LGBMClassifier"])
def test_a_table_of_text_alone_is_learnt_from_and_scored_alike_by_predict(model):
    write("d.jsonl", tickets())
    balance("split d.jsonl -t y --train a.jsonl --test b.jsonl")
    said = report(f"evaluate a.jsonl --test b.jsonl --model {model} --save-predictions seen.csv")
    assert said["results"]["a.jsonl"]["roc_auc"] > 0.8 and said["carried"] == {"id": "id"}
    balance(f"predict a.jsonl b.jsonl --model {model} -o new.jsonl -j 1 --folds 2")
    assert read("new.jsonl").score.tolist() == pytest.approx(read("seen.csv").score.tolist())


def test_words_that_tell_nothing_score_at_chance_since_terms_are_chosen_in_each_fold():
    write("d.csv", tickets(800, telling=0))
    said = report("evaluate d.csv -t y --model extra-trees --param n_estimators=20")
    assert abs(said["results"]["d.csv"]["roc_auc"] - 0.5) < 0.08


def test_beside_other_features_it_is_used_only_when_named():
    write("d.csv", tickets().assign(x=np.random.default_rng(1).random(500)))
    line = "evaluate d.csv -t y --model logistic --strategy smote"
    assert report(line)["results"]["smote"]["roc_auc"] < 0.6
    assert report(f"{line} --text body")["results"]["smote"]["roc_auc"] > 0.8


def test_compare_tries_what_text_allows_and_smote_names_the_way_out():
    write("d.csv", tickets(200))
    said = report("evaluate d.csv -t y --compare --model logistic -j 1")
    assert not said["skipped"] and "oversample" in said["cv"] and "smote" not in said["cv"]
    fails("smote d.csv -t y --assume-train -o o.csv", "only copy", "oversample", "weigh")


def test_a_pipeline_of_your_own_gets_the_text_itself():
    train, new = tickets(), tickets(50, seed=1)
    model = make_pipeline(
        make_column_transformer((CountVectorizer(), "body")), LogisticRegression()
    )
    found = balance_cli.predict(train, new, "y", model=model, text="body", jobs=1)
    assert found.score.tolist() == pytest.approx(model.fit(train, train.y).predict_proba(new)[:, 1])


def test_chats_are_text_where_there_is_nothing_else():
    frame = tickets()
    chats = [[{"role": "user", "content": body}] for body in frame.pop("body")]
    frame.assign(messages=chats).to_json("d.jsonl", orient="records", lines=True)
    assert report("evaluate d.jsonl -t y --model logistic")["results"]["d.jsonl"]["roc_auc"] > 0.8


def chat(*turns):
    return [{"from": who, "said": what} for who, what in turns]


BRIEF = "Answer in a few words."
LAYOUTS = {  # of the cell that holds a prompt and its reply
    "reply apart": lambda prompt, reply: prompt,
    "chat": lambda prompt, reply: chat(("SYSTEM", BRIEF), ("USER", prompt), ("BOT", reply)),
    "mixed kinds": lambda prompt, reply: chat(
        ("a", BRIEF), ("b", [{"text": prompt}]), ("c", reply)
    ),
    "paragraphs": lambda prompt, reply: f"{BRIEF}\n\nHuman: {prompt}\n\nAssistant: {reply}",
    "struct": lambda prompt, reply: {"reply": reply, "turns": [BRIEF, prompt]},
}


def repeated_noise(layout="reply apart", prompts=400):
    """Random labels, with each prompt in several rows that differ elsewhere."""
    first = tickets(prompts, telling=0)
    frame = first.loc[first.index.repeat(1200 // prompts), ["id", "y"]].reset_index(drop=True)
    replies = tickets(1200, telling=0, seed=1).body
    frame["body"] = list(map(LAYOUTS[layout], first.body[frame.id], replies))
    frame = frame.assign(reply=replies) if layout == "reply apart" else frame
    return frame.drop(columns="id")


@pytest.mark.parametrize(
    ("layout", "suffix", "prompts"),
    [
        *((layout, "jsonl", 400) for layout in LAYOUTS if layout != "struct"),
        ("chat", "arrow", 400),
        ("struct", "parquet", 400),
        ("reply apart", "csv", 40),
    ],
)
def test_a_text_that_repeats_beside_other_cells_stays_on_one_side(layout, suffix, prompts):
    write(f"d.{suffix}", frame := repeated_noise(layout, prompts))
    split = f"split d.{suffix} -t y --train a.csv --test b.csv --test-size 0.4"
    assert [(k["column"], k["done"]) for k in report(split)["leaks"]] == [("body", "kept together")]
    train, test = (Path(name).read_text() for name in ("a.csv", "b.csv"))
    assert all((text in train) != (text in test) for text in tickets(prompts, telling=0).body)
    assert len(read("b.csv")) == pytest.approx(0.4 * len(frame), abs=30)
    if prompts > 100:
        assert report("split a.csv")["leaks"]  # as JSON in a cell, it is still seen
    balance(f"{split} --no-group")
    found = report("inspect a.csv b.csv")["leaks"]
    assert ("entity", "body", "reported") in [(k["kind"], k["column"], k["done"]) for k in found]


def test_with_repeated_texts_noise_scores_at_chance_and_intervals_allow_for_them():
    days = np.datetime64("2020-01-01") + np.random.default_rng(0).permutation(1200)
    write("d.csv", repeated_noise(prompts=120).assign(day=days))
    split, evaluate = "split d.csv -t y", "evaluate d.train.csv --text body --model logistic"
    balance(split)
    assert report(evaluate)["results"]["d.train.csv"]["roc_auc"] < 0.7
    (low, high), (naive_low, naive_high) = (
        report(f"{evaluate} --test d.test.csv {more}")["results"]["d.train.csv"]["intervals"][
            "roc_auc"
        ]
        for more in ("", "--no-group")
    )
    assert low < 0.5 < high and high - low > 2 * (naive_high - naive_low)
    balance(f"{split} --time day")
    said = report(f"{evaluate} --test d.test.csv")
    assert said["results"]["d.train.csv"]["roc_auc"] > 0.9 and "text in body" in said["warnings"][0]


@pytest.mark.parametrize("repeats", ["without their label", "as stock phrases"])
def test_other_repeats_of_a_text_are_left_alone(repeats):
    frame = repeated_noise()
    if repeats == "without their label":
        frame["y"] = np.random.default_rng(0).permutation(frame.y)
    else:
        stock = [f"stock phrase number {n % 6 * (1 - y)}" for n, y in enumerate(frame.y + 0)]
        frame["body"] = tickets(1200).body.where(frame.index < 900, stock)
    write("d.csv", frame)
    assert not report("split d.csv -t y")["leaks"]


@pytest.mark.parametrize("labels", [("FALSE", "TRUE"), ("-1", "+1"), ("1.10", "3"), ("no", "yes")])
def test_from_csv_answers_get_the_type_that_a_kept_target_does(labels):
    write("a.csv", tickets().assign(y=lambda frame: np.array(labels)[frame.y]))
    balance("predict a.csv a.csv -t y --model logistic --keep y -o o.parquet --folds 2")
    assert (read("o.parquet").y == read("o.parquet").pred).mean() > 0.8


def test_predict_warns_where_the_new_texts_are_blank():
    write("a.jsonl", tickets())
    write("new.jsonl", tickets(50).assign(body=None))
    assert '"body"' in balance("predict a.jsonl new.jsonl -t y --model logistic -o o.csv").err


@pytest.mark.parametrize("kind", [bool, int, str])
def test_answers_keep_the_labels_type_and_a_pipe_keeps_json_lines(kind):
    write("a.jsonl", frame := tickets().astype({"y": kind}))
    for line in ("evaluate a.jsonl --save-predictions -", "predict a.jsonl a.jsonl -o -"):
        rows = list(map(json.loads, balance(f"{line} -t y --model logistic").out.splitlines()))
        assert {type(row["pred"]) for row in rows} == {kind}
        assert "predict " in line or [row["true"] for row in rows] == frame.y.tolist()

"""Text as a feature."""

import json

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


def repeated_noise(form):
    """Random labels, with each text in three rows that differ elsewhere."""
    first = tickets(400, telling=0)
    frame = first.loc[first.index.repeat(3), ["body", "y"]].reset_index(drop=True)
    replies = tickets(1200, telling=0, seed=1).body
    if form != "chat":
        return frame.assign(other=replies if form == "reply" else ["web", "mail", "app"] * 400)
    turns = [("system", ["Be brief."] * 1200), ("user", frame.body), ("assistant", replies)]
    chats = [[{"role": who, "content": said[n]} for who, said in turns] for n in range(1200)]
    return frame.assign(body=chats)


@pytest.mark.parametrize("form", ["source", "reply", "chat"])
def test_a_text_that_repeats_beside_other_cells_stays_on_one_side(form):
    write("d.jsonl", repeated_noise(form).sample(frac=1, random_state=0))
    split = "split d.jsonl -t y --train a.jsonl --test b.jsonl"
    evaluate = "evaluate a.jsonl --test b.jsonl --text body --model logistic"
    assert [(k["column"], k["done"]) for k in report(split)["leaks"]] == [("body", "kept together")]
    train, test = (read(name).body for name in ("a.jsonl", "b.jsonl"))
    if form == "chat":
        train, test = (chats.map(lambda chat: chat[1]["content"]) for chats in (train, test))
    assert len(test) == pytest.approx(240, abs=6) and not set(train) & set(test)
    assert report(evaluate)["results"]["a.jsonl"]["roc_auc"] < 0.7
    folds = report("evaluate d.jsonl -t y --text body --model logistic")
    assert folds["results"]["d.jsonl"]["roc_auc"] < 0.62

    balance(f"{split} --no-group")
    said = report(evaluate)
    assert said["results"]["a.jsonl"]["roc_auc"] > 0.9
    assert [(k["column"], k["done"]) for k in said["leaks"]] == [("body", "reported")]


@pytest.mark.parametrize("repeats", ["without their label", "as stock phrases"])
def test_other_repeats_of_a_text_are_left_alone(repeats):
    frame = repeated_noise("source")
    if repeats == "without their label":
        frame["y"] = np.random.default_rng(0).permutation(frame.y)
    else:
        stock = np.where(frame.y, "it came broken", "all was well")
        frame["body"] = tickets(1200).body.where(frame.index < 700, stock)
        frame["other"] = np.random.default_rng(0).random(1200)
    write("d.csv", frame)
    assert not report("split d.csv -t y")["leaks"]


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

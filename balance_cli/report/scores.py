"""The report of `evaluate`."""

from collections.abc import Iterator

from balance_cli.evaluation.metrics import BY_COUNTS, BY_ERROR, BY_RANK, label_of
from balance_cli.operations.outcome import Document
from balance_cli.report.blocks import Block, Grid, Line, figure, percent
from balance_cli.report.classes import SIDE_BY_SIDE, carried_line

MAX_CONFUSION_CLASSES = 12
VERDICT = Line("Verdict", "heading")
OTHERS = ("mcc", "balanced_accuracy", "g_mean", "specificity", "brier")
ADJUSTED = {"corrected_brier": "  corrected", "calibrated_brier": "  calibrated"}
RATES = {
    "true_rate": "true rate",
    "predicted_rate": "mean predicted",
    "corrected_rate": "  corrected",
    "calibrated_rate": "  calibrated",
}
ALWAYS_SHOWN = ("precision", "recall", "f1", "kappa")
HEADLINE = (*BY_ERROR, *ALWAYS_SHOWN, *BY_RANK)


def evaluate_report(document: Document, verdict_first: bool = False) -> list[Block]:
    tables = _cross_validation(document) + _results(document)
    for name, result in document["results"].items():
        tables += _classes(document, name, result)
    tables += _binary_confusion(document) + _agreement(document) + carried_line(document)
    return _verdict(document) + tables if verdict_first else tables + _verdict(document)


def _cross_validation(document: Document) -> list[Block]:
    if not (cv := document.get("cv")):
        return []
    metric = document["metric"]
    label = label_of(metric)
    tuned = "untuned" in cv[document["best"]] and metric in BY_COUNTS
    rows = []
    for name, row in cv.items():
        gain = interval = ""
        if "gain" in row:
            gain = figure(row["gain"], "+") + ("*" if row["beyond_noise"] else " ")
            interval = "..".join(_short(end, "+") for end in row["gain_interval"])
        before = [figure(row["untuned"][metric])] if tuned else []
        cut = [f"{row['threshold']:.2g}"] if tuned else []
        rows.append(
            [name, *before, figure(row[metric]), *cut, figure(row["spread"]), gain, interval]
        )
    scores = ["at 0.5" if len(document["classes"]) == 2 else "untuned", "tuned", "cutoff"]
    header = ["strategy", *(scores if tuned else [label]), "spread", "gain ", "95% interval"]
    return [
        Line(f"{label} in {document['folds']}-fold cross-validation, best first", "heading"),
        Grid(header, rows),
        Line(f"Gain is over {document['baseline']} on the same rows; * is beyond noise.", "aside"),
    ]


def _short(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.2f}"


def _results(document: Document) -> list[Block]:
    rows = sum(document["classes"].values())
    where = (
        "out-of-fold rows" if document["scored_on"] == "folds" else f"rows of {document['test']}"
    )
    positive = document["positive"]
    whose = "macro averages"
    if positive is not None:
        whose = f"positive class {positive} ({document['classes'][positive]:,} rows)"
    blocks: list[Block] = [Line(f"Scores on {rows:,} {where}, {whose}", "heading")]
    names = list(document["results"])
    models = document.get("models", [])
    per_table = 2 if "bins" in document else SIDE_BY_SIDE  # errors can take many digits
    for shown in (names[at : at + per_table] for at in range(0, len(names), per_table)):
        figures = list(_metric_rows([document["results"][name] for name in shown]))
        header = [models[0] if len(models) == 1 else "", *shown]
        blocks.append(Grid(header, figures, "l" * len(header)))
    blocks.append(Line("In brackets: 95% bootstrap intervals.", "aside"))
    return blocks


def _metric_rows(results: list[Document]) -> Iterator[list[str]]:
    def cell(result: Document, metric: str) -> str:
        ends = result["intervals"].get(metric) if metric in HEADLINE else None
        interval = f" ({_short(ends[0])}-{_short(ends[1])})" if ends else ""
        return figure(result[metric]) + interval if metric in result else ""

    for metric in (*HEADLINE, *OTHERS, *ADJUSTED):
        label = ADJUSTED.get(metric) or label_of(metric)
        if metric in ALWAYS_SHOWN or any(result.get(metric) is not None for result in results):
            yield [label, *(cell(result, metric) for result in results)]
    for rate, label in RATES.items():
        if any(rate in result for result in results):
            yield [label, *(percent(result[rate]) if rate in result else "" for result in results)]
    if any(result["threshold"] is not None for result in results):
        yield [
            "threshold",
            *("" if r["threshold"] is None else f"{r['threshold']:g}" for r in results),
        ]
    for key, label in (("untuned", "F1 untuned"), ("without_shared", "F1, unshared")):
        if any(key in result for result in results):
            yield [label, *(figure(r[key]["f1"]) if key in r else "" for r in results)]


def _classes(document: Document, name: str, result: Document) -> list[Block]:
    """Per-class figures and the confusion matrix, where two classes' headline does not say it."""
    classes = result["per_class"]
    if len(classes) == 2 and "bins" not in document:
        return []
    first = next(iter(classes.values()))
    metrics = [m for m in ("precision", "recall", "f1", "mae", "rmse") if m in first]
    rates = [rate for rate in RATES if rate in first]
    rows = [
        [label, f"{c['rows']:,}", *(figure(c[m]) for m in metrics), *(percent(c[r]) for r in rates)]
        for label, c in classes.items()
    ]
    kind = "bin" if "bins" in document else "class"
    header = [kind, "rows", *(label_of(m) for m in metrics), *(RATES[rate] for rate in rates)]
    blocks: list[Block] = [Line(f"{name} by {kind}", "heading"), Grid(header, rows)]
    if 2 < len(classes) <= MAX_CONFUSION_CLASSES:
        counts = [[true, *map(str, row.values())] for true, row in result["confusion"].items()]
        blocks.append(Grid(["true \\ predicted", *classes], counts))
    return blocks


def _binary_confusion(document: Document) -> list[Block]:
    if len(classes := list(document["classes"])) != 2:
        return []
    rows = [
        [name * (true == classes[0]), true, *(f"{count:,}" for count in counts.values())]
        for name, result in document["results"].items()
        for true, counts in result["confusion"].items()
    ]
    header = ["", "true", *(f"predicted {label}" for label in classes)]
    return [Line("Confusion matrix", "heading"), Grid(header, rows, "ll")]


def _agreement(document: Document) -> list[Block]:
    if not (kappas := document.get("agreement")):
        return []
    rows = [[a, *(figure(kappas[a][b]) if b != a else "" for b in kappas)] for a in kappas]
    return [Line("Agreement between models (Cohen's kappa)", "heading"), Grid(["", *kappas], rows)]


def _verdict(document: Document) -> list[Block]:
    if not (lines := document.get("verdict")):
        return []
    blocks: list[Block] = [VERDICT, *(Line(line, "verdict") for line in lines)]
    if how := document.get("reproduce"):
        if how["setting"]:
            blocks.append(Line(f"In your own model: {how['setting']}."))
        at = "" if how["threshold"] is None else f", at a threshold of {how['threshold']:g}"
        blocks.append(Line(f"To reproduce {document['best']}{at}:"))
        blocks += [Line(command, "command") for command in how["commands"]]
    elif document["scored_on"] == "test" and document["positive"] and "bins" not in document:
        advice = "A fixed threshold flatters resampling; --compare on the train file tunes it."
        blocks += [Line(advice)] * all("untuned" not in r for r in document["results"].values())
    return blocks

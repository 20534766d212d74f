"""Checks the options, runs the right kind of evaluation, and applies the gates."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict

from balance_cli.errors import UsageError
from balance_cli.evaluation.curves import trace
from balance_cli.evaluation.metrics import METRICS
from balance_cli.operations import guard
from balance_cli.operations.evaluate.comparing import compare
from balance_cli.operations.evaluate.fitting import side_by_side
from balance_cli.operations.evaluate.gates import metric_named, missed_gates, parse_gates
from balance_cli.operations.evaluate.given import judge_given
from balance_cli.operations.evaluate.results import describe
from balance_cli.operations.evaluate.saving import save_predictions
from balance_cli.operations.evaluate.study import load_study
from balance_cli.operations.outcome import Outcome
from balance_cli.runtime.remarks import listed
from balance_cli.settings import MODELS, Evaluating, Input

NEEDS_TRAINING = (
    "test", "compare", "model", "strategy", "folds", "metric", "cascade", "save_predictions",
    "ignore", "categorical", "numeric",
)  # fmt: skip


def evaluate(paths: Sequence[str], given: Input, asked: Evaluating, seed: int) -> Outcome:
    _check_options(paths, given, asked)
    gates = parse_gates(asked)
    inputs = [*paths, *filter(None, (asked.test, asked.predictions))]
    outputs = list(filter(None, (asked.save_predictions, asked.report, asked.plot)))
    guard.allow_outputs(inputs, others=outputs)
    with ExitStack() as stack:
        if asked.predictions:
            findings = judge_given(asked, given, seed, stack)
        else:
            study = load_study(paths, given, asked, stack)
            findings = (compare if asked.compare else side_by_side)(study, asked, seed)
            study.check_unchanged()
        document = describe(findings, seed)
        if asked.save_predictions:
            save_predictions(asked.save_predictions, findings)
    gated = [document["best"]] if asked.compare else list(document["results"])
    missed = missed_gates(gates, {name: document["results"][name] for name in gated})
    drawn = (findings.drawn or findings.results) if asked.plot or asked.report else {}
    names = findings.names
    curves = {n: trace(r.scored, names, r.threshold, r.adjusted) for n, r in drawn.items()}
    return Outcome(document, missed, {name: curve for name, curve in curves.items() if curve})


def _check_options(paths: Sequence[str], given: Input, asked: Evaluating) -> None:
    if unknown := [model for model in asked.model if model not in MODELS]:
        raise UsageError(f"{listed(unknown)} is not a model.", f"Choose from {', '.join(MODELS)}.")
    if asked.metric:
        metric_named(asked.metric, METRICS)
    if asked.predictions:
        _check_for_predictions(paths, asdict(asked) | asdict(given.roles))
    else:
        _check_for_training(paths, asked)


def _check_for_predictions(paths: Sequence[str], options: dict[str, object]) -> None:
    unusable = ["--" + name.replace("_", "-") for name in NEEDS_TRAINING if options[name]]
    for extra in [*unusable, *paths]:
        raise UsageError(f"--predictions fits no model, so {extra} does not apply.", "Drop it.")
    if not options["pred"] and not options["score"]:
        raise UsageError("--predictions needs a column.", "Pass --pred COL or --score COL.")
    if options["plot"] and not options["score"]:
        raise UsageError("--plot needs scores to draw.", "Pass --score COL, or drop it.")


def _check_for_training(paths: Sequence[str], asked: Evaluating) -> None:
    if asked.pred or asked.score:
        raise UsageError("--pred and --score apply only with --predictions FILE.", "Add that.")
    if not paths:
        raise UsageError("nothing to evaluate.", "Name a train file, or pass --predictions FILE.")
    if len(set(paths)) < len(paths):
        raise UsageError("a train file is named twice.", "Name each once.")
    if len(paths) > 1 and (asked.compare or asked.strategy):
        raise UsageError(
            "--compare and --strategy do their own resampling, from one train file.",
            "Name only the unresampled one.",
        )
    if asked.metric and not asked.compare:
        raise UsageError("--metric ranks the strategies of --compare.", "Add that, or drop it.")

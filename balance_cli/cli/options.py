"""Every option, declared once. Its type and default are those of the setting with its name."""

from typing import Any

import typer

GROUPS = (
    "Options",
    "Method",
    "Splitting",
    "Comparing",
    "Your own predictions",
    "Gates and reports",
    "Column roles",
    "Reading",
    "Running",
)
MAIN, METHOD, SPLITTING, COMPARING, OWN, REPORTS, ROLES, READING, RUNNING = GROUPS


def option(group: str, usage: str, help: str, **limits: Any) -> Any:
    """`usage` is the flags and then, in capitals, any value: "-t --target COL"."""
    flags = [word for word in usage.split() if word.startswith("-")]
    value = next((word for word in usage.split() if not word.startswith("-")), None)
    return typer.Option(
        *flags, metavar=value, help=help, rich_help_panel=group, show_default=False, **limits
    )


OPTIONS = {
    "target": option(
        MAIN, "-t --target COL", "The class column. Optional if the file has a record."
    ),
    "bins": option(
        MAIN, "--bins EDGES", "Cut a numeric target into classes: 100,1000 or q0.05,q0.95."
    ),
    # inspect
    "columns": option(MAIN, "--columns", "Show each column's role, why, and its missing values."),
    "max_ratio": option(MAIN, "--max-ratio R", "Exit 4 if any file is more imbalanced: 10:1."),
    # split
    "train": option(MAIN, "--train FILE", "Default: NAME.train.EXT beside the input."),
    "test": option(MAIN, "--test FILE", "The test file. For split, the default is NAME.test.EXT."),
    "test_size": option(SPLITTING, "--test-size SHARE", "Share of rows to hold out. Default: 0.2."),
    "valid": option(SPLITTING, "--valid FILE", "Also write a validation file."),
    "valid_size": option(SPLITTING, "--valid-size SHARE", "Its share of all rows. Default: 0.2."),
    "group": option(SPLITTING, "--group COL", "Keep each group, such as a patient, on one side."),
    "time": option(SPLITTING, "--time COL", "Hold out the latest rows."),
    "date_format": option(SPLITTING, "--date-format FMT", "How --time is spelled: %d/%m/%Y."),
    "duplicates": option(
        SPLITTING,
        "--duplicates HOW",
        "Identical rows: auto (default; on one side unless plainly natural), together or apart.",
    ),
    "folds": option(
        SPLITTING,
        "--folds K",
        "Folds: for split, K train/validation pairs; for evaluate, 5 by default.",
        min=2,
        max=100,
    ),
    "out_dir": option(SPLITTING, "--out-dir DIR", "Where --folds writes."),
    # resamplers
    "output": option(MAIN, "-o --output FILE", "The suffix picks the format; - is a pipe."),
    "ratio": option(MAIN, "--ratio R", "Larger class against smaller afterwards. Default: 1:1."),
    "count": option(MAIN, "--count LABEL=N", "Exact rows for one class. Repeatable."),
    "test_out": option(MAIN, "--test-out FILE", "Split first, and write the test rows here."),
    "assume_train": option(MAIN, "--assume-train", "The input was split elsewhere: trust it."),
    "shuffle": option(MAIN, "--shuffle", "Shuffle the output, which holds it in memory."),
    "dry_run": option(MAIN, "--dry-run", "Report the counts, and write nothing."),
    "train_out": option(SPLITTING, "--train-out FILE", "With --test-out: the plain train rows."),
    "lineage": option(REPORTS, "--lineage FILE", "Each output row's source row or parents."),
    "neighbors": option(
        METHOD, "-k --neighbors K", "Default: 5 for SMOTE, otherwise 3.", min=1, max=1000
    ),
    "scale": option(METHOD, "--scale HOW", "Scale of distances: standard (default) or none."),
    "rule": option(METHOD, "--rule RULE", "Neighbours that ENN needs: all (default) or majority."),
    "classes": option(METHOD, "--classes LABEL", "A class for a cleaner to edit. Repeatable."),
    "bags": option(
        METHOD, "--bags N", "Write N balanced files, NAME.bag-1.EXT on.", min=1, max=200
    ),
    "smooth": option(METHOD, "--smooth S", "Jitter copies by S of their class's deviation: 0.2."),
    "clean": option(METHOD, "--clean HOW", "Then remove overlap: tomek or enn."),
    "categories": option(
        METHOD, "--categories HOW", "From the nearer parent (default), or by vote of neighbours."
    ),
    # evaluate
    "compare": option(MAIN, "--compare", "Find by cross-validation which strategy, if any, helps."),
    "model": option(
        MAIN, "--model NAME", "boosting (default), logistic, forest or tree. Repeatable."
    ),
    "positive": option(MAIN, "--positive LABEL", "Default: the rarer of two classes."),
    "threshold": option(MAIN, "--threshold T", "A number, best-f1, recall=0.9 or precision=0.5."),
    "strategy": option(COMPARING, "--strategy NAME[@RATIO]", "Such as smote+enn@2:1. Repeatable."),
    "metric": option(COMPARING, "--metric NAME", "What --compare ranks by. Default: f1."),
    "cascade": option(COMPARING, "--cascade", "With --bins: also try one regressor per bin."),
    "predictions": option(OWN, "--predictions FILE", "Score these instead of fitting a model."),
    "pred": option(OWN, "--pred COL", "A column of predicted labels. Repeatable."),
    "score": option(OWN, "--score COL", "A column of scores for the positive class. Repeatable."),
    "min": option(REPORTS, "--min METRIC=V", "Exit 4 below this: recall=0.7. Repeatable."),
    "max": option(REPORTS, "--max METRIC=V", "Exit 4 above this: brier=0.1. Repeatable."),
    "report": option(REPORTS, "--report FILE", "Write the report as .html or .md."),
    "plot": option(REPORTS, "--plot FILE", "Draw ROC and precision-recall curves: .png or .svg."),
    "save_predictions": option(REPORTS, "--save-predictions FILE", "Write each row's scores."),
    # all
    "ignore": option(ROLES, "--ignore COL", "Carry it, never as a feature. Repeatable."),
    "categorical": option(ROLES, "--categorical COL", "Treat it as a category. Repeatable."),
    "numeric": option(ROLES, "--numeric COL", "Treat it as a measurement. Repeatable."),
    "sep": option(READING, "--sep CHAR", "Default: whichever of , ; | and tab the file uses."),
    "encoding": option(READING, "--encoding NAME", "Default: utf-8. Output keeps it."),
    "decimal": option(READING, "--decimal MARK", "The decimal mark, . or ,"),
    "no_header": option(READING, "--no-header", "Columns are column_1, column_2 and so on."),
    "skip_rows": option(READING, "--skip-rows N", "Lines above the header.", min=0),
    "units_row": option(READING, "--units-row/--no-units-row", "Whether the first row is units."),
    "totals_row": option(READING, "--totals-row/--no-totals-row", "Whether the last is totals."),
    "na": option(READING, "--na TEXT", "Another spelling of a missing value. Repeatable."),
    "exact_labels": option(READING, "--exact-labels", "Every spelling is a class of its own."),
    "drop_unlabelled": option(READING, "--drop-unlabelled", "Leave out rows with no label."),
    "json": option(RUNNING, "--json", "Report as one JSON document."),
    "quiet": option(RUNNING, "-q --quiet", "No report or progress; warnings and errors only."),
    "seed": option(RUNNING, "--seed N", "The same seed gives the same bytes. Default: 0."),
    "jobs": option(RUNNING, "-j --jobs N", "Cores to use. Default: all.", min=1, max=1024),
    "scheduler": option(RUNNING, "--scheduler ADDRESS", "Run on a Dask cluster: tcp://HOST:PORT."),
}

"""What a user can ask for. Each option is declared once, as a flag and as a library keyword.

`None` means "not given". Nothing here loads a numeric library, so that `--help` stays quick.
"""

from dataclasses import Field, dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from balance_cli.checking import as_type
from balance_cli.errors import UsageError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Settings = TypeVar("Settings", bound="DataclassInstance")

SECTIONS = (
    "Options",
    "Method",
    "Model",
    "Decisions",
    "Splitting",
    "Your own predictions",
    "Reports",
    "Column roles",
    "Reading",
    "Running",
)
MAIN, METHOD, MODEL, DECIDING, SPLITTING, OWN, REPORTS, ROLES, READING, RUNNING = SECTIONS
WEIGHT_COLUMN = "weight"  # that `weigh` appends


class Flag(NamedTuple):
    section: str  # of `--help`
    usage: str  # the flags and then, in capitals, any value: "-t --target COL"
    help: str
    low: int | None = None
    high: int | None = None


def option(section: str, usage: str, help: str, default: Any = None, **limits: int) -> Any:
    return field(default=default, metadata={"flag": Flag(section, usage, help, **limits)})


def switch(section: str, usage: str, help: str) -> Any:
    return option(section, usage, help, default=False)


def repeatable(section: str, usage: str, help: str) -> Any:
    flag = Flag(section, usage, f"{help} Repeatable.")
    return field(default_factory=list, metadata={"flag": flag})


def argument(usage: str, **default: Any) -> Any:
    return field(metadata={"flag": Flag(MAIN, usage, "")}, **default)


def checked(field: Field[Any], value: Any) -> Any:
    """The value as the option's type; a TypeError says what it should have been."""
    flag, value = field.metadata["flag"], as_type(field.type, value)
    if (flag.low is not None and value < flag.low) or (flag.high is not None and value > flag.high):
        most = "" if flag.high is None else f" and at most {flag.high:,}"
        raise TypeError(f"It must be at least {flag.low}{most}.")
    return value


def options_given(settings: Any) -> dict[str, Any]:
    """The options that are not at their defaults."""
    options = (f for f in fields(settings) if "flag" in f.metadata)
    return {f.name: v for f in options if (v := getattr(settings, f.name)) not in (f.default, [])}


def part_of(settings: object, kind: type[Settings]) -> Settings:
    """Just the fields that this kind has."""
    names = (f.name for f in fields(kind) if hasattr(settings, f.name))
    return kind(**{name: getattr(settings, name) for name in names})


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def only_with(settings: Any, needed: str, names: str) -> None:
    """An option that cannot apply is an error, and is never ignored."""
    given = options_given(settings)
    if needed not in given and (stray := [name for name in names.split() if name in given]):
        cause = f"{flag_of(stray[0])} applies only with {flag_of(needed)}."
        raise UsageError(cause, "Add that, or drop it.")


def not_with(settings: Any, name: str, others: str, why: str) -> None:
    given = options_given(settings)
    if name in given and (stray := [other for other in others.split() if other in given]):
        cause = f"{flag_of(name)} {why}, so {flag_of(stray[0])} does not apply."
        raise UsageError(cause, "Choose one.")


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """How cells are spelled."""

    decimal: str | None = option(READING, "--decimal MARK", "The decimal mark, . or ,")
    na: list[str] = repeatable(READING, "--na TEXT", "Another spelling of a missing value.")
    exact_labels: bool = switch(READING, "--exact-labels", "Every spelling is a class of its own.")


@dataclass(frozen=True, kw_only=True)
class Reading(Spelling):
    """How to turn a file into cells."""

    sep: str | None = option(READING, "--sep CHAR", "Default: whichever of , ; | and tab it uses.")
    quote: str | None = option(READING, "--quote CHAR", 'Default: ". With none, quotes are text.')
    escape: str | None = option(READING, "--escape CHAR", 'Such as \\ if a quote is written \\".')
    encoding: str | None = option(READING, "--encoding NAME", "Default: utf-8. Output keeps it.")
    no_header: bool = switch(READING, "--no-header", "Columns are column_1, column_2 and so on.")
    skip_rows: int | None = option(READING, "--skip-rows N", "Lines above the header.", low=0)
    units_row: bool | None = option(
        READING, "--units-row/--no-units-row", "Whether the first row is units."
    )
    totals_row: bool | None = option(
        READING, "--totals-row/--no-totals-row", "Whether the last is totals."
    )


@dataclass(frozen=True, kw_only=True)
class Common(Spelling):
    """What every operation takes."""

    target: list[str] = repeatable(
        MAIN,
        "-t --target COL",
        "The class column, unless a record names it. inspect, split and oversample take several.",
    )
    label_sep: str | None = option(READING, "--label-sep CHAR", "Between many labels in one cell.")
    bins: str | None = option(
        MAIN, "--bins EDGES", "Cut a numeric target into classes: 100,1000 or q0.05,q0.95."
    )
    drop_unlabelled: bool = switch(READING, "--drop-unlabelled", "Leave out rows with no label.")
    ignore: list[str] = repeatable(ROLES, "--ignore COL", "Carry it, never as a feature.")
    categorical: list[str] = repeatable(ROLES, "--categorical COL", "Treat it as a category.")
    numeric: list[str] = repeatable(
        ROLES, "--numeric COL", "A measurement, which new rows hold to no rule."
    )
    weight: str | None = option(ROLES, "--weight COL", "Your own row weights, such as a survey's.")
    strict: bool = switch(RUNNING, "--strict", "Exit 4 on any warning.")
    seed: int = option(RUNNING, "--seed N", "The same seed gives the same bytes. Default: 0.", 0)
    jobs: int | None = option(
        RUNNING, "-j --jobs N", "Cores to use. Default: all.", low=1, high=1024
    )
    scheduler: str | None = option(
        RUNNING, "--scheduler ADDRESS", "Run on a Dask cluster: tcp://HOST:PORT."
    )


@dataclass(frozen=True, kw_only=True)
class Inspecting(Common):
    columns: bool = switch(MAIN, "--columns", "Show each column's role, why, and missing values.")
    max_ratio: str | None = option(
        MAIN, "--max-ratio R", "Exit 4 if any file is more imbalanced: 10:1."
    )


@dataclass(frozen=True, kw_only=True)
class Separating:
    """Which rows are kept together or apart."""

    group: str | None = option(
        SPLITTING, "--group COL", "Keep each group, such as a patient, on one side."
    )
    time: str | None = option(SPLITTING, "--time COL", "Hold out the latest rows, to forecast.")
    gap: str | None = option(
        SPLITTING, "--gap SPAN", "With --time: leave out this much before held-out rows: 7d."
    )
    stratify: list[str] = repeatable(SPLITTING, "--stratify COL", "Keep its levels' shares too.")
    stable_by: str | None = option(
        SPLITTING, "--stable-by COL", "A key stays on its side, however the data changes."
    )
    date_format: str | None = option(
        SPLITTING, "--date-format FMT", "How --time is spelled: %d/%m/%Y, or number."
    )
    duplicates: Literal["auto", "together", "identical", "apart"] | None = option(
        SPLITTING,
        "--duplicates HOW",
        "Rows alike but for ids and dates: auto (default; on one side unless natural), together, "
        "identical (only if alike in every cell) or apart.",
    )
    no_group: bool = switch(
        SPLITTING, "--no-group", "Don't look for ids or stretches of time that share a label."
    )


@dataclass(frozen=True, kw_only=True)
class HoldingOut(Separating):
    test_size: str | None = option(
        SPLITTING, "--test-size SIZE", "Share or number of rows to hold out. Default: 0.2."
    )
    test_from: str | None = option(
        SPLITTING, "--test-from DATE", "With --time: the first to test on."
    )


@dataclass(frozen=True, kw_only=True)
class Splitting(HoldingOut, Common):
    valid_size: str | None = option(
        SPLITTING, "--valid-size SIZE", "Share or number of all rows to validate on. Default: 0.2."
    )
    folds: int | None = option(
        SPLITTING, "--folds K", "Make K train and validation pairs.", low=2, high=100
    )


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """One way of resampling."""

    method: str = ""  # a key of `sampling.catalog.METHODS`
    ratio: str | None = option(
        MAIN, "--ratio R", "Larger class against smaller afterwards. Default: 1:1."
    )
    count: list[str] = repeatable(MAIN, "--count LABEL=N", "Exact rows for one class.")
    neighbors: int | None = option(
        METHOD, "-k --neighbors K", "Default: 5 for SMOTE, otherwise 3.", low=1, high=1000
    )
    scale: Literal["standard", "none"] | None = option(
        METHOD, "--scale HOW", "Scale of distances: standard (default) or none."
    )
    rule: Literal["all", "majority"] | None = option(
        METHOD, "--rule RULE", "Neighbours that ENN needs: all (default) or majority."
    )
    classes: list[str] = repeatable(METHOD, "--classes LABEL", "A class for a cleaner to edit.")
    clean: Literal["tomek", "enn"] | None = option(
        METHOD, "--clean HOW", "Then remove overlap: tomek or enn."
    )
    categories: Literal["parent", "vote"] | None = option(
        METHOD, "--categories HOW", "parent (the nearer one; default) or vote (of the neighbours)."
    )
    smooth: float | None = option(
        METHOD, "--smooth S", "Jitter copies by S of their class's deviation: 0.2."
    )
    bags: int | None = option(
        METHOD, "--bags N", "Write N balanced files, NAME.bag-1.EXT on.", low=1, high=200
    )


@dataclass(frozen=True, kw_only=True)
class Resampling(Recipe, Common):
    assume_train: bool = switch(MAIN, "--assume-train", "The input was split elsewhere: trust it.")
    shuffle: bool = switch(MAIN, "--shuffle", "Write the rows in random order.")
    add_weights: str | None = option(
        MAIN, "--add-weights COL", "Append weights that restore each class's true size."
    )
    mark: str | None = option(MAIN, "--mark COL", "Append what each row is: real, copy or new.")
    plot: str | None = option(
        REPORTS, "--plot FILE", "Draw the classes before and after: .png or .svg."
    )


@dataclass(frozen=True, kw_only=True)
class Fitting(Separating, Common):
    """What `evaluate` and `predict` share."""

    text: list[str] = repeatable(ROLES, "--text COL", "Use its words as features.")
    param: list[str] = repeatable(MODEL, "--param NAME=VALUE", "A setting of the model.")
    cascade: bool = switch(MODEL, "--cascade", "With --bins: also one regressor per bin.")
    positive: str | None = option(
        DECIDING, "--positive LABEL", "Default: the rarer of two classes."
    )
    threshold: str | None = option(
        DECIDING,
        "--threshold T",
        "A number, best-f1, best-f2, best-cost, top=200, top=1%, recall=0.9 or precision=0.5.",
    )
    costs: str | None = option(
        DECIDING, "--costs MISS:ALARM", "A miss against a false alarm: 20:1."
    )
    folds: int | None = option(
        SPLITTING, "--folds K", "For cross-validation. Default: 5.", low=2, high=100
    )


@dataclass(frozen=True, kw_only=True)
class Predicting(Fitting):
    strategy: str | None = option(
        MODEL,
        "--strategy NAME[@RATIO]",
        "A resampler's method or class-weight, such as smote+enn@2:1.",
    )
    keep: list[str] = repeatable(MAIN, "--keep COL", "A column of NEW to carry along.")


@dataclass(frozen=True, kw_only=True)
class Evaluating(Fitting):
    compare: bool = switch(
        MAIN, "--compare", "Find the best model, and whether any strategy helps it."
    )
    strategy: list[str] = repeatable(
        MODEL,
        "--strategy NAME[@RATIO]",
        "A resampler's method or class-weight, such as smote+enn@2:1.",
    )
    metric: str | None = option(
        DECIDING,
        "--metric NAME",
        "What --compare ranks by, such as mcc. Default: f1; cost with --costs; mae with --bins.",
    )
    pred: list[str] = repeatable(OWN, "--pred COL", "A column of predicted labels.")
    score: list[str] = repeatable(
        OWN, "--score COL", "Scores for the positive class, or for one of many."
    )
    by: list[str] = repeatable(REPORTS, "--by COL", "Also give the figures for each level.")
    min: list[str] = repeatable(
        REPORTS, "--min METRIC=V", "A gate: exit 4 below this, as in recall=0.7."
    )
    max: list[str] = repeatable(
        REPORTS, "--max METRIC=V", "A gate: exit 4 above this, as in brier=0.1."
    )
    save_predictions: str | None = option(
        REPORTS, "--save-predictions FILE", "Write each row's scores."
    )
    keep: list[str] = repeatable(REPORTS, "--keep COL", "A column to save beside the scores.")
    report: str | None = option(REPORTS, "--report FILE", "Write the report as .html or .md.")
    plot: str | None = option(
        REPORTS, "--plot FILE", "Draw ROC and precision-recall curves: .png or .svg."
    )

"""Reports about class counts: inspect, split, the resamplers and predict."""

from collections import defaultdict
from itertools import chain, zip_longest
from textwrap import shorten
from typing import TYPE_CHECKING

from balance_cli.report.blocks import Block, Line, TextTable, percent, ratio
from balance_cli.results import Leak
from balance_cli.runtime.remarks import counted, quoted

if TYPE_CHECKING:
    from balance_cli.operations.inspect import Inspection
    from balance_cli.operations.partition import Separation
    from balance_cli.operations.predict import PredictResult
    from balance_cli.operations.resample import ResampleResult
    from balance_cli.operations.split import SplitResult
    from balance_cli.operations.stating import StatedRule

BAR_WIDTH = 24
SIDE_BY_SIDE = 3
MAX_NAMED = 12
MAX_RULES = 7


def _class_tables(
    columns: dict[str, dict[str, int]], rows: list[int] | None = None, bars: bool = False
) -> list[Block]:
    """Each class's count and share in each column, largest class first.

    `rows` is each column's, where a row has many labels.
    """
    first = next(iter(columns.values()))
    names = list(dict.fromkeys(name for counts in columns.values() for name in counts))
    names.sort(key=lambda name: -first.get(name, 0))
    titles = list(columns)
    tables: list[Block] = []
    for shown in (titles[at : at + SIDE_BY_SIDE] for at in range(0, len(titles), SIDE_BY_SIDE)):
        cells = [["label" if rows else "class", *names, "rows" if rows else "total", "ratio"]]
        for title in shown:
            counts = [columns[title].get(name, 0) for name in names]
            total = rows[titles.index(title)] if rows else sum(counts)
            cells.append([title, *(f"{n:,}" for n in (*counts, total)), ratio(columns[title])])
            cells.append(["", *(percent(count / total) for count in counts), "", ""])
            if bars:
                cells.append(["", *_bars(counts, BAR_WIDTH // len(shown) ** 2 + 2), "", ""])
        header, *lines = map(list, zip(*cells, strict=True))
        tables.append(TextTable(header, lines, "l" + ("rrl" if bars else "rr") * len(shown)))
    return tables


def _bars(counts: list[int], width: int) -> list[str]:
    largest = max(counts)
    return ["█" * max(round(width * count / largest), 1) if count else "" for count in counts]


def carried_line(carried: dict[str, str] | None) -> list[Block]:
    by_role = defaultdict(list)
    for name, role in (carried or {}).items():
        by_role[role].append(name)
    groups = [
        ", ".join(names[:MAX_NAMED])
        + (f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else "")
        + f" ({role})"
        for role, names in by_role.items()
    ]
    return [Line(f"Carried, not used as features: {'; '.join(groups)}.")] if groups else []


def _shortened(columns: str) -> str:
    return shorten(columns, 70, placeholder=" ...") if ", " in columns else columns


def inspect_report(result: "Inspection") -> list[Block]:
    files = result.files
    targets = ", ".join(dict.fromkeys(file.target for file in files.values()))
    counts = {path: file.classes for path, file in files.items()}
    sizes = [file.rows for file in files.values()] if result.first.many_labels else None
    title = f"Labels of {_shortened(targets)}" if sizes else f"Classes of {targets}"
    blocks = [Line(title, "heading"), *_class_tables(counts, sizes, bars=True)]
    for path, file in files.items():
        for train, shared in (file.shared_rows or {}).items():
            share = f" ({percent(shared / file.rows)})" if shared else ""
            blocks.append(Line(f"{path} shares {counted(shared, 'row')}{share} with {train}."))
    for path, file in files.items():
        if file.columns:
            rows = [[name, c.role, c.why, f"{c.missing:,}"] for name, c in file.columns.items()]
            blocks.append(Line(f"Columns of {path}", "heading"))
            blocks.append(TextTable(["column", "role", "why", "missing"], rows, "lll"))
    return blocks


def _shares_line(result: "SplitResult") -> list[Block]:
    if not result.separation.stable_by:
        return []
    held = {name: part for name, part in result.parts.items() if not name.endswith("train")}
    rarest = min(result.classes, key=lambda name: result.classes[name] or result.rows)
    shares = [
        f"{name} has {percent(part.rows / result.rows)} of the rows and "
        f"{percent(part.classes[rarest] / result.classes[rarest])} of class {rarest}"
        for name, part in held.items()
    ]
    return [Line(f"Shares are right on average: {'; '.join(shares)}.")]


def _how_split(how: "Separation", leaks: list[Leak]) -> list[Block]:
    lines = _kept_apart(how, leaks)
    if (why := how.left_out_for) and how.left_out is not None:
        reasons = {"in a gap": why.gap, "in another period than their group's part": why.group}
        told = [f"{counted(count, 'row')} {reason}" for reason, count in reasons.items() if count]
        lines.append(Line(f"Left out {' and '.join(told) or 'no row'}."))
    for column, parts in (how.strata or {}).items():
        shares = [[rows / sum(part.values()) for rows in part.values()] for part in parts.values()]
        widest = max(max(level) - min(level) for level in zip(*shares, strict=True))
        lines.append(
            Line(f"Shares of {column} differ between parts by {100 * widest:.2f} points at most.")
        )
    return lines


def _kept_apart(how: "Separation", leaks: list[Leak]) -> list[Block]:
    """What the notes on leaks have not said already."""
    twins, kinds = how.duplicates, {leak.kind for leak in leaks}
    if how.time:
        new = f", and no {how.group} is on both sides" if how.group else ""
        return [Line(f"Held-out rows are later in {how.time} than every row trained on{new}.")]
    if how.stable_by:
        return [Line(f"Each key of {how.stable_by} keeps its side as the data changes.")]
    if how.group and "entity" not in kinds:
        return [Line(f"Each of the {how.groups:,} groups of {how.group} is in one part only.")]
    if not twins or not twins.repeats or ("twins" in kinds and not twins.spread):
        return []
    return [
        Line(
            f"Identical rows: {counted(twins.repeats, 'repeat')}, {twins.together:,} "
            f"kept with their twins and {twins.spread:,} spread freely (see --duplicates)."
        )
    ]


def split_report(result: "SplitResult") -> list[Block]:
    blocks = [
        Line(f"Split {result.file} by {_shortened(result.target)}", "heading"),
        *_class_tables(
            {name: part.classes for name, part in result.parts.items()},
            [part.rows for part in result.parts.values()] if result.many_labels else None,
        ),
        *_shares_line(result),
        *_how_split(result.separation, result.leaks),
    ]
    paths = [str(part.path) for part in result.parts.values()]
    if "test" not in result.parts:
        return [*blocks, Line(f"Wrote {len(paths)} files, {paths[0]} to {paths[-1]}.")]
    return [*blocks, Line(f"Wrote {', '.join(paths[:-1])} and {paths[-1]}.")]


def _weights_line(result: "ResampleResult") -> list[Block]:
    if not result.weights:
        return []
    weights = [f"{weight:,.4g} for {quoted(name)}" for name, weight in result.weights.items()]
    more = f" and {len(weights) - MAX_NAMED:,} more" if len(weights) > MAX_NAMED else ""
    return [Line(f"Mean weights: {', '.join(weights[:MAX_NAMED])}{more}.")]


def _rule_lines(result: "ResampleResult") -> list[Block]:
    """The first of each kind in turn, and only one for any set of columns."""
    if not (rules := result.rules):
        return []
    by_kind: dict[str, list[StatedRule]] = defaultdict(list)
    for rule in {frozenset(rule.columns): rule for rule in rules[::-1]}.values():
        by_kind[rule.kind].insert(0, rule)
    shown = [*filter(None, chain(*zip_longest(*by_kind.values())))][:MAX_RULES]
    source = f" in {result.rules_from:,} real rows" if result.rules_from else " in the real rows"
    lines = [
        f"New rows obey {counted(len(rules), 'rule')} found{source} (--numeric frees a column):"
    ]
    lines += [f"  {r.text}" for r in sorted(shown, key=lambda rule: rule.kind == "condition")]
    if len(rules) > len(shown):
        lines.append(f"  and {len(rules) - len(shown):,} more, which --json lists")
    return [Line(text) for text in lines]


def resample_report(result: "ResampleResult") -> list[Block]:
    command, method, outputs = result.command, result.method, result.outputs
    earlier = {f"after {name}": counts for name, counts in list(result.stages.items())[:-1]}
    title = f"{command} {result.file}" + (f" ({method})" if method != command else "")
    columns = {"before": result.before, **earlier, "after": result.after}
    columns = {"rows": result.before} if command == "weigh" else columns
    sizes = [result.kept, result.kept + result.added]
    blocks = [
        Line(title, "heading"),
        *_class_tables(columns, sizes if result.many_labels else None),
    ]
    test = result.parts["test"] if result.parts else None
    if test and result.separation:
        blocks.append(Line(f"Held out {counted(test.rows, 'test row')} first."))
        blocks += _how_split(result.separation, result.leaks)
    blocks += _weights_line(result) + _rule_lines(result) + carried_line(result.carried)
    rows = f"{result.kept:,} rows kept" + (f" and {result.added:,} added" if result.added else "")
    if result.dry_run:
        return [*blocks, Line(f"Dry run: {rows}, no table written.")]
    where = outputs[0] if len(outputs) == 1 else f"{outputs[0]} to {outputs[-1]}, each"
    return [*blocks, Line(f"Wrote {'standard output' if where == '-' else where}: {rows}.")]


def predict_report(result: "PredictResult") -> list[Block]:
    how = f"Model: {result.model}. Strategy: {result.strategy}."
    how += "" if result.threshold is None else f" Threshold: {result.threshold:g}."
    how += f" Calibrated on {result.calibrated_on}." if result.calibrated_on else ""
    where = "standard output" if result.output == "-" else result.output
    scores = f", with scores for class {quoted(result.positive)}" if result.positive else ""
    return [
        Line(f"Predicted {result.target} for {result.file}, from {result.train}", "heading"),
        *_class_tables({"predicted": result.predicted}),
        Line(how),
        *carried_line(result.carried),
        Line(f"Wrote {where}: {counted(result.rows, 'row')}{scores}."),
    ]

"""Reports about class counts: inspect, split and the resamplers."""

import shlex
from collections import defaultdict

from balance_cli.operations.outcome import Document
from balance_cli.report.blocks import Block, Grid, Line, percent, ratio
from balance_cli.runtime.remarks import counted

BAR_WIDTH = 24
SIDE_BY_SIDE = 3
MAX_NAMED = 12


def class_grids(columns: dict[str, dict[str, int]], bars: bool = False) -> list[Block]:
    """Each class's count and share in each column, largest class first."""
    first = next(iter(columns.values()))
    names = list(dict.fromkeys(name for counts in columns.values() for name in counts))
    names.sort(key=lambda name: -first.get(name, 0))
    titles = list(columns)
    grids: list[Block] = []
    for shown in (titles[at : at + SIDE_BY_SIDE] for at in range(0, len(titles), SIDE_BY_SIDE)):
        rows = [[name] for name in (*names, "total", "ratio")]
        header = ["class"]
        for title in shown:
            counts, total = columns[title], sum(columns[title].values())
            header += [title, ""] + [""] * bars
            width = BAR_WIDTH // len(shown) ** 2 + 2
            for row, count in zip(rows, (counts.get(name, 0) for name in names), strict=False):
                bar = "█" * max(round(width * count / max(counts.values())), count > 0)
                row += [f"{count:,}", percent(count / total)] + [bar] * bars
            rows[-2] += [f"{total:,}", ""] + [""] * bars
            rows[-1] += [ratio(counts), ""] + [""] * bars
        grids.append(Grid(header, rows, "l" + ("rrl" if bars else "rr") * len(shown)))
    return grids


def carried_line(document: Document) -> list[Block]:
    by_role = defaultdict(list)
    for name, role in document.get("carried", {}).items():
        by_role[role].append(name)
    groups = [
        ", ".join(names[:MAX_NAMED])
        + (f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else "")
        + f" ({role})"
        for role, names in by_role.items()
    ]
    return [Line(f"Carried, not used as features: {'; '.join(groups)}.")] if groups else []


def inspect_report(document: Document) -> list[Block]:
    files = document["files"]
    targets = ", ".join(dict.fromkeys(file["target"] for file in files.values()))
    counts = {path: file["classes"] for path, file in files.items()}
    blocks = [Line(f"Classes of {targets}", "heading"), *class_grids(counts, bars=True)]
    for path, file in files.items():
        for train, shared in file.get("shared_rows", {}).items():
            share = f" ({percent(shared / file['rows'])})" if shared else ""
            blocks.append(Line(f"{path} shares {counted(shared, 'row')}{share} with {train}."))
    for path, file in files.items():
        if columns := file.get("columns"):
            rows = [[name, c["role"], c["why"], f"{c['missing']:,}"] for name, c in columns.items()]
            blocks.append(Line(f"Columns of {path}", "heading"))
            blocks.append(Grid(["column", "role", "why", "missing"], rows, "lll"))
    (path, file), *others = files.items()
    if others or file["role"] or not file["ratio"]:
        return blocks
    bins = ["--bins=" + ",".join(f"{edge:.12g}" for edge in file["bins"])] if "bins" in file else []
    return blocks + _next("split", path, "-t", file["target"], *bins)


def _how_split(document: Document) -> list[Block]:
    if group := document.get("group"):
        return [Line(f"Each of the {document['groups']:,} groups of {group} is in one part only.")]
    if time := document.get("time"):
        return [Line(f"Held-out rows are later in {time} than every row trained on.")]
    repeats = document.get("duplicates", {})
    if not repeats.get("repeats"):
        return []
    return [
        Line(
            f"Identical rows: {counted(repeats['repeats'], 'repeat')}, {repeats['together']:,} "
            f"kept with their twins and {repeats['spread']:,} spread freely (see --duplicates)."
        )
    ]


def _next(*words: str) -> list[Block]:
    if any(word == "-" or word.startswith("/dev/") for word in words):
        return []
    return [Line(f"Next: balance {shlex.join(words)}", "command")]


def split_report(document: Document) -> list[Block]:
    parts = document["parts"]
    blocks = [
        Line(f"Split {document['file']} by {document['target']}", "heading"),
        *class_grids({name: part["classes"] for name, part in parts.items()}),
        *_how_split(document),
    ]
    paths = [part["path"] for part in parts.values()]
    if "test" not in parts:
        return [*blocks, Line(f"Wrote {len(paths)} files, {paths[0]} to {paths[-1]}.")]
    blocks.append(Line(f"Wrote {', '.join(paths[:-1])} and {paths[-1]}."))
    return blocks + _next("evaluate", paths[0], "--test", parts["test"]["path"], "--compare")


def resample_report(document: Document) -> list[Block]:
    command, method, outputs = document["command"], document["method"], document["outputs"]
    *earlier, _ = document["stages"].items()
    columns = {"before": document["before"], **{f"after {n}": counts for n, counts in earlier}}
    title = f"{command} {document['file']}" + (f" ({method})" if method != command else "")
    blocks = [Line(title, "heading"), *class_grids(columns | {"after": document["after"]})]
    test = document.get("parts", {}).get("test")
    if test:
        blocks += [
            Line(f"Held out {counted(test['rows'], 'test row')} first."),
            *_how_split(document),
        ]
    blocks += carried_line(document)
    rows = f"{document['kept']:,} rows kept" + f" and {document['added']:,} added" * bool(
        document["added"]
    )
    if document["dry_run"]:
        return [*blocks, Line(f"Dry run: {rows}, nothing written.")]
    where = outputs[0] if len(outputs) == 1 else f"{outputs[0]} to {outputs[-1]}, each"
    blocks.append(Line(f"Wrote {'standard output' if where == '-' else where}: {rows}."))
    if test:
        return blocks + _next("evaluate", outputs[0], "--test", test["path"])
    return blocks + _next("evaluate", document["file"], outputs[0], "--test", "TEST_FILE")

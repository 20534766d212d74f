"""`--save-predictions`."""

import numpy as np
import pyarrow as pa

from balance_cli.operations.evaluate.results import Findings, Result
from balance_cli.sampling.arrays import Codes
from balance_cli.tables.arrow import from_numpy, texts
from balance_cli.tables.output.columns import write_columns
from balance_cli.tables.output.staging import staging


def save_predictions(path: str, findings: Findings) -> None:
    """A lone result, or the winner, has plain column names; any other has `NAME:` in front."""
    results, names = findings.results, findings.names
    first = next(iter(results.values())).scored
    columns = {"row": from_numpy(findings.rows)}
    columns["true"] = (
        _labels(first.truth, names) if findings.values is None else from_numpy(findings.values)
    )
    for name, result in results.items():
        prefix = "" if len(results) == 1 or name == findings.details.get("best") else f"{name}:"
        columns |= {prefix + kind: cells for kind, cells in _columns(result, names).items()}
    order = from_numpy(np.argsort(findings.rows))
    with staging() as area:
        write_columns(path, {name: cells.take(order) for name, cells in columns.items()}, area)


def _labels(codes: Codes, names: list[str]) -> pa.Array:
    return texts(names).take(from_numpy(codes))


def _columns(result: Result, names: list[str]) -> dict[str, pa.Array]:
    assert result.output is not None
    scored = result.scored
    if scored.errors is not None:
        return {"pred": from_numpy(result.output), "bin": _labels(scored.predicted, names)}
    columns = {"pred": _labels(scored.predicted, names)}
    outputs = {"score": result.output} | {f"{k}_score": v for k, v in result.adjusted.items()}
    for kind, output in outputs.items():
        if scored.positive is None:
            columns |= {f"{kind}:{name}": from_numpy(output[:, c]) for c, name in enumerate(names)}
        else:
            columns[kind] = from_numpy(output[:, scored.positive])
    return columns

"""Pictures as files. matplotlib loads only once there is one to draw."""

from importlib.util import find_spec

from balance_cli.errors import InputError, UsageError
from balance_cli.operations.resample import ResampleResult
from balance_cli.output.staging import Staging

PLOTS = {"png": "png", "svg": "svg"}


def format_of(path: str | None, flag: str, known: dict[str, str]) -> str | None:
    if path and (suffix := path.rpartition(".")[2].lower()) not in known:
        endings = " or ".join(f".{ending}" for ending in dict.fromkeys(known.values()))
        raise UsageError(f"{flag} cannot write {path}.", f"End the name in {endings}.")
    return known[suffix] if path else None


def plot_format(path: str | None) -> str:
    """Empty if there is no plot."""
    if format := format_of(path, "--plot", PLOTS):
        require_matplotlib("drop --plot")
    return format or ""


def require_matplotlib(otherwise: str) -> None:
    if not find_spec("matplotlib"):
        raise InputError(
            "pictures need the `plot` extra.",
            f"Run pip install matplotlib, or {otherwise}.",
        )


def write_scatter(result: ResampleResult, path: str | None, area: Staging) -> None:
    if path:
        from balance_cli.report.scatter import draw_scatter

        area.write(path, draw_scatter(result, plot_format(path)))

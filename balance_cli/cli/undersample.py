"""`balance undersample`."""

from dataclasses import dataclass, replace
from typing import Annotated

from balance_cli.cli.declaring import File
from balance_cli.cli.resampling import Shared, method_names, run
from balance_cli.sampling.catalog import methods_of, options_of
from balance_cli.settings import METHOD, Recipe, option


def _listed(effect: str) -> str:
    return ", ".join(name for name, m in methods_of("undersample").items() if m.effect == effect)


@dataclass(frozen=True)
class Choice:
    method: method_names("undersample") = option(  # type: ignore[valid-type]
        METHOD,
        "--method NAME",
        f"To a count: {_listed('removes')}. Cleaners: {_listed('cleans')}. "
        "All but random, the default, hold every row's features in memory.",
        default="random",
    )


def undersample(
    file: File, shared: Shared, choice: Choice, recipe: Annotated[Recipe, options_of("undersample")]
) -> None:
    """Remove rows of the common classes from a train file.

    \b
    Example:
      balance undersample train.csv -o train.under.csv --ratio 4:1
    """
    method = "undersample" if choice.method == "random" else choice.method
    run(file, replace(recipe, method=method), shared)

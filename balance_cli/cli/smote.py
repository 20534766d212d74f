"""`balance smote`."""

from dataclasses import dataclass, replace
from typing import Annotated

from balance_cli.cli.declaring import File
from balance_cli.cli.resampling import Shared, method_names, run
from balance_cli.sampling.catalog import methods_of, options_of
from balance_cli.settings import METHOD, Recipe, option


@dataclass(frozen=True)
class Choice:
    method: method_names("smote") = option(  # type: ignore[valid-type]
        METHOD,
        "--method NAME",
        f"One of {', '.join(methods_of('smote'))}. "
        "All but smote, the default, hold every row's features in memory.",
        default="smote",
    )


def smote(
    file: File, shared: Shared, choice: Choice, recipe: Annotated[Recipe, options_of("smote")]
) -> None:
    """Add new rows between neighbouring rare rows to a train file.

    \b
    Example:
      balance smote train.csv -o train.smote.csv --ratio 80:20
      balance smote data.csv -t fraud -o fit.csv --test-out test.csv
    """
    run(file, replace(recipe, method=choice.method), shared)

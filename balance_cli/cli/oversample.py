"""`balance oversample`."""

from dataclasses import replace
from typing import Annotated

from balance_cli.cli.declaring import File
from balance_cli.cli.resampling import Shared, run
from balance_cli.sampling.catalog import options_of
from balance_cli.settings import Recipe


def oversample(
    file: File, shared: Shared, recipe: Annotated[Recipe, options_of("oversample")]
) -> None:
    """Add copies of the rare rows to a train file.

    \b
    Example:
      balance oversample train.csv -o train.over.csv --ratio 80:20
    """
    run(file, replace(recipe, method="oversample"), shared)

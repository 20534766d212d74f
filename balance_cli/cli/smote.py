"""`balance smote`."""

from dataclasses import dataclass
from typing import Literal

from balance_cli.cli.resampling import ResamplerOptions, run
from balance_cli.cli.session import Session
from balance_cli.sampling.catalog import methods_of, options_unused_by
from balance_cli.settings import METHOD, option


@dataclass(frozen=True, kw_only=True)
class Options(ResamplerOptions):
    NOT_OFFERED = options_unused_by("smote")

    method: Literal[tuple(methods_of("smote"))] = option(  # type: ignore[valid-type]
        METHOD,
        "--method NAME",
        f"One of {', '.join(methods_of('smote'))}. "
        "All but smote, the default, hold every row's features in memory.",
        default="smote",
    )


def smote(options: Options, session: Session) -> None:
    """Add new rows between neighbouring rare rows to a train file.

    \b
    Example:
      balance smote train.csv -o train.smote.csv --ratio 80:20
      balance smote data.csv -t fraud -o fit.csv --test-out test.csv
    """
    run(options, session)

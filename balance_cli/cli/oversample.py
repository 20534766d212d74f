"""`balance oversample`."""

from dataclasses import dataclass

from balance_cli.cli.resampling import ResamplerOptions, run
from balance_cli.cli.session import Session
from balance_cli.sampling.catalog import options_unused_by


@dataclass(frozen=True, kw_only=True)
class Options(ResamplerOptions):
    NOT_OFFERED = ("method", *options_unused_by("oversample"))

    method: str = "oversample"


def oversample(options: Options, session: Session) -> None:
    """Add copies of the rare rows to a train file.

    \b
    Example:
      balance oversample train.csv -o train.over.csv --ratio 80:20
    """
    run(options, session)

"""Refuse work that cannot fit, before starting it."""

import resource
import sys

import proclimits

from balance_cli.errors import InputError


def address_limit() -> int:
    """What `ulimit -v` and `ulimit -d` allow."""
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min((limit for limit in limits if limit > 0), default=sys.maxsize)


def memory_limit() -> int:
    """The least of the machine's memory, the container's limit and `ulimit`'s."""
    container = proclimits.get_memory_budget()
    limits = [proclimits.get_machine_memory_bytes(), address_limit()]
    return min(filter(None, [*limits, container.limit if container else None]))


def require_memory(needed: int, purpose: str, remedy: str) -> None:
    if needed > (limit := memory_limit()):
        raise InputError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {limit / 1e9:,.1f} GB is the limit here.",
            remedy,
        )

"""Refuse work that cannot fit, before starting it."""

import os
import resource
from pathlib import Path

from balance_cli.errors import InputError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> int:
    """The least of the machine's memory, the container's limit and `ulimit -v`."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    if CONTAINER_LIMIT.exists() and (text := CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(text))
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: int, purpose: str, remedy: str) -> None:
    if needed > (limit := memory_limit()):
        raise InputError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {limit / 1e9:,.1f} GB is the limit here.",
            remedy,
        )

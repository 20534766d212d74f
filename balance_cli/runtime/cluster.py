"""An existing Dask cluster as an executor. Scheduling, retries and transport are Dask's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

from balance_cli import __version__
from balance_cli.errors import InputError

CONNECT_SECONDS = 5
INSTALL = 'pip install ".[dask]" in a clone of balance'


@dataclass
class Cluster:
    client: Any
    slots: int

    def submitter(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        # The function and the arrays bound to it travel once. As a task's result, unlike
        # scattered data, it can be made again if the worker that holds it dies.
        shared = self.client.submit(partial(_identity, function), pure=False)
        return lambda item: self.client.submit(partial(_call, item), shared, pure=False)


def _identity(function: Any) -> Any:
    return function


def _call(item: Any, function: Callable[[Any], Any]) -> Any:
    return function(item)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs the `dask` extra.", f"Run {INSTALL}.") from None

    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"no Dask scheduler answers at {address}.",
            "Check the address, or drop --scheduler to run on this machine.",
        ) from None
    with client:
        _check_workers(client, address)
        try:
            yield Cluster(client, sum(client.nthreads().values()))
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise InputError(
                f"the cluster at {address} could not finish a task: {error}",
                "Check the logs and memory limits of its scheduler and workers.",
            ) from None


def _check_workers(client: Any, address: str) -> None:
    # A standard-library function, because a worker without the package could not load ours.
    versions = client.run(version, "balance-cli", on_error="return")
    if not versions:
        raise InputError(
            f"the scheduler at {address} has no workers.", f"Start one: dask worker {address}"
        )
    for worker, found in versions.items():
        if found != __version__:
            has = f"has balance {found}" if isinstance(found, str) else "does not have balance"
            raise InputError(
                f"the Dask worker at {worker} {has}, and this is {__version__}.",
                f"On every worker, run {INSTALL}.",
            )

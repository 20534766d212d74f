"""An existing Dask cluster as an executor. Scheduling, retries and transport are Dask's."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from platform import python_version
from typing import Any

from balance_cli import __version__
from balance_cli.errors import BalanceError, InputError
from balance_cli.runtime.remarks import first_line

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 30  # for a cluster with no workers, or one that does not answer
LIBRARIES = ("distributed", "numpy", "pyarrow", "scikit-learn")


@dataclass
class Cluster:
    client: Any
    address: str
    slots: int = 1
    differences: str = ""  # between this machine's libraries and the workers'

    def submitter(self, function: Callable[[Any], Any]) -> Callable[[Any], Callable[[], Any]]:
        """For each item, a call that waits for its answer.

        Everything travels as bytes that the task itself unpickles. If Dask did that and failed,
        the worker would drop the message, and the client would wait for ever.
        """
        from cloudpickle import dumps, loads

        # The function and the arrays bound to it travel once. As a task's result, unlike
        # scattered data, it can be made again if the worker that holds it dies.
        shared = self.client.submit(partial(loads, dumps(function)), pure=False)

        def submit(item: Any) -> Callable[[], Any]:
            future = self.client.submit(partial(_call, dumps(item)), shared, pure=False)
            return lambda: self._explained(lambda: loads(self._answer(future)))

        return submit

    def _answer(self, future: Any) -> Any:
        staffed_at = time.monotonic()
        while not future.done():
            try:
                return future.result(timeout=1)
            except TimeoutError:
                if self.ask(self.client.nthreads):
                    staffed_at = time.monotonic()
                elif not future.done() and time.monotonic() - staffed_at > PATIENCE_SECONDS:
                    raise self._failure(
                        f"has had no workers for {PATIENCE_SECONDS} seconds"
                    ) from None
        return future.result()

    def ask(self, question: Callable[[], Any]) -> Any:
        """Dask's own calls have no time limit."""
        answer: Future[Any] = Future()

        def run() -> None:
            try:
                answer.set_result(question())
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            return self._explained(partial(answer.result, PATIENCE_SECONDS))
        except TimeoutError:
            raise self._failure(f"gave no answer for {PATIENCE_SECONDS} seconds") from None

    def _explained(self, call: Callable[[], Any]) -> Any:
        from distributed.comm import CommClosedError

        try:
            return call()
        except Exception as error:
            is_ours = isinstance(error, BalanceError | MemoryError | OSError)
            if is_ours and not isinstance(error, CommClosedError):
                raise
            raise self._failure(f"failed ({type(error).__name__}: {first_line(error)})") from error

    def _failure(self, what: str) -> InputError:
        remedy = "Check the logs and memory limits of its scheduler and workers."
        if self.differences:
            remedy = f"Install the same versions everywhere: {self.differences}."
        return InputError(f"the cluster at {self.address} {what}.", remedy)


def _call(item: bytes, function: Callable[[Any], Any]) -> bytes:
    from cloudpickle import dumps, loads

    return bytes(dumps(function(loads(item))))


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs the `dask` extra.", "Run pip install distributed."
        ) from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"no Dask scheduler answers at {address}.",
            "Check the address, or drop --scheduler to run on this machine.",
        ) from None
    try:
        cluster = Cluster(client, address)
        _check_workers(cluster)
        yield cluster
    finally:
        with suppress(TimeoutError):
            client.close(timeout=CONNECT_SECONDS)


def _check_workers(cluster: Cluster) -> None:
    def on_workers(*call: Any) -> dict[str, Any]:
        # Standard-library functions, because a worker without a package could not load its own.
        return dict(cluster.ask(lambda: cluster.client.run(*call, on_error="return")))

    cluster.slots = sum(cluster.ask(cluster.client.nthreads).values())
    if not cluster.slots:
        remedy = f"Start one: dask worker {cluster.address}"
        raise InputError(f"the scheduler at {cluster.address} has no workers.", remedy)
    for worker, found in on_workers(version, "balance-cli").items():
        if found != __version__:
            has = f"has balance {found}" if isinstance(found, str) else "does not have balance"
            raise InputError(
                f"the Dask worker at {worker} {has}, and this is {__version__}.",
                "Install this version on every worker, with its `dask` extra.",
            )
    versions = {name: (version(name), on_workers(version, name)) for name in LIBRARIES}
    versions["Python"] = python_version(), on_workers(python_version)
    cluster.differences = "; ".join(
        f"{name} is {ours} here and {min(others)} on a worker"
        for name, (ours, theirs) in versions.items()
        if (others := {v if isinstance(v, str) else "missing" for v in theirs.values()} - {ours})
    )
    cluster.ask(cluster.submitter(abs)(0))  # a scheduler that cannot read a task says nothing

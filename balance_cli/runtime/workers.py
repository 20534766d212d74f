"""One ordered map, run by threads, processes or a Dask cluster.

Callers cut work into items that do not depend on the number of workers, and results come back
in order, so the executor never changes an answer.
"""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from balance_cli.errors import InputError, UsageError
from balance_cli.runtime.limits import cores
from balance_cli.runtime.remarks import warn
from balance_cli.settings import Common

if TYPE_CHECKING:
    from balance_cli.runtime.cluster import Cluster

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Watcher = Callable[[str, int, int | None], None]

# "threads" stays in this process, "anywhere" goes to the cluster if there is one, and
# "processes" is "anywhere" for work that holds Python's global lock, such as fitting trees.
Place = Literal["threads", "anywhere", "processes"]
IDLE_SECONDS = 20  # joblib keeps its processes this long for the next call


@dataclass(frozen=True)
class _Pool:
    jobs: int = 1
    threads: Executor | None = None
    cluster: "Cluster | None" = None
    watch: Watcher | None = None


# Per thread, so that callers don't meet, and a map called from inside a worker runs inline.
_local = threading.local()


def _pool() -> _Pool:
    return getattr(_local, "pool", _Pool())


def jobs() -> int:
    return _pool().jobs


def on_cluster() -> bool:
    return _pool().cluster is not None


def refuse_on_cluster(work: str, why: str, remedy: str) -> None:
    if on_cluster():
        raise UsageError(f"{work} cannot be spread over a cluster: {why}.", remedy)


def warn_on_cluster(text: str) -> None:
    if on_cluster():
        warn(text)


@contextmanager
def provided(asked: Common, watch: Watcher | None = None) -> Iterator[None]:
    """Provide workers to every `each` in the block. They start when first needed."""
    count, cluster = asked.jobs or cores(), None
    with ExitStack() as stack:
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        if asked.scheduler:
            from balance_cli.runtime.cluster import connect

            cluster = stack.enter_context(connect(asked.scheduler))
        stack.callback(setattr, _local, "pool", _pool())
        _local.pool = _Pool(count, threads, cluster, watch)
        yield


def each(
    function: Callable[[Item], Answer],
    items: Iterable[Item],
    doing: str,
    place: Place = "anywhere",
    total: int | None = None,
) -> Iterator[Answer]:
    """Yield `function(item)` in order, working only a little ahead so memory stays bounded."""
    pool = _pool()
    total = len(items) if isinstance(items, Sized) else total
    if pool.cluster and place != "threads":
        answers = _ahead(pool.cluster.submitter(function), items, 4 * pool.cluster.slots)
    elif pool.jobs > 1 and place == "processes":
        answers = _in_processes(function, items, pool.jobs)
    elif pool.jobs > 1 and pool.threads and total != 1:
        submit = pool.threads.submit
        answers = _ahead(lambda item: submit(function, item).result, items, 2 * pool.jobs)
    else:
        answers = map(function, items)
    for done, answer in enumerate(answers, 1):
        if pool.watch:
            pool.watch(doing, done, total)
        yield answer


def meanwhile(work: Callable[[], None]) -> Callable[[], None]:
    """Start it on a spare thread, if there is one. The result is a call that waits for it."""
    pool = _pool()
    if pool.jobs > 1 and pool.threads:
        return pool.threads.submit(work).result
    work()
    return lambda: None


def _ahead(submit: Callable[[Item], Any], items: Iterable[Item], depth: int) -> Iterator[Any]:
    """`submit` starts an item, and returns a call that waits for its answer."""
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > depth:
            yield pending.popleft()()
    while pending:
        yield pending.popleft()()


def _in_processes(function: Callable[[Item], Any], items: Iterable[Item], jobs: int) -> Any:
    import joblib

    run = joblib.Parallel(jobs, "loky", return_as="generator", idle_worker_timeout=IDLE_SECONDS)
    try:
        for answer, raised in run(joblib.delayed(_noting)(function, item) for item in items):
            for warning in raised:
                warnings.warn(warning, stacklevel=1)
            yield answer
    except BrokenExecutor:
        raise InputError(
            "a worker process was killed, most likely for lack of memory.", "Lower --jobs."
        ) from None


def _noting(function: Callable[[Item], Any], item: Item) -> tuple[Any, list[Warning | str]]:
    """The answer and its warnings, which another process could otherwise only print."""
    with warnings.catch_warnings(record=True) as raised:
        answer = function(item)
    return answer, [warning.message for warning in raised]

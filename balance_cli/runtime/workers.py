"""One ordered map, run by threads, processes or a Dask cluster.

Callers cut work into items that do not depend on the number of workers, and results come back
in order, so the executor never changes an answer.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

if TYPE_CHECKING:
    from balance_cli.runtime.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")
Watcher = Callable[[str, int, int | None], None]

# "threads" stays in this process, "anywhere" goes to the cluster if there is one, and
# "processes" is "anywhere" for work that holds Python's global lock, such as fitting trees.
Place = Literal["threads", "anywhere", "processes"]


@dataclass
class _Pool:
    jobs: int = 1
    cluster: "Cluster | None" = None
    watch: Watcher | None = None
    executors: dict[bool, Executor] = field(default_factory=dict)
    stack: ExitStack = field(default_factory=ExitStack)


# Thread-local, so that a map called from inside a worker runs inline.
_local = threading.local()


def _pool() -> _Pool:
    return getattr(_local, "pool", None) or _Pool()


def jobs() -> int:
    return _pool().jobs


def on_cluster() -> bool:
    return _pool().cluster is not None


@contextmanager
def running(jobs: int | None, scheduler: str | None, watch: Watcher | None) -> Iterator[None]:
    """Provide workers to every `each` in the block. They start when first needed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = _local.pool = _Pool(jobs or cores or 1, watch=watch)
    pool.stack.callback(delattr, _local, "pool")
    with pool.stack:
        if scheduler:
            from balance_cli.runtime.cluster import connect

            pool.cluster = pool.stack.enter_context(connect(scheduler))
        yield


def each(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    doing: str,
    place: Place = "anywhere",
    total: int | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` in order, working only a little ahead so memory stays bounded."""
    pool = _pool()
    total = len(items) if isinstance(items, Sized) else total
    if pool.cluster and place != "threads":
        results = _ahead(pool.cluster.submitter(function), items, 4 * pool.cluster.slots)
    elif pool.jobs == 1 or (total == 1 and place != "processes"):
        results = map(function, items)
    else:
        executor = _executor(pool, processes=place == "processes")
        ahead = pool.jobs * (16 if place == "processes" else 2)
        results = _ahead(lambda item: executor.submit(function, item), items, ahead)
    for done, result in enumerate(results, 1):
        if pool.watch:
            pool.watch(doing, done, total)
        yield result


def _ahead(submit: Callable[[Item], Any], items: Iterable[Item], depth: int) -> Iterator[Any]:
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > depth:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _executor(pool: _Pool, processes: bool) -> Executor:
    if processes not in pool.executors:
        if processes:
            from balance_cli.runtime.processes import process_pool

            pool.executors[True] = pool.stack.enter_context(process_pool(pool.jobs))
        else:
            threads = pool.executors[False] = ThreadPoolExecutor(pool.jobs)
            pool.stack.callback(threads.shutdown, wait=False, cancel_futures=True)
    return pool.executors[processes]

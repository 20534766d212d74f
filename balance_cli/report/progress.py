"""A progress line for long work, on a terminal only."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from balance_cli.runtime.workers import Watcher

PATIENCE_SECONDS = 0.5


@contextmanager
def watching(wanted: bool) -> Iterator[Watcher | None]:
    started = time.monotonic()
    shown: list[Any] = []

    def watch(doing: str, done: int, total: int | None) -> None:
        if not shown and time.monotonic() - started > PATIENCE_SECONDS:
            shown.append(stack.enter_context(_bar()))
        for bar in shown:
            if not bar.tasks or done == 1:
                for old in bar.task_ids:
                    bar.remove_task(old)
                bar.add_task(doing, total=total)
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield watch if wanted and sys.stderr.isatty() else None


def _bar() -> Any:
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn

    from balance_cli.report.terminal import console_for

    columns = (SpinnerColumn(), "{task.description}", BarColumn(), TaskProgressColumn())
    return Progress(
        *columns, console=console_for(sys.stderr), transient=True, redirect_stdout=False
    )

"""NumPy's own threads would only contend with our workers, so they rest while we resample."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)
_lock = threading.Lock()
_limits: list[Any] = []  # one for each caller; only the first knows what to restore


@contextmanager
def single_threaded() -> Iterator[None]:
    with _lock:
        _limits.append(_libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()

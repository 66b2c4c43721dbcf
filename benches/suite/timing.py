"""The timing rule of `pozzolan bench`, for work that is timed from Python."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def timed(action: Callable[[], T]) -> tuple[T, float]:
    """Returns an action's result, and the seconds that it took."""
    start = time.perf_counter()
    result = action()
    return result, time.perf_counter() - start


def repeat(job: Callable[[], T]) -> list[T]:
    """Runs a job for at least a second, and five times unless that passes ten seconds."""
    start = time.perf_counter()
    results = []
    while True:
        results.append(job())
        elapsed = time.perf_counter() - start
        if elapsed >= 10 or (elapsed >= 1 and len(results) >= 5):
            return results

"""Threads for work that users may cancel."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def cancelling_threads() -> Iterator[ThreadPoolExecutor]:
    """A thread a core. On an error or Ctrl+C, work that has not begun is dropped."""
    threads = ThreadPoolExecutor(cores())
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


def in_order(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """As `map`, on a thread a core, with only a few items in memory at once."""
    waiting: deque[Future[Any]] = deque()
    with cancelling_threads() as threads:
        for item in items:
            waiting.append(threads.submit(function, item))
            if len(waiting) > 2 * cores():
                yield waiting.popleft().result()
        yield from (job.result() for job in waiting)

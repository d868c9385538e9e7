"""Threads for work that users may cancel."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from uavphen.detect.settings import cores


@contextmanager
def cancelling_threads() -> Iterator[ThreadPoolExecutor]:
    """A thread a core. On an error or Ctrl+C, work that has not begun is dropped."""
    threads = ThreadPoolExecutor(cores())
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)

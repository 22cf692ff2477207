"""A second process that makes the report, so that its libraries load while the analysis runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import call
from typing import Protocol, cast

from clinval.resampling.local_workers import pool_of


class Start(Protocol):
    def __call__[Result](self, task: Callable[[], Result]) -> Callable[[], Result]:
        """Returns a function that waits for the task's result."""


def here[Result](task: Callable[[], Result]) -> Callable[[], Result]:
    return task


@contextmanager
def renderer(formats: Sequence[str], jobs: int | None) -> Iterator[Start]:
    if jobs == 1 or not formats:
        yield here
        return
    with pool_of(call, processes=1) as pool:

        def start[Result](task: Callable[[], Result]) -> Callable[[], Result]:
            future = pool.submit([task])
            return lambda: cast(Result, future.result()[0])

        yield start

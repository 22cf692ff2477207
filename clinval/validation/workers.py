"""Runs independent pieces of work on threads or on a Dask cluster. Results come back in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from clinval.errors import ClinvalError

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
"""Told the task, the pieces done and their total."""

PATIENTS_IN_A_BLOCK, LARGEST_BLOCK = 100_000, 16
# Each thread needs about 300 bytes a patient. Past eight, they mostly wait for the interpreter.
PATIENTS_IN_FLIGHT, MOST_THREADS = 3_000_000, 8


def _run_block(
    function: Callable[[Shared, Item], Result], shared: Shared, block: list[Item], stop: threading.Event | None = None
) -> list[Result]:
    return [function(shared, item) for item in block if not (stop and stop.is_set())]


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    progress: Progress = field(default=lambda task, done, total: None)
    cluster: Any = None
    """A Dask client."""

    def local(self) -> "Workers":
        return Workers(self.jobs, self.progress)

    def map(
        self,
        task: str,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Iterable[Item],
        total: int,
        patients: int,
    ) -> Iterator[Result]:
        """Apply `function` to each item, in blocks whose size depends on the patients that an item touches."""
        size, items = max(1, min(LARGEST_BLOCK, PATIENTS_IN_A_BLOCK // patients)), iter(items)
        pending: deque[Any] = deque()
        done = 0
        self.progress(task, done, total)
        with self._submitter(function, shared, patients) as (submit, places):
            while True:
                # Only a few blocks wait at a time, so the resamples never exist all at once.
                while len(pending) < 3 * places() and (block := list(islice(items, size))):
                    pending.append(submit(block))
                if not pending:
                    return
                results = pending.popleft().result()
                done += len(results)
                self.progress(task, done, total)
                yield from results

    @contextmanager
    def _submitter(self, function: Any, shared: Any, patients: int) -> Iterator[tuple[Any, Callable[[], int]]]:
        if self.cluster is not None:
            from clinval.validation.cluster import submitter

            with submitter(self.cluster, _run_block, function, shared) as pair:
                yield pair
            return
        threads, stop = self.jobs or _default_threads(patients), threading.Event()
        pool = ThreadPoolExecutor(threads)
        try:
            yield (lambda block: pool.submit(_run_block, function, shared, block, stop)), lambda: threads
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)


def _default_threads(patients: int) -> int:
    from joblib import cpu_count

    return int(min(cpu_count(), MOST_THREADS, max(2, PATIENTS_IN_FLIGHT // patients)))


@contextmanager
def open_workers(jobs: int | None, scheduler: str | None, progress: Progress) -> Iterator[Workers]:
    if jobs is not None and jobs < 1:
        raise ClinvalError(f"`jobs` must be at least 1, not {jobs}.")
    if scheduler is None:
        yield Workers(jobs, progress)
        return
    from clinval.validation.cluster import connect

    with connect(scheduler) as client:
        yield Workers(jobs, progress, client)

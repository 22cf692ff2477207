"""This machine's cores, as threads or as forked processes."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from clinval.errors import ClinvalError

Work = Callable[[Any], Any]
# The kernels free the interpreter's lock, but on fewer patients than this each is over before another thread wakes.
THREADS_PAY_OFF = 30_000
# Each worker needs about 350 bytes a patient.
PATIENTS_IN_FLIGHT = 2_000_000


class Pool(NamedTuple):
    submit: Callable[[list[Any]], Any]
    """Takes a block of items, and returns the future of their results."""
    size: Callable[[], int]


def run_block(work: Work, block: list[Any], stop: Any = None) -> list[Any]:
    return [work(item) for item in block if not (stop and stop.is_set())]


def default_jobs(patients: int) -> int:
    from joblib import cpu_count

    return int(min(cpu_count(), max(2, PATIENTS_IN_FLIGHT // patients)))


def local_pool(work: Work, jobs: int, patients: int) -> Any:
    # A fork inherits the data and the compiled kernels at no cost. Only Linux forks safely, and a daemon may not.
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    return (_processes if can_fork and patients < THREADS_PAY_OFF else _threads)(work, jobs)


@contextmanager
def _threads(work: Work, jobs: int) -> Iterator[Pool]:
    executor, stop = ThreadPoolExecutor(jobs), threading.Event()
    try:
        yield Pool(lambda block: executor.submit(run_block, work, block, stop), lambda: jobs)
    finally:
        stop.set()
        executor.shutdown(wait=False, cancel_futures=True)


_inherited: dict[str, Any] = {}


def _start_child(work: Work, stop: Any) -> None:
    def follow_parent() -> None:
        while not stop.value and os.getppid() == parent:
            time.sleep(0.2)
        os._exit(0)

    parent, _inherited["work"] = os.getppid(), work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=follow_parent, daemon=True).start()


def _run_inherited(block: list[Any]) -> list[Any]:
    return run_block(_inherited["work"], block)


@contextmanager
def _processes(work: Work, jobs: int) -> Iterator[Pool]:
    context = multiprocessing.get_context("fork")
    stop = context.RawValue("b", False)
    executor = ProcessPoolExecutor(jobs, context, _start_child, (work, stop))
    try:
        # The children touch nothing that another thread could have locked, which is what Python warns of.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            executor.submit(int).result()
        yield Pool(lambda block: executor.submit(_run_inherited, block), lambda: jobs)
    except BrokenExecutor:
        raise ClinvalError("A worker process was killed, perhaps for lack of memory. Try `--jobs 1`.") from None
    except BaseException:
        stop.value = True
        raise
    finally:
        executor.shutdown(cancel_futures=True)

"""This machine's cores, as threads or as processes."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, NamedTuple

from clinval.errors import ClinvalError

Work = Callable[[Any], Any]
# The kernels free the interpreter's lock, but on fewer patients than this each is over before another thread wakes.
THREADS_PAY_OFF = 30_000
WORTH_SPAWNING = 3.0  # seconds of work. A new process first has to import the libraries and load the kernels.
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


def can_fork() -> bool:
    """A fork inherits the data and the compiled kernels at no cost, but only Linux forks safely."""
    return sys.platform == "linux"


def local_pool(work: Work, jobs: int, patients: int, seconds: float) -> Any:
    """`seconds` is how long all the work would take one core."""
    is_worth_it = patients < THREADS_PAY_OFF and (can_fork() or seconds > WORTH_SPAWNING)
    may_have_children = not multiprocessing.current_process().daemon
    return (processes if is_worth_it and may_have_children else _threads)(work, jobs)


@contextmanager
def _dispatched(run: Callable[[list[Any]], list[Any]], jobs: int) -> Iterator[Pool]:
    executor = ThreadPoolExecutor(jobs)
    try:
        yield Pool(lambda block: executor.submit(run, block), lambda: jobs)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _threads(work: Work, jobs: int) -> Iterator[Pool]:
    stop = threading.Event()
    try:
        with _dispatched(lambda block: run_block(work, block, stop), jobs) as pool:
            yield pool
    finally:
        stop.set()


def _serve(work: Work, parent: Connection, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for connection in inherited:
        connection.close()
    if not inherited:  # a fork also inherits this limit
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)
    try:
        while True:
            block = parent.recv()
            try:
                parent.send(run_block(work, block))
            except Exception as error:  # raised again in the parent
                parent.send(error)
    finally:  # the parent has gone
        os._exit(0)


def _context() -> Any:
    if can_fork():
        return multiprocessing.get_context("fork")
    from joblib.externals.loky.backend import get_context

    return get_context("loky")  # unlike the standard way to spawn, it does not run the user's script again


@contextmanager
def processes(work: Work, jobs: int) -> Iterator[Pool]:
    """Each worker has a pipe of its own, which ends when the worker does. The standard pools share one, and wait for
    ever on a worker that is killed while it writes."""
    context, pipes, workers = _context(), list[Any](), []
    idle: SimpleQueue[Connection] = SimpleQueue()

    def run(block: list[Any]) -> list[Any]:
        worker = idle.get()
        try:
            worker.send(block)
            answer: list[Any] | Exception = worker.recv()
        except (EOFError, OSError):
            raise ClinvalError("A worker process was killed, perhaps for lack of memory. Try `--jobs 1`.") from None
        finally:
            idle.put(worker)
        if isinstance(answer, Exception):
            raise answer
        return answer

    try:
        for _ in range(jobs):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            process = context.Process(target=_serve, args=(work, theirs, pipes if can_fork() else []), daemon=True)
            # The children touch nothing that another thread could have locked, which is what Python warns of.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                process.start()
            workers.append(process)
            theirs.close()
            idle.put(ours)
        with _dispatched(run, jobs) as pool:
            yield pool
    finally:
        for process in workers:
            process.terminate()
            process.join()

"""The results are the same on one thread, several, forked processes, or a Dask cluster."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from itertools import takewhile
from multiprocessing.connection import Connection
from pathlib import Path

import pytest
from helpers import LIVER, command, liver, settings, snapshot, write_study

import clinval
from clinval.config.loading import config_from_mapping
from clinval.resampling.dask_workers import _refuse_other_versions
from clinval.resampling.local_workers import pool_of
from clinval.resampling.workers import Workers, open_workers
from clinval.workflows.run import Run

CONFIG = settings(
    LIVER, "~ age + log(copper) + ascites", 60, model={"shrinkage": "heuristic"},
    missing={"method": "multiple", "imputations": 2}, thresholds=[0.3], subgroups=["sex"],
    compare={"age": {"formula": "~ age"}}, validation={"method": "cross_validation", "folds": 3, "repeats": 2},
)  # fmt: skip


@pytest.fixture(scope="module")
def alone():
    return clinval.run(CONFIG, liver(), jobs=1).record.findings.to_json()


@pytest.mark.parametrize("threads_from", [0, 10**9])
def test_jobs_change_no_byte(threads_from, alone, monkeypatch):
    monkeypatch.setattr("clinval.resampling.local_workers.THREADS_PAY_OFF", threads_from)
    monkeypatch.setattr("clinval.resampling.workers.WORTH_A_POOL", 0)
    assert clinval.run(CONFIG, liver(), jobs=3).record.findings.to_json() == alone


def test_spawned_processes_change_no_byte(alone, monkeypatch):
    """The way of macOS and Windows."""
    monkeypatch.setattr("clinval.resampling.local_workers.can_fork", lambda: False)
    monkeypatch.setattr("clinval.resampling.workers.WORTH_A_POOL", 0)
    monkeypatch.setattr("clinval.resampling.workers.local_pool", lambda work, *_: pool_of(work, processes=2))
    assert clinval.run(CONFIG, liver(), jobs=2).record.findings.to_json() == alone


def test_this_process_works_while_another_is_spawned(monkeypatch):
    monkeypatch.setattr("clinval.resampling.local_workers.can_fork", lambda: False)
    workers = Workers(2).map("task", lambda *_: time.sleep(0.002) or os.getpid(), None, range(10**5), 10**5, 100)
    with closing(workers):
        assert len(list(takewhile(lambda worker: worker == os.getpid(), workers))) in range(3, 10**5)


@pytest.mark.parametrize("forks", [sys.platform == "linux", False])
def test_the_report_is_the_same_from_a_second_process(forks, tmp_path, births, monkeypatch):
    monkeypatch.setattr("clinval.resampling.local_workers.can_fork", lambda: forks)
    path = write_study(tmp_path, births, settings("low", "~ age + lwt"))
    for jobs in ("1", "2"):
        assert command("run", path, "--jobs", jobs, "--formats", "html", "--out", tmp_path / jobs).exit_code == 0
    assert (tmp_path / "1" / "report.html").read_bytes() == (tmp_path / "2" / "report.html").read_bytes()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes, on loopback."""
    from distributed import Client

    def start(role, *arguments):
        local = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            file,
        ]
        launch = [sys.executable, "-m", "dask", role, *local, *arguments]
        process = stack.enter_context(subprocess.Popen(launch, cwd=tmp_path, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        return process

    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_cluster_equals_a_local_run_even_when_a_worker_stops(cluster, alone):
    address, processes = cluster
    assert clinval.run(CONFIG, liver(), scheduler=address).record.findings.to_json() == alone

    def stop_one_midway(task, done, total):
        if (task, done) == ("Bootstrap", 20):
            processes[0].kill()

    with open_workers(1, address, stop_one_midway) as workers:
        record = Run.prepare(config_from_mapping(CONFIG), Path(), liver()).finish(workers).record
    assert processes[0].wait(10) != 0
    assert record.findings.to_json() == alone


def test_an_unreachable_scheduler_is_a_clear_error(study):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))  # a port of our own on which nothing listens
        found = command(
            "run", study, "--out", study.parent / "out", "--scheduler", f"127.0.0.1:{reserved.getsockname()[1]}"
        )
    assert found.exit_code == 2
    assert "No Dask scheduler answers" in found.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_a_long_run_shows_the_time_left_and_ctrl_c_stops_it_cleanly(tmp_path):
    path = write_study(tmp_path, liver(), CONFIG | {"bootstrap": {"replicates": 100_000}})
    before, launch = snapshot(tmp_path), [sys.executable, "-m", "clinval", "run", path, "--out", tmp_path / "out"]
    with subprocess.Popen(launch, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            assert "s left" in process.stderr.readline()
        finally:
            os.killpg(process.pid, signal.SIGINT)
        # The pipe closes only once every worker has gone too.
        assert process.stderr.read().strip() == "stopped: Nothing was changed."
    assert (process.returncode, snapshot(tmp_path)) == (130, before)


def die_while_writing(shared, item):
    if item == 3:
        # Half of a long answer has gone down the pipe when the worker is killed.
        def send_half(connection, content):
            os.write(connection.fileno(), content[: len(content) // 2])
            os.kill(os.getpid(), signal.SIGKILL)

        Connection._send = send_half
    return bytes(1000)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_worker_killed_in_the_middle_of_a_write_ends_the_run(monkeypatch):
    monkeypatch.setattr("clinval.resampling.workers.WORTH_A_POOL", 0)
    with pytest.raises(clinval.ClinvalError, match="A worker process was killed"):
        list(Workers(2).map("task", die_while_writing, None, range(10), 10, 100))


def test_a_worker_on_another_python_is_named_and_sent_no_code():
    class Client:
        def get_versions(self, packages):
            return {"workers": {"one": {"packages": {"python": "3.99.0.final.0", "clinval": clinval.__version__}}}}

    with pytest.raises(clinval.ClinvalError, match=r"but some have: clinval .* on Python 3\.99"):
        _refuse_other_versions(Client())

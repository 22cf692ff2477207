"""Times whole commands of an installed copy of clinval."""

import json
import os
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parents[1]
RELEASE = "49ee0b3"


class Timing(NamedTuple):
    seconds: float
    gigabytes: float


class Bench:
    def __init__(self, folder, project=PROJECT):
        self.folder = folder
        site = folder / "installed"
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, project], check=True
        )
        self.environment = os.environ | {"PYTHONPATH": str(site)}

    @cached_property
    def release(self):
        """The last release, from the project's history, on the same Python and libraries."""
        folder = self.folder / "release"
        subprocess.run(["git", "clone", "-q", "--no-checkout", PROJECT, folder / "source"], check=True)
        subprocess.run(["git", "-C", folder / "source", "checkout", "-q", RELEASE], check=True)
        return Bench(folder, folder / "source")

    def forget_compiled_code(self):
        for cached in (self.folder / "installed").rglob("*.nb[ic]"):
            cached.unlink()

    def time(self, *command, repeats=1):
        """The fastest of the repeats, since noise only ever adds."""
        timings = []
        for _ in range(repeats):
            started = time.perf_counter()
            with (self.folder / "log").open("w") as log:
                process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
                _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
            if status:
                sys.exit(f"{command} failed:\n{(self.folder / 'log').read_text()}")
            timings.append(
                Timing(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)
            )
        return min(timings)

    def clinval(self, *arguments, repeats=1):
        return self.time(sys.executable, "-m", "clinval", *map(str, arguments), repeats=repeats)

    def config(self, settings, replicates=500):
        path = self.folder / "config.yaml"
        path.write_text(json.dumps(settings | {"bootstrap": {"replicates": replicates, "seed": 123}}, default=str))
        return path

    def run(self, settings, replicates=500, formats="none", repeats=1):
        return self.clinval(
            "run", self.config(settings, replicates), "--out", "out", "--formats", formats, repeats=repeats
        )

    def per_resample(self, settings, few, many):
        """The difference between two whole runs, so that nothing can hide outside the timer."""
        short, long = (self.run(settings, replicates, repeats=2).seconds for replicates in (few, many))
        return (long - short) / (many - few)

    def save(self, data, name):
        data.to_csv(self.folder / name, index=False)
        return self.folder / name


def in_turns(timers, rounds=2):
    """Each one's fastest time. They take turns, so that a slow spell of the machine meets them all."""
    each_round = [[timer().seconds for timer in timers] for _ in range(rounds)]
    return [min(seconds) for seconds in zip(*each_round, strict=True)]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))

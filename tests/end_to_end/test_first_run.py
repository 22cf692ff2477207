"""What a second process compiles ahead of a first run must be what that run needs."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
from helpers import LIVER, liver, settings, write_study

from clinval.numerics.jit import awaits_cache

SIGNATURES = """
import sys
from numba.core.dispatcher import Dispatcher
from clinval.workflows.first_run import call_the_measures
import clinval

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("clinval.")]
    kernels = {value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)}
    return {f"{kernel.__name__} {types}" for kernel in kernels for types in kernel.signatures}

%s
print(*loaded(), sep="\\n")
"""


def signatures(code):
    done = subprocess.run([sys.executable, "-c", SIGNATURES % code], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines())


@pytest.mark.parametrize("outcome", ["failure", LIVER])
def test_nothing_is_compiled_ahead_with_other_types_than_a_run_has(outcome, tmp_path):
    path = write_study(tmp_path, liver(), settings(outcome, "~ age + bili", 5, thresholds=[0.3]))
    in_a_run = signatures(f"clinval.run({str(path)!r}, jobs=1)")
    ahead = signatures(f"call_the_measures({outcome == LIVER})")
    names = {signature.split()[0] for signature in in_a_run}
    shared = {signature for signature in ahead if signature.split()[0] in names}
    assert len(shared) >= 12
    assert shared <= in_a_run


def test_a_kernel_awaits_its_cache_only_where_there_can_be_one(tmp_path):
    def kernel_in(folder):
        return SimpleNamespace(stats=SimpleNamespace(cache_path=folder), __qualname__="spread_1a")

    (tmp_path / "instability.spread_0f-46.py314.nbi").touch()
    assert awaits_cache(kernel_in(tmp_path))
    assert not awaits_cache(kernel_in(None))
    (tmp_path / "instability.spread_1a-46.py314.nbi").touch()
    assert not awaits_cache(kernel_in(tmp_path))

"""Threads, the kernel cache and interrupts."""

import subprocess
import sys

import joblib
import numba
import numpy as np
import pytest

from metriclearn import CosineAdapter, DataWarning
from metriclearn.core.runtime import kernel, thread_count, threads


def test_a_worker_of_joblib_takes_only_its_share_of_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = joblib.cpu_count()
    assert thread_count(None) == thread_count(-1) == cores
    assert joblib.Parallel(2)(joblib.delayed(thread_count)(n_jobs) for n_jobs in (None, 3)) == [max(1, cores // 2), 3]


def test_a_kernel_works_with_nowhere_to_cache_it(monkeypatch):
    def refuse(self):
        raise PermissionError("read-only")

    def double(x):
        return 2 * x

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(double)
    assert kernel(double)(21) == 42


def test_an_interrupt_that_numba_wraps_is_still_an_interrupt():
    with pytest.raises(KeyboardInterrupt), threads(1):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()


def test_importing_leaves_the_heavy_parts_of_scikit_learn_alone():
    code = "import sys, metriclearn; print([name for name in ('sklearn.cluster', 'sklearn.mixture') if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_warnings_of_a_long_table_come_in_order_and_name_the_callers_line():
    rows = np.random.default_rng(0).normal(size=(60_000, 16))
    adapter = CosineAdapter(n_jobs=3).fit(rows[:60], np.arange(60) % 3)
    rows[[20_000, 40_000, 59_000]] = 0
    with pytest.warns(DataWarning) as heard:
        adapter.transform(rows)
    assert [str(each.message).partition(" such")[0] for each in heard] == ["X has only zeros in row 20000, and 3"]
    assert {each.filename for each in heard} == {__file__}

"""Time one call from methods.py in a process of its own, so that peak memory is its alone."""

import json
import os
import pickle
import platform
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from datetime import date
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np

RESULTS = Path(__file__).with_name("results")


def measure(
    method: str,
    *,
    python: str = sys.executable,
    limit: int = 600,
    threads: int | None = None,
    repeats: int = 7,
    **arguments,
) -> dict:
    """The call's results, with `seconds`, `peak_mb`, and `added_mb`, by which it raised that peak. Past `limit` seconds it is stopped, and `stopped` is set."""
    environment = {**os.environ, **({"OMP_NUM_THREADS": str(threads)} if threads else {})}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "in.npz", **{key: value for key, value in arguments.items() if isinstance(value, np.ndarray)})
        plain = {key: value for key, value in arguments.items() if not isinstance(value, np.ndarray)}
        (folder / "in.pickle").write_bytes(pickle.dumps((method, limit, repeats, plain)))
        subprocess.run([python, __file__, name], env=environment, check=True, stdout=subprocess.DEVNULL)
        with np.load(folder / "out.npz") as results:
            return {key: value if value.ndim else value.item() for key, value in results.items()}


def least_seconds(call: Callable[[], object], at_least: int = 1, rest: float = 0.05) -> float:
    """The best of up to twenty calls, in about a third of a second."""
    time.sleep(rest)  # the other side's threads may still be spinning
    times: list[float] = []
    while len(times) < at_least or (sum(times) < 0.3 and len(times) < 20):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)


def _peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # Linux's getrusage would count the parent's peak too
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _warm_up() -> None:
    """Import everything and load the kernels, on either side, so that neither is timed."""
    import sklearn.cluster
    import sklearn.mixture  # noqa: F401

    if find_spec("metriclearn"):  # the peers' environment has none
        from metriclearn.tools.demo import compile_kernels

        compile_kernels()


def _stop(*_) -> None:
    raise TimeoutError


def _work(folder: Path) -> None:
    import methods

    method, limit, repeats, arguments = pickle.loads((folder / "in.pickle").read_bytes())
    arguments |= dict(np.load(folder / "in.npz"))
    warnings.simplefilter("ignore")
    _warm_up()
    before = _peak_megabytes()
    signal.signal(signal.SIGALRM, _stop)
    times: list[float] = []
    try:
        while len(times) < repeats and sum(times) < 3:  # a short call gets its best of several
            signal.alarm(limit)
            began = time.perf_counter()
            results = getattr(methods, method)(**arguments)
            times.append(time.perf_counter() - began)
        signal.alarm(0)
        results["seconds"] = min(times)
    except TimeoutError:
        results = {"seconds": limit, "stopped": True}
    results |= {"peak_mb": _peak_megabytes(), "added_mb": _peak_megabytes() - before}
    results = {key: each() if callable(each) else each for key, each in results.items()}  # what is not to be timed
    np.savez(folder / "out.npz", **{k: v for k, v in results.items() if v is not None})


def record(file: str, suite: str, rows: list[dict]) -> None:
    """Replace one suite's rows in a results file, with the machine and the day that gave them."""
    path = RESULTS / f"{file}.json"
    cpu = Path("/proc/cpuinfo")
    processor = (
        cpu.read_text().split("model name")[1].split(":")[1].splitlines()[0].strip()
        if cpu.exists()
        else platform.processor()
    )
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "numba"))
    setting = f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}; {date.today()}"
    short = [
        {key: float(f"{value:.6g}") if isinstance(value, float) else value for key, value in row.items()}
        for row in rows
    ]
    suites = {**(json.loads(path.read_text()) if path.exists() else {}), suite: {"setting": setting, "rows": short}}
    text = json.dumps(suites).replace('{"case"', '\n  {"case"').replace("]}, ", "]},\n")  # a row to a line
    path.write_text(text + "\n")


if __name__ == "__main__":
    _work(Path(sys.argv[1]))

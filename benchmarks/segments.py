"""Clusters from a sketch beside a sample, MiniBatchKMeans, faiss and diffprivlib. `make segments` runs this."""

import argparse
from collections.abc import Iterator
from functools import partial

import judge
import numpy as np
import pandas as pd
from data import Folder, blobs
from measure import measure, record
from real_tables import TO_CLUSTER
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

FLIGHT_COLUMNS = ["dep_delay", "arr_delay", "air_time", "distance", "sched_dep_time"]
SEEDS = 3
PRIVATE_REPEATS = 7


def _best_error(X: np.ndarray, k: int) -> float:
    return KMeans(k, n_init=10, random_state=0).fit(X).inertia_ / len(X)


def _summed_up(runs: list[dict], errors: list[float]) -> dict:
    costs = {
        key: float(np.median([run[key] for run in runs]))
        for key in ("seconds", "added_mb", "kept_kb")
        if key in runs[0]
    }
    return {"error": float(np.mean(errors)), "worst": float(np.max(errors)), "runs": len(runs), **costs}


def _tables(folder: Folder) -> Iterator[tuple[str, np.ndarray, int, bool]]:
    """A name, the raw rows in the order of their file, k, and whether to standardise."""
    if folder.path and (folder.path / "flights.parquet").exists():
        yield "flights", pd.read_parquet(folder.path / "flights.parquet")[FLIGHT_COLUMNS].to_numpy(float), 8, True
    if folder.has("shuttle"):
        yield "shuttle", folder.load("shuttle")[0], 10, False
    X, y = blobs(2_000_000, k=8, d=6, spread=3)
    yield "generated, sorted", X[np.argsort(y)], 8, False
    rng = np.random.default_rng(1)
    yield (
        "a map",
        30 * rng.normal(size=(40, 2))[rng.integers(40, size=200_000)] + rng.normal(size=(200_000, 2)),
        40,
        False,
    )
    districts = np.repeat(rng.uniform(-90, 90, (4, 2)), 3, 0) + rng.normal(0, 0.5, (12, 2))
    yield (
        "districts, sorted",
        districts[np.sort(rng.integers(12, size=200_000))] + rng.normal(0, 0.03, (200_000, 2)),
        12,
        False,
    )
    if folder.has("skin"):
        yield "colours", folder.load("skin")[0], 64, False
    if folder.has("banking77"):
        yield "banking77", folder.load("banking77")[0], 16, False
        yield "banking77, 77 clusters", folder.load("banking77")[0], 77, False


def _unseen_tables() -> Iterator[tuple[str, np.ndarray, int, bool]]:
    for task in TO_CLUSTER:
        X = task.table().select_dtypes("number").dropna().to_numpy(float)
        yield task.name, X / X.std(axis=0), 8, False


def _beside_k_means(tables: Iterator[tuple[str, np.ndarray, int, bool]], peer) -> Iterator[dict]:
    """AutoCluster gets the raw rows. The others get them standardised and with no missing values, which is not timed."""
    for case, raw, k, standardise in tables:
        X = raw[np.isfinite(raw).all(axis=1)]
        scales = X.std(axis=0) if standardise else 1
        X = X / scales
        best = _best_error(X, k)
        methods = {
            "AutoCluster": partial(measure, "auto_cluster", X=raw, standardize=standardise),
            "AutoCluster, a table": partial(measure, "auto_cluster", X=raw, standardize=standardise, once=False),
            "plain sketch": partial(measure, "plain_sketch", X=X),
            "sample of 10,000": partial(measure, "sample_k_means", X=X),
            "MiniBatchKMeans": partial(measure, "mini_batch_stream", X=X),
            "faiss": partial(peer, "faiss_k_means", X=X),
            "KMeans": partial(measure, "all_rows_k_means", X=X),
        }
        if X.shape[1] * k > 150:
            del methods["plain sketch"]  # 5kd frequencies are then slow to decode
        for method, run in methods.items():
            runs = [run(k=k, seed=seed, repeats=3) for seed in range(SEEDS if method != "KMeans" else 1)]
            unit = scales if method.startswith("AutoCluster") else 1
            errors = [judge.squared_error(X, each["centres"] / unit) / best for each in runs]
            yield {
                "case": case,
                "method": method,
                "rows": len(X),
                "columns": X.shape[1],
                "k": k,
                **_summed_up(runs, errors),
            }


def streams(folder: Folder, peer) -> Iterator[dict]:
    return _beside_k_means(_tables(folder), peer)


def unseen(_: Folder, peer) -> Iterator[dict]:
    return _beside_k_means(_unseen_tables(), peer)


def long_streams(folder: Folder, peer) -> Iterator[dict]:
    for n in (10**7, 10**8):
        for method, name in [("Sketch", "stream"), ("AutoCluster", "auto_cluster_stream")]:
            run = measure(name, n=n)
            yield {"case": f"{n:,} rows", "method": method, "seconds": run["seconds"], "peak_mb": run["peak_mb"]}


def private(folder: Folder, peer) -> Iterator[dict]:
    for name, k, n_axes in [("skin", 8, None), ("fashion_mnist", 10, 10), ("letter", 10, None)]:
        if not folder.has(name):
            continue
        X = folder.load(name)[0]
        X = PCA(n_axes, svd_solver="covariance_eigh").fit_transform(X) if n_axes else X
        best = _best_error(X, k)
        for epsilon in (1.0, 0.2, 0.05):
            for method, run in [
                ("PrivateSketch", partial(measure, "private_sketch")),
                ("diffprivlib", partial(peer, "diffprivlib")),
            ]:
                runs = [run(X=X, k=k, epsilon=epsilon) for _ in range(PRIVATE_REPEATS)]
                errors = [judge.squared_error(X, each["centres"]) / best for each in runs]
                shape = {"rows": len(X), "columns": X.shape[1], "k": k}
                yield {"case": name, "method": method, "epsilon": epsilon, **shape, **_summed_up(runs, errors)}


SUITES = {suite.__name__: suite for suite in (streams, unseen, long_streams, private)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {', '.join(SUITES)}")
    parser.add_argument("--data", help="a folder of tables; without it, only generated rows")
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    options = parser.parse_args()
    for name in options.suites or SUITES:
        rows = []
        for row in SUITES[name](Folder(options.data), partial(measure, python=options.peers)):
            print(name, *row.values(), flush=True)
            rows.append(row)
        if rows:
            record("segments", name, rows)

"""Time, memory and quality beside the peers, on the same rows and cores. `make bench` runs this."""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product

import judge
import numpy as np
from catalogue import catalogue, soft_large
from data import Folder, Split, blobs, generated, split_of
from measure import measure, record
from real_tables import SHORT
from sklearn.exceptions import ConvergenceWarning

from metriclearn import LMNN, Sketch

SMALL = ["wine", "breast_cancer", "vehicle", "digits", "segment", "satimage", "letter"]
PUBLISHED_LMNN = {"ridge": 0, "n_passes": 1}
MOST_STEPS = 60  # more than a whole fit takes
PEER_LIMIT = 60  # seconds; a peer that runs past its limit gives a lower bound on the ratio


def row(case: str, method: str, result: dict, split: Split | None = None, objective=None, **more) -> dict:
    """What is kept of a run. A metric is judged by `objective` on the training rows, and by 3-NN on the others."""
    kept = {key: result[key] for key in ("seconds", "peak_mb", "stopped", "gap", "iterations") if key in result}
    if split and "L" in result:
        Z = split.X @ result["L"].T
        kept |= {"objective": objective(Z)} if objective else {}
        kept["error"] = judge.neighbour_error(Z, split.y, split.X_test @ result["L"].T, split.y_test)
    return {"case": case, "method": method, **kept, **more}


def small_sets(folder: Folder, names: list[str]) -> Iterator[tuple[str, Split]]:
    """Standardised, which is the peers' best case."""
    return ((name, folder.split(name, standardise=True)) for name in names if folder.has(name))


def _stopped_at(goal: float, loss, given: dict) -> dict:
    """The published settings, with the least `max_iter` that brings the loss down to `goal`."""
    for max_iter in range(1, MOST_STEPS):
        settings = {**PUBLISHED_LMNN, "max_iter": max_iter}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LMNN(**settings, progress=False).fit(**given)
        if loss(model.transform(given["X"])) <= goal:
            return settings
    return PUBLISHED_LMNN


def _published_lmnn(name: str, split: Split, columns: str, peer, with_slow_peers: bool) -> Iterator[dict]:
    given = {"X": split.X, "y": split.y, "targets": judge.targets(split.X, split.y)}
    loss = partial(judge.lmnn_loss, y=split.y, targets=given["targets"])
    judged = partial(row, name, split=split, objective=loss, columns=columns)
    yield judged("metriclearn", measure("ours", learner="LMNN", settings=PUBLISHED_LMNN, **given))
    yield (theirs := judged("pylmnn", peer("pylmnn", **given)))
    if columns == "standardised" and "objective" in theirs:
        settings = _stopped_at(theirs["objective"], loss, given)
        yield judged("metriclearn, to pylmnn's loss", measure("ours", learner="LMNN", settings=settings, **given))
    if with_slow_peers:
        yield judged("metric-learn", peer("metric_learn_lmnn", **given))
        if columns == "standardised":
            yield judged("NCA", measure("nca", limit=PEER_LIMIT, X=split.X, y=split.y), objective=None)


def lmnn(folder: Folder, peer) -> Iterator[dict]:
    """On the columns as they come, and on standardised ones, where the peers finish sooner."""
    for name, columns in product(filter(folder.has, SMALL), ("raw", "standardised")):
        split = folder.split(name, standardise=columns == "standardised")
        yield from _published_lmnn(name, split, columns, peer, name in SMALL[:5])


def lmnn_unseen(_: Folder, peer) -> Iterator[dict]:
    for task in SHORT:
        yield from _published_lmnn(task.name, split_of(*task.numbers(), standardise=True), "standardised", peer, True)


def lmnn_large(folder: Folder, peer) -> Iterator[dict]:
    for name, d in [("fashion_mnist", 50), ("mnist", 164)]:
        name, split = (name, folder.reduced(name, d)) if folder.has(name) else ("generated", generated(60_000, d))
        case, fit = (
            f"{name}, 60,000 × {d}",
            measure("ours", learner="LMNN", settings=PUBLISHED_LMNN, X=split.X, y=split.y),
        )
        yield row(case, "metriclearn", fit, split, partial(judge.lmnn_loss, y=split.y, targets=fit["targets"]))
        yield row(case, "one search", measure("search", X=split.X) | {"L": np.eye(d)}, split)


def pgdm(folder: Folder, peer) -> Iterator[dict]:
    for name, split in small_sets(folder, SMALL):
        drawn = np.random.default_rng(0).integers(len(split.X), size=(100_000, 2))
        drawn = drawn[drawn[:, 0] != drawn[:, 1]]
        same = np.equal(*split.y[drawn.T])
        pairs = {"similar": drawn[same][:2000], "dissimilar": drawn[~same][:2000]}
        fit = measure("ours", learner="PGDM", settings={"floor": 0, "ridge": 0}, X=split.X, **pairs)
        yield row(name, "metriclearn", fit, split, partial(judge.pgdm_value, **pairs))
        yield row(
            name,
            "metric-learn",
            peer("metric_learn_mmc", limit=20, X=split.X, **pairs),
            split,
            partial(judge.pgdm_value, **pairs),
        )


def dml_eig(folder: Folder, peer) -> Iterator[dict]:
    for name, split in small_sets(folder, SMALL[:4]):
        for method, solver in [("metriclearn", "auto"), ("Algorithm 2", "frank-wolfe")]:
            settings = {"nu": 0, "ridge": 0, "max_pairs": None, "solver": solver, "max_iter": 10**9}
            fit = measure(
                "ours", limit=30 if name == "digits" else 15, learner="DMLEig", settings=settings, X=split.X, y=split.y
            )
            yield row(name, method, fit, split, partial(judge.dml_eig_value, y=split.y))


def pairs_large(folder: Folder, peer) -> Iterator[dict]:
    real = folder.has("fashion_mnist")
    split = folder.reduced("fashion_mnist", 107) if real else generated(65_000, 107)
    case, X, y = (
        f"{'fashion_mnist' if real else 'generated'}, 70,000 × 107",
        np.r_[split.X, split.X_test],
        np.r_[split.y, split.y_test],
    )
    for learner in ("PGDM", "DMLEig"):
        yield row(case, learner, measure("ours", learner=learner, settings={}, X=X, y=y))
    yield row(case, "one search", measure("search", X=X))


def kernels(folder: Folder, peer) -> Iterator[dict]:
    given = {"X": blobs(500_000)[0], "frequencies": np.random.default_rng(0).normal(size=(512, 10))}
    exact = measure("numpy_sketch", threads=1, **given)
    yield row("sketch", "NumPy, one thread", exact)
    X, y = blobs(30_000, d=50, spread=0.3)
    for n_jobs, method in [(1, "one thread"), (2, "two threads")]:
        run = measure("sketch", n_jobs=n_jobs, **given)
        yield row("sketch", method, run, error=float(np.abs(run["values"] - exact["values"]).max()))
        yield row("scan", method, measure("scan", X=X, y=y, n_jobs=n_jobs))


def clustering(folder: Folder, peer) -> Iterator[dict]:
    given, held_out = {"X": blobs(10_000_000)[0], "k": 10}, blobs(500_000, seed=1)[0]
    for method, run in {
        "metriclearn": partial(measure, "compressive_k_means"),
        "metriclearn, structured": partial(measure, "compressive_k_means", structured=True),
        "KMeans, 10 starts": partial(measure, "k_means", n_init=10),
        "KMeans, 1 start": partial(measure, "k_means", n_init=1),
        "MiniBatchKMeans": partial(measure, "mini_batch_k_means"),
        "KMeans on 10,000 rows": partial(measure, "k_means", n_init=10, sample=10_000),
        "faiss": partial(peer, "faiss_k_means", seed=0),
    }.items():
        yield row("k-means", method, fit := run(**given), error=judge.squared_error(held_out, fit["centres"]))
    few = {**given, "X": given["X"][:200_000]}  # pycle would need minutes to sketch them all
    for method, fit in [("metriclearn", measure("compressive_k_means", **few)), ("pycle", peer("pycle", **few))]:
        error = {"error": judge.squared_error(held_out, fit["centres"])} if "centres" in fit else {}
        yield row("k-means, 200,000 rows", method, fit, **error)
    for method, options in {
        "metriclearn": {"compressive": True},
        "metriclearn, structured": {"compressive": True, "structured": True},
        "GaussianMixture": {"compressive": False},
    }.items():
        fit = measure("mixture", **options, **given)
        yield row(
            "mixture", method, fit, nats=judge.log_density(held_out, fit["weights"], fit["means"], fit["variances"])
        )


def lmnn_default(folder: Folder, peer) -> Iterator[dict]:
    """The default call, on whole tables as they come."""
    for name in filter(folder.has, ("skin", "shuttle", "banking77", "letter", "satimage", "digits")):
        X, y, test = folder.load(name)
        given = {"X": X[~test], "y": y[~test]} if name == "banking77" else {"X": X, "y": y}
        case = "{}, {:,} × {}".format(name, *given["X"].shape)
        yield row(case, "metriclearn", measure("ours", learner="LMNN", settings={}, **given))


def scans(folder: Folder, peer) -> Iterator[dict]:
    """Three columns. The radius shrinks as the rows get denser, so that each row has about as many pairs."""
    for n in (100_000, 1_000_000):
        X, y = blobs(n, d=3)
        for case, radius in [("pairs within a radius", 10 / n ** (1 / 3)), ("three nearest", None)]:
            run = measure("narrow_scan", X=X, y=y, radius=radius)
            yield row(case, f"{n:,} rows", run, pairs=run["pairs"])


def sketching(folder: Folder, peer) -> Iterator[dict]:
    for n, d, size in [(4_000_000, 10, 500), (100_000, 100, 5000)]:
        case, given = f"{n:,} × {d}, size {size:,}", {"X": blobs(n, d=d)[0], "size": size}
        for method, options in {
            "plain": {},
            "structured": {"structured": True},
            "structured, 200 outliers": {"structured": True, "outliers": 200},
        }.items():
            yield row(case, method, measure("sketch_of_kind", options=options, **given))


def decoding(folder: Folder, peer) -> Iterator[dict]:
    for k in (10, 60):
        with tempfile.TemporaryDirectory() as scratch:
            path = f"{scratch}/sketch.npz"
            Sketch(5 * k * 10, progress=False).update(blobs(1_000_000, k)[0]).save(path)
            fit = measure("decode", path=path, k=k)
        error = judge.squared_error(blobs(500_000, k, seed=1)[0], fit["centres"])
        yield row(f"{k} clusters of 10 columns", "metriclearn", fit, error=error)


def following(folder: Folder, peer) -> Iterator[dict]:
    for k in (10, 60):
        for method, warm_start in [("afresh", False), ("warm_start=True", True)]:
            fit = measure("decode_each_chunk", X=blobs(1_180_000, k)[0], k=k, warm_start=warm_start)
            error = judge.squared_error(blobs(500_000, k, seed=1)[0], fit["centres"])
            yield row(f"{k} clusters of 10 columns", method, {"seconds": fit["decoding_seconds"]}, error=error)


def wide_sparse(folder: Folder, peer) -> Iterator[dict]:
    for method, learn in [("cosine on all the columns", False), ("AutoMetric()", True)]:
        run = measure("sparse_neighbours", learn=learn, n_rows=20_000, n_columns=50_000)
        yield row("20,000 × 50,000", method, run, error=run["error"])


def growth(folder: Folder, peer) -> Iterator[dict]:
    for n in (5_000, 50_000):
        X, y = blobs(n, spread=0)  # the labels mean nothing
        for learner in ("LMNN", "PGDM", "DMLEig"):
            yield row("classes that coincide", learner, measure("ours", learner=learner, settings={}, X=X, y=y), rows=n)
    for n in (1_000, 10_000):
        X, y = blobs(n, k=2, d=5, spread=0.3)
        far_off = np.empty((n, 3), int)  # targets at random, so that about half of all rows are impostors
        for label in (0, 1):
            far_off[y == label] = np.random.default_rng(0).choice(np.flatnonzero(y == label), (np.sum(y == label), 3))
        fit = measure("ours", learner="LMNN", settings=PUBLISHED_LMNN, X=X, y=y, targets=far_off)
        yield row("random targets", "LMNN", fit, rows=n)


_START_UP = """
import time, sklearn
marks = [time.perf_counter()]
import metriclearn
marks.append(time.perf_counter())
import sklearn.datasets
metriclearn.{}(progress=False).fit(*sklearn.datasets.load_wine(return_X_y=True))
print(marks[1] - marks[0], time.perf_counter() - marks[1])
"""


def start_up(folder: Folder, peer) -> Iterator[dict]:
    imports = []
    for learner in ("LMNN", "PGDM", "DMLEig", "CompressiveKMeans"):
        with tempfile.TemporaryDirectory() as cache:
            for case in ("first fit, compiling", "first fit, from the cache"):
                command = [sys.executable, "-W", "ignore", "-c", _START_UP.format(learner)]
                printed = subprocess.check_output(command, env={**os.environ, "NUMBA_CACHE_DIR": cache}).split()
                imports.append(float(printed[0]))
                yield {"case": case, "method": learner, "seconds": float(printed[1])}
    yield {"case": "import, after scikit-learn", "method": "metriclearn", "seconds": float(np.median(imports))}


OF_METRICS = (
    lmnn_default,
    lmnn,
    lmnn_unseen,
    lmnn_large,
    scans,
    pgdm,
    dml_eig,
    pairs_large,
    wide_sparse,
    catalogue,
    soft_large,
)
OF_SKETCHES = (clustering, sketching, decoding, following)
SUITES = {suite.__name__: suite for suite in (*OF_METRICS, *OF_SKETCHES, kernels, growth, start_up)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {', '.join(SUITES)}")
    parser.add_argument("--data", help="a folder of .npz tables")
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    options = parser.parse_args()
    for name in options.suites or SUITES:
        rows = []
        for result in SUITES[name](Folder(options.data), partial(measure, python=options.peers, limit=PEER_LIMIT)):
            print(
                name,
                *(
                    f"{key}={value:.5g}" if isinstance(value, float) else f"{key}={value}"
                    for key, value in result.items()
                ),
                flush=True,
            )
            rows.append(result)
        record("speed", name, rows)

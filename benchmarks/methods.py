"""Every timed call, ours and the peers'. Each maps named arrays to named results.

Imports are inside the functions, since this file runs in two environments.
"""

import pickle
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np


def _fitted(model) -> dict:
    extra = {"targets": model.targets_} if hasattr(model, "targets_") else {}
    extra |= {"gap": model.certificate_.gap} if hasattr(model, "certificate_") else {}
    return {"L": model.components_, "iterations": model.n_iter_, **extra}


def ours(X, learner, settings, **supervision):
    import metriclearn

    model = getattr(metriclearn, learner)(**settings)
    model.progress = False
    return _fitted(model.fit(X, **supervision))


def default_fit(name, n_rows, n_columns):
    """A default fit to generated rows. Making them is timed apart, and they count towards the memory."""
    import time

    from data import blobs

    import metriclearn

    X, y = blobs(n_rows, d=n_columns, spread=0.5)
    X[:, n_columns // 2 :] = np.random.default_rng(2).standard_normal((n_rows, n_columns - n_columns // 2))
    began = time.perf_counter()
    if name == "gradient boosting":
        from sklearn.ensemble import HistGradientBoostingClassifier

        HistGradientBoostingClassifier(random_state=0).fit(X, y)
    else:
        getattr(metriclearn, name)(progress=False).fit(X, y)
    return {"fit_seconds": time.perf_counter() - began}


def predict_table(name, task, n_rows):
    """The loss of a default predictor on new rows of a real table, and the time of its fit and of its prediction."""
    import time

    from real_tables import Task, loss, neighbours_ratio, predictor

    task = Task(*task)
    X, y, X_test, y_test = task.split(n_rows)
    model = predictor(name, task.holds == "classes")
    began, cpu = time.perf_counter(), time.process_time()
    model.fit(X, y)
    result = {"fit_seconds": time.perf_counter() - began, "fit_cpu_seconds": time.process_time() - cpu, "rows": len(X)}
    began = time.perf_counter()
    result |= {"loss": loss(model, X_test, y_test), "predict_seconds": time.perf_counter() - began}
    if name == "metriclearn":
        result["neighbours"] = neighbours_ratio(model.metric_, X, y, X_test, y_test)
    return result


def encode_table(name, n_rows, typed):
    """Learn how to encode a mixed table, and encode it. Memory is what Python and NumPy allocate, in a second run."""
    import time
    import tracemalloc

    from data import orders

    def encode():
        if name == "skrub":
            from skrub import TableVectorizer

            return TableVectorizer().fit_transform(table)
        from metriclearn import AutoMetric

        return AutoMetric().fit(table).encode(table)

    table = orders(1000, typed)
    encode()  # so that no import is timed
    table = orders(n_rows, typed)
    times = []
    while len(times) < 3 and sum(times) < 20:
        began = time.perf_counter()
        width = encode().shape[1]
        times.append(time.perf_counter() - began)
    seconds = min(times)
    if name == "skrub":  # tracing would slow its many small objects down to hours
        return {"encode_seconds": seconds, "width": width}
    tracemalloc.start()
    output = encode().memory_usage().sum()
    extra = tracemalloc.get_traced_memory()[1] - output
    tracemalloc.stop()
    return {"encode_seconds": seconds, "width": width, "output_mb": output / 1e6, "extra_mb": extra / 1e6}


def sparse_neighbours(learn, n_rows, n_columns):
    """The error of five neighbours on 2,000 more rows. Making the rows counts towards the time and the memory."""
    from data import documents
    from sklearn.neighbors import KNeighborsClassifier

    from metriclearn import AutoMetric

    X, y = documents(n_rows + 2000, n_columns)
    Z = AutoMetric(progress=False).fit(X[:n_rows], y[:n_rows]).transform(X) if learn else X
    return {"error": 100 * (1 - KNeighborsClassifier(5).fit(Z[:n_rows], y[:n_rows]).score(Z[n_rows:], y[n_rows:]))}


def pylmnn(X, y, targets):
    sys.modules["pylmnn.bayesopt"] = SimpleNamespace(find_hyperparams=None)  # unused, and needs GPy
    from pylmnn import LargeMarginNearestNeighbor

    class Given(LargeMarginNearestNeighbor):
        def _select_target_neighbors_wrapper(self, X, y, classes):
            return targets

        def _initialize(self, X, init):
            return super()._initialize(X, init).ravel()  # SciPy now refuses a two-dimensional start

    model = Given(max_iter=1000, random_state=0, n_jobs=-1).fit(X, y)
    return {"L": model.components_, "iterations": model.n_iter_}


def metric_learn_lmnn(X, y, targets):
    from metric_learn import LMNN

    class Given(LMNN):
        def _select_targets(self, X, labels):
            return targets

    model = Given(random_state=0).fit(X, y)
    return {"L": model.components_, "iterations": model.n_iter_}


def metric_learn_mmc(X, similar, dissimilar):
    from metric_learn import MMC

    model = MMC(random_state=0).fit(X[np.r_[similar, dissimilar]], np.repeat([1, -1], [len(similar), len(dissimilar)]))
    return {"L": model.components_, "iterations": model.n_iter_}


def metric_learn(
    learner, X, y=None, similar=None, dissimilar=None, triplets=None, quadruplets=None, bounds=None, **settings
):
    """Its pair learners also set a threshold in `fit`, which is left out."""
    import metric_learn
    from sklearn.covariance import graphical_lasso

    # scikit-learn 1.5 dropped this argument, and with it SDML fails on every table.
    metric_learn.sdml.graphical_lasso = lambda *given, cov_init, **named: graphical_lasso(*given, **named)
    model = getattr(metric_learn, learner)(**settings)
    model.random_state = 0
    try:
        if similar is not None:
            signs = np.repeat([1, -1], [len(similar), len(dissimilar)])
            model._fit(X[np.r_[similar, dissimilar]], signs, **({} if bounds is None else {"bounds": bounds}))
        elif triplets is not None:
            model._fit(X[triplets], model.basis, len(model.basis))  # under NumPy 1.25 and later, `fit` refuses a basis
        elif quadruplets is not None:
            model.fit(X[quadruplets])
        else:
            model.fit(X, y)
    except (RuntimeError, ValueError):
        return {"failed": True}
    return {"L": model.components_.real, "iterations": getattr(model, "n_iter_", None)}


def metric_learn_basis(X, y):
    from metric_learn import SCML_Supervised

    basis = SCML_Supervised(random_state=0)._generate_bases_LDA(X, y)[0]
    return {"basis": basis[basis.any(axis=1)]}


def nca(X, y):
    from sklearn.neighbors import NeighborhoodComponentsAnalysis

    return {"L": NeighborhoodComponentsAnalysis(random_state=0).fit(X, y).components_}


def search(X):
    from sklearn.neighbors import NearestNeighbors

    NearestNeighbors(n_neighbors=3, algorithm="brute").fit(X).kneighbors()
    return {}


def scan(X, y, n_jobs):
    from metriclearn.core.runtime import threads
    from metriclearn.geometry.scans import close_pairs

    with threads(n_jobs):
        return {"pairs": sum(map(len, close_pairs(X, y, np.full(len(X), 0.9 * X.shape[1]))))}


def narrow_scan(X, y, radius):
    from metriclearn.core.runtime import threads
    from metriclearn.geometry.scans import close_pairs, nearest

    with threads(None):
        if radius is None:
            return {"pairs": nearest(X, y, 3, same=True).rows.size}
        return {"pairs": sum(map(len, close_pairs(X, y, np.full(len(X), radius**2))))}


def sketch(X, frequencies, n_jobs):
    from metriclearn import Sketch

    return {"values": Sketch(frequencies=frequencies, n_jobs=n_jobs, progress=False).update(X).values}


def numpy_sketch(X, frequencies):
    X, W, total = X.astype(np.float32), frequencies.T.astype(np.float32), 0j
    for start in range(0, len(X), 256):
        phases = X[start : start + 256] @ W
        total += np.cos(phases).sum(axis=0).astype(float) - 1j * np.sin(phases).sum(axis=0)
    return {"values": total / len(X)}


def stream(n):
    from data import blobs

    from metriclearn import Sketch

    chunk = min(n, 100_000)
    return {"count": Sketch(500, progress=False).update(blobs(chunk, seed=seed)[0] for seed in range(n // chunk)).count}


def compressive_k_means(X, k, **options):
    from metriclearn import CompressiveKMeans

    model = CompressiveKMeans(k, progress=False, **options).partial_fit(X)  # `fit` would label the rows too
    return {"centres": model.cluster_centers_}


def decode(path, k):
    from metriclearn import CompressiveKMeans, Sketch

    return {"centres": CompressiveKMeans(k, progress=False).fit_sketch(Sketch.load(path)).cluster_centers_}


def decode_each_chunk(X, k, warm_start):
    """The median time to decode after each of nine more chunks, each a fiftieth of the rows so far."""
    import time

    from metriclearn import CompressiveKMeans

    first, *chunks = np.split(X, len(X) * np.arange(50, 59) // 59)
    model, times = CompressiveKMeans(k, warm_start=warm_start, progress=False).fit(first), []
    for chunk in chunks:
        model.partial_fit(chunk)
        began = time.perf_counter()
        centres = model.cluster_centers_
        times.append(time.perf_counter() - began)
    return {"centres": centres, "decoding_seconds": np.median(times)}


def k_means(X, k, n_init, sample=None):
    from sklearn.cluster import KMeans

    rows = X if sample is None else X[np.random.default_rng(0).integers(len(X), size=sample)]
    return {"centres": KMeans(k, n_init=n_init, random_state=0).fit(rows).cluster_centers_}


def mini_batch_k_means(X, k):
    from sklearn.cluster import MiniBatchKMeans

    # One pass by `partial_fit`. `fit` draws each batch in time proportional to all the rows, and takes many minutes.
    model = MiniBatchKMeans(k, compute_labels=False, random_state=0)
    for start in range(0, len(X), 16_384):
        model.partial_fit(X[start : start + 16_384])
    return {"centres": model.cluster_centers_}


def pycle(X, k):
    from pycle import compressive_learning, sketching

    np.random.seed(0)
    d = X.shape[1]
    covariance = sketching.estimate_Sigma(X, 100, n0=min(len(X), 10_000))
    features = sketching.SimpleFeatureMap(
        "ComplexExponential", sketching.drawFrequencies("ARKM", d, 5 * k * d, covariance)
    )
    values = sketching.computeSketch(X, features, batch_size=2000)
    bounds = np.array([X.min(axis=0), X.max(axis=0)])
    return {"centres": compressive_learning.CLOMPR("k-means", values, features, k, bounds)[1]}


def mixture(X, k, compressive, **options):
    from sklearn.mixture import GaussianMixture

    from metriclearn import CompressiveGaussianMixture

    model = CompressiveGaussianMixture(k, progress=False) if compressive else GaussianMixture(k, random_state=0)
    model.set_params(covariance_type="diag", **options).fit(X)
    return {"weights": model.weights_, "means": model.means_, "variances": model.covariances_}


def _chunks(X):
    """Rows in the order of their file, to be read once."""
    return iter(np.array_split(X, max(10, len(X) // 20_000)))


def _saved_kb(saveable):
    with tempfile.TemporaryDirectory() as folder:
        saveable.save(Path(folder, "saved.npz"))
        return Path(folder, "saved.npz").stat().st_size / 1000


def auto_cluster(X, k, standardize, seed, once=True):
    from metriclearn import AutoCluster

    model = AutoCluster(k, standardize=standardize, progress=False, random_state=seed).fit(_chunks(X) if once else X)
    return {"centres": model.cluster_centers_, "kept_kb": partial(_saved_kb, model)}


def plain_sketch(X, k, seed):
    from metriclearn import CompressiveKMeans

    model = CompressiveKMeans(k, outliers=0, progress=False, random_state=seed).fit(_chunks(X))
    return {"centres": model.cluster_centers_, "kept_kb": partial(_saved_kb, model.sketch_)}


def sample_k_means(X, k, seed):
    from sklearn.cluster import KMeans

    rows = X[np.random.default_rng(seed).choice(len(X), 10_000, replace=False)]
    return {
        "centres": KMeans(k, n_init=10, random_state=seed).fit(rows).cluster_centers_,
        "kept_kb": rows.nbytes / 1000,
    }


def all_rows_k_means(X, k, seed):
    from sklearn.cluster import KMeans

    return {"centres": KMeans(k, n_init=10, random_state=seed).fit(X).cluster_centers_, "kept_kb": X.nbytes / 1000}


def mini_batch_stream(X, k, seed):
    from sklearn.cluster import MiniBatchKMeans

    model = MiniBatchKMeans(k, compute_labels=False, random_state=seed)
    for chunk in _chunks(X):
        model.partial_fit(chunk)
    return {"centres": model.cluster_centers_, "kept_kb": len(pickle.dumps(model)) / 1000}


def faiss_k_means(X, k, seed):
    import faiss

    model = faiss.Kmeans(X.shape[1], k, nredo=10, seed=seed)  # by default it samples 256 rows for each cluster
    rows = X.astype(np.float32)
    model.train(rows)
    return {"centres": model.centroids.astype(float), "kept_kb": rows.nbytes / 1000}


def sketch_of_kind(X, size, options):
    from metriclearn import Sketch

    return {"count": Sketch(size, progress=False, **options).update(X).count}


def auto_cluster_stream(n):
    from data import blobs

    from metriclearn import AutoCluster

    chunks = (blobs(100_000, seed=seed)[0] for seed in range(n // 100_000))
    return {"clusters": AutoCluster(progress=False).fit(chunks).n_clusters_}


def private_sketch(X, k, epsilon):
    from metriclearn import CompressiveKMeans, PrivateSketch

    holder = PrivateSketch(5 * k * X.shape[1], bounds=(X.min(axis=0), X.max(axis=0)), progress=False).update(X)
    return {"centres": CompressiveKMeans(k, progress=False).fit_sketch(holder.release(epsilon)).cluster_centers_}


def diffprivlib(X, k, epsilon):
    from diffprivlib.models import KMeans

    return {"centres": KMeans(k, epsilon=epsilon, bounds=(X.min(axis=0), X.max(axis=0))).fit(X).cluster_centers_}

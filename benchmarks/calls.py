"""Every public call, on three sizes and through each interface, beside a peer or a bound. `make calls` runs this."""

import argparse
import gc
import io
import json
import re
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import dask.array as da
import dask.dataframe as dd
import faiss
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
from data import blobs, orders
from measure import RESULTS, least_seconds, record
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_curve
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, normalize

import metriclearn as ml

SIZES = ("small", "usual", "ten times")
TO_FIT = (200, 2_000, 20_000)  # rows
TO_ANSWER = (1, 100_000, 1_000_000)
TO_SKETCH = (1_000, 200_000, 2_000_000)
SEED = 30  # no default was chosen on these rows


class Call(NamedTuple):
    name: str
    rows: int
    ours: Callable[[], Any]
    beside: str
    bound: Callable[[], Any]
    interface: str = "NumPy"


def through(interfaces: str, name: str, call: Callable, X: Any, beside: str, bound: Callable) -> Iterator[Call]:
    """The call on each form of X. Lazy answers are computed. One row is not cut into parts."""
    frame = X if hasattr(X, "iloc") else pd.DataFrame(X).add_prefix("x")
    step = len(X) // 10 + 1
    rows = X.iloc if hasattr(X, "iloc") else X
    forms = {
        "NumPy": lambda: X,
        "pandas": lambda: frame,
        "Polars": lambda: pl.from_pandas(frame),
        "chunks": lambda: [rows[start : start + step] for start in range(0, len(X), step)],
        "Dask": lambda: dd.from_pandas(X, npartitions=4) if hasattr(X, "iloc") else da.from_array(X, (3 * step, -1)),
    }

    def whole(table: Any) -> Any:
        answer = call(iter(table) if isinstance(table, list) else table)
        return list(answer) if isinstance(answer, Iterator) else answer.compute() if hasattr(answer, "dask") else answer

    for interface in interfaces.split():
        if len(X) > 1 or interface not in ("chunks", "Dask"):
            yield Call(name, len(X), partial(whole, forms[interface]()), beside, bound, interface)


ARRAYS = "NumPy pandas Polars chunks Dask"
FRAMES = "pandas Polars chunks Dask"


@cache
def mixed(n: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """A raw table, a number and a class."""
    table = orders(n, seed=SEED)
    amounts = np.log(table.iloc[:, :3].fillna(1).to_numpy())
    number = amounts[:, 0] + np.sin(2 * amounts[:, 1]) + (table["one of 5"] == "kind 1").to_numpy() + amounts[:, 2] / 2
    number += np.random.default_rng(SEED).normal(size=n) / 3
    return table, number, np.digitize(number, [-0.3, 0.8])


@cache
def numeric(n: int) -> tuple[np.ndarray, np.ndarray]:
    return blobs(n, k=5, d=20, spread=0.5, seed=SEED)


@cache
def embeddings(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of 384 numbers about 50 topics, with a style that says nothing."""
    fixed, rng = np.random.default_rng(SEED), np.random.default_rng([SEED, n])
    topics = rng.integers(50, size=n)
    E = rng.standard_normal((n, 384), np.float32) + 0.4 * fixed.standard_normal((50, 384), np.float32)[topics]
    E += rng.standard_normal((n, 8), np.float32) @ fixed.standard_normal((8, 384), np.float32) / 3
    return normalize(E), topics


def encoder() -> Any:
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include=float)),
        (OneHotEncoder(sparse_output=False, handle_unknown="ignore"), make_column_selector("one of")),
        (make_pipeline(FunctionTransformer(lambda times: times.astype("int64")), StandardScaler()), ["when"]),
    )


def boosting(kind: type) -> Any:
    return make_pipeline(encoder(), kind(random_state=0))


def brute(X: np.ndarray, queries: np.ndarray) -> Any:
    return NearestNeighbors(n_neighbors=5, algorithm="brute").fit(X).kneighbors(queries)


def fitting_tables(size: int) -> Iterator[Call]:
    X, number, label = mixed(TO_FIT[size])
    for kind, y, peer in [
        (ml.AutoMetric, label, HistGradientBoostingClassifier),
        (ml.MetricClassifier, label, HistGradientBoostingClassifier),
        (ml.MetricRegressor, number, HistGradientBoostingRegressor),
    ]:
        interfaces = "pandas Polars Dask" if kind is ml.AutoMetric and size == 1 else "pandas"
        bound = partial(boosting(peer).fit, X, y)
        yield from through(interfaces, f"{kind.__name__}.fit", partial(kind().fit, y=y), X, "boosting", bound)


@cache
def table_models() -> tuple[Any, ...]:
    X, number, label = mixed(TO_FIT[1])
    classifier, regressor = ml.MetricClassifier().fit(X, label), ml.MetricRegressor().fit(X, number)
    peers = (
        boosting(HistGradientBoostingClassifier).fit(X, label),
        boosting(HistGradientBoostingRegressor).fit(X, number),
    )
    return classifier.metric_, classifier, regressor, *peers


def using_tables(size: int) -> Iterator[Call]:
    metric, classifier, regressor, peer_classifier, peer_regressor = table_models()
    encoded = peer_classifier[0].transform
    X = mixed(TO_ANSWER[size])[0]
    L = np.eye(encoded(X[:1]).shape[1])
    scikit = "ColumnTransformer, product"
    yield from through(FRAMES, "AutoMetric.transform", metric.transform, X, scikit, lambda: encoded(X) @ L)
    yield from through("pandas", "AutoMetric.encode", metric.encode, X, "ColumnTransformer", partial(encoded, X))
    yield from through("pandas", "AutoMetric.index", metric.index, X, scikit, lambda: encoded(X) @ L)
    among = X if size else mixed(TO_FIT[1])[0]
    queries = among[: 100 if size else 1]
    bound = "ColumnTransformer, brute force", lambda: brute(encoded(among), encoded(queries))
    yield from through(
        FRAMES if size else "pandas", "AutoMetric.search", partial(metric.search, queries), among, *bound
    )
    Z = metric.transform(among)
    prepared = "brute force on the coordinates", lambda: brute(Z, Z[: len(queries)])
    yield Call(
        "AutoMetric.index(X).search", len(among), partial(metric.index(among).search, queries), *prepared, "pandas"
    )
    filtered = partial(metric.search, queries, same="one of 5", before="when")
    yield from through("pandas", "AutoMetric.search, filtered", filtered, among, *bound)
    X = X[: len(X) // 10 + 1]
    for name, call, peer in [
        ("MetricClassifier.predict", classifier.predict, peer_classifier.predict),
        ("MetricClassifier.predict_proba", classifier.predict_proba, peer_classifier.predict_proba),
        ("MetricRegressor.predict", regressor.predict, peer_regressor.predict),
        ("MetricRegressor.predict_interval", regressor.predict_interval, peer_regressor.predict),
    ]:
        yield from through(
            FRAMES if name.endswith("Classifier.predict") else "pandas", name, call, X, "boosting", partial(peer, X)
        )
    bound = "ColumnTransformer, product", lambda: (encoded(X) - encoded(X)) @ L
    yield from through("pandas", "AutoMetric.explain", partial(metric.explain, X[::-1]), X, *bound)
    few = X[: 10**size]
    walked = pd.concat([few] * 2 ** few.shape[1]).iloc[: 200 * len(few)]
    for model, peer in [(classifier, peer_classifier), (regressor, peer_regressor)]:
        call = partial(model.explain, mixed(1000)[0][: len(few)])
        bound = "boosting on 200 mixtures of each pair", partial(peer.predict, walked)
        yield from through("pandas", f"{type(model).__name__}.explain", call, few, *bound)


def learners(size: int) -> Iterator[Call]:
    X, y = numeric(TO_FIT[size])
    search = "one search for neighbours", partial(brute, X, X)
    for name in [
        "LMNN",
        "PGDM",
        "DMLEig",
        "GPMetric",
        "RFM",
        "POLA",
        "ITML",
        "SDML",
        "LSML",
        "SCML",
        "NCA",
        "LFDA",
        "GMML",
    ]:
        yield Call(f"{name}.fit", len(X), partial(getattr(ml, name)().fit, X, y), *search)
    pairs = np.random.default_rng(SEED).integers(len(X), size=(2 * len(X), 2))
    same = np.equal(*y[pairs.T])
    yield Call(
        "DMLEig.fit, pairs", len(X), partial(ml.DMLEig().fit, X, similar=pairs[same], dissimilar=pairs[~same]), *search
    )
    triplets = np.c_[pairs[same], pairs[~same][: same.sum(), 1]]
    yield Call("LMNN.fit, triplets", len(X), partial(ml.LMNN().fit, X, triplets=triplets), *search)
    yield Call("MLKR.fit", len(X), partial(ml.MLKR().fit, X, X[:, 0] + y), *search)
    yield Call("POLA.partial_fit", len(X), lambda: ml.POLA().partial_fit(X, y), *search)
    X, y = numeric(TO_SKETCH[size] // 2)
    closed = "LDA", partial(LinearDiscriminantAnalysis().fit, X, y)
    yield from through("NumPy pandas Polars Dask", "RCA.fit", partial(ml.RCA().fit, y=y), X, *closed)
    yield Call("RCA.fit_transform", len(X), partial(ml.RCA().fit_transform, X, y), *closed)
    yield Call("Mahalanobis.fit", len(X), partial(ml.Mahalanobis().fit, X), *closed)
    X, y = numeric(TO_FIT[size])
    nca = make_pipeline(StandardScaler(), NeighborhoodComponentsAnalysis(), KNeighborsClassifier(3))
    if size < 2:  # past that, compare leaves NCA out
        yield Call(
            "compare", len(X), partial(ml.compare, X, y), "cross_val_score of NCA", partial(cross_val_score, nca, X, y)
        )


def using_metrics(size: int) -> Iterator[Call]:
    known, y = numeric(TO_FIT[1])
    metric = ml.RCA().fit(known, y).calibrate_threshold(known, y)
    L = metric.components_
    X, labels = numeric(TO_ANSWER[size])
    yield from through(ARRAYS, "transform", metric.transform, X, "the product", lambda: X @ L.T)
    shaped = ml.GPMetric(shapes=True).fit(known, y)
    yield Call("GPMetric.transform", len(X), partial(shaped.transform, X), "the product", lambda: X @ L.T)
    yield Call("explain", len(X), partial(metric.explain, X, X[::-1]), "the product", lambda: (X - X[::-1]) @ L.T)
    pairs = np.random.default_rng(SEED).integers(len(X), size=(len(X), 2))
    bound = "NumPy", lambda: np.linalg.norm((X[pairs[:, 0]] - X[pairs[:, 1]]) @ L.T, axis=1)
    for name in ("pair_distance", "predict_same", "predict_proba_same"):
        yield Call(name, len(X), partial(getattr(metric, name), pairs, X), *bound)
    if not size:
        X, labels = known, y
        pairs = np.random.default_rng(SEED).integers(len(X), size=(len(X), 2))
    judged = ml.Judgements(X, similar=pairs[labels[pairs[:, 0]] == labels[pairs[:, 1]]])
    rivals = np.resize(pairs, (4 * len(X), 2))  # as many as it scores
    area = lambda: roc_curve(np.equal(*labels[rivals.T]), np.linalg.norm(np.subtract(*(X @ L.T)[rivals.T]), axis=1))  # noqa: E731
    yield Call("Judgements.score", len(X), partial(judged.score, metric, X, judged), "roc_curve of pairs", area)
    drawn = np.random.default_rng(SEED).integers(len(X), size=(2, 200_000))  # as many as it draws
    curve = lambda: roc_curve(np.equal(*labels[drawn]), np.linalg.norm(np.subtract(*(X @ L.T)[drawn]), axis=1))  # noqa: E731
    yield Call(
        "calibrate_threshold", len(X), partial(metric.calibrate_threshold, X, labels), "roc_curve of pairs", curve
    )
    queries = X[: 100 if size else 1]
    bound = "the product, brute force", lambda: brute(X @ L.T, queries @ L.T)
    yield from through(ARRAYS, "search", partial(metric.search, queries), X, *bound)


def adapters(size: int) -> Iterator[Call]:
    E, topics = embeddings(TO_FIT[size])
    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage="auto")
    yield Call(
        "CosineAdapter.fit",
        len(E),
        partial(ml.CosineAdapter().fit, E, topics),
        "shrinkage LDA",
        partial(lda.fit, E, topics),
    )
    Q = normalize(E + 1.5 * embeddings(len(E) + 1)[0][1:])
    given = {"passages": E, "relevant": np.c_[: len(E), : len(E)]}
    search = "one search by faiss", partial(faiss.knn, Q, E, 10, faiss.METRIC_INNER_PRODUCT)
    yield Call("QueryAdapter.fit", len(E), partial(ml.QueryAdapter().fit, Q, **given), *search)
    yield Call("QueryAdapter.score", len(E), partial(adapted()[1].score, Q, **given), *search)


@cache
def adapted() -> tuple[Any, Any]:
    E, topics = embeddings(TO_FIT[1])
    Q = normalize(E + 1.5 * embeddings(len(E) + 1)[0][1:])
    return ml.CosineAdapter().fit(E, topics), ml.QueryAdapter().fit(Q, passages=E, relevant=np.c_[: len(E), : len(E)])


def using_adapters(size: int) -> Iterator[Call]:
    E = embeddings(TO_ANSWER[size] // 5 or 1)[0]
    among = E if size else embeddings(TO_FIT[1])[0]
    queries = among[: 100 if size else 1]
    for adapter in adapted():
        name = type(adapter).__name__
        product = partial(np.matmul, E, adapter.components_.T.astype(np.float32))
        yield from through(ARRAYS, f"{name}.transform", adapter.transform, E, "the product", product)
        search = partial(faiss.knn, queries, among, 5, faiss.METRIC_INNER_PRODUCT)
        yield Call(
            f"{name}.index(X).search", len(among), partial(adapter.index(among).search, queries), "faiss", search
        )
        mapping = partial(np.matmul, among if name == "CosineAdapter" else queries, product.args[1])
        both = "the product, faiss", lambda mapping=mapping, search=search: (mapping(), search())
        yield Call(f"{name}.search", len(among), partial(adapter.search, queries, among), *both)


def waves(X: np.ndarray, size: int) -> None:
    frequencies = np.ones((X.shape[1], size), np.float32)
    for start in range(0, len(X), 256):
        phases = X[start : start + 256].astype(np.float32) @ frequencies
        np.cos(phases).sum(axis=0) + 1j * np.sin(phases).sum(axis=0)


def clusters(size: int) -> Iterator[Call]:
    X = blobs(TO_SKETCH[size], seed=SEED)[0]
    sines = "NumPy's sines", partial(waves, X, 500)
    yield from through(ARRAYS, "Sketch.update", lambda rows: ml.Sketch(500).update(rows), X, *sines)
    yield Call("Sketch.update, structured", len(X), lambda: ml.Sketch(500, structured=True).update(X), *sines)
    private = partial(ml.PrivateSketch, 500, bounds=(X.min(axis=0), X.max(axis=0)))
    yield Call("PrivateSketch.update, release", len(X), lambda: private().update(X).release(1.0), *sines)
    k_means = KMeans(10, n_init=1, random_state=0).fit(X)
    fit = "KMeans, one start", partial(k_means.fit, X)
    yield from through(ARRAYS, "AutoCluster.fit", lambda rows: ml.AutoCluster(10).fit(rows).cluster_centers_, X, *fit)
    step = "MiniBatchKMeans", lambda: MiniBatchKMeans(10).partial_fit(X)
    yield Call("AutoCluster.partial_fit", len(X), lambda: ml.AutoCluster(10).partial_fit(X).cluster_centers_, *step)
    yield Call(
        "CompressiveKMeans.partial_fit", len(X), lambda: ml.CompressiveKMeans(10).partial_fit(X).cluster_centers_, *step
    )
    auto, compressive = ml.AutoCluster(10).fit(X), ml.CompressiveKMeans(10).fit(X)
    yield Call("CompressiveKMeans.fit", len(X), lambda: ml.CompressiveKMeans(10).fit(X).cluster_centers_, *fit)
    yield Call(
        "CompressiveKMeans.fit_sketch",
        len(X),
        partial(ml.CompressiveKMeans(10).fit_sketch, compressive.sketch_),
        "KMeans on 20,000 rows",
        partial(KMeans(10, n_init=1).fit, X[:20_000]),
    )
    for kind in (ml.AutoCluster, ml.CompressiveKMeans):
        yield Call(f"{kind.__name__}.fit_predict", len(X), partial(kind(10).fit_predict, X), *fit)
    yield Call("AutoCluster.sketch", len(X), partial(auto.sketch, X), *sines)
    mixture, gaussians = ml.CompressiveGaussianMixture(10), GaussianMixture(10, covariance_type="diag", random_state=0)
    yield Call(
        "CompressiveGaussianMixture.fit", len(X), partial(mixture.fit, X), "GaussianMixture", partial(gaussians.fit, X)
    )
    if size < 2:
        for name in ("fit_predict", "partial_fit"):
            call = getattr(ml.CompressiveGaussianMixture, name)
            decoded = lambda call=call: getattr(call(ml.CompressiveGaussianMixture(10), X), "means_", None)  # noqa: E731
            yield Call(
                f"CompressiveGaussianMixture.{name}", len(X), decoded, "GaussianMixture", partial(gaussians.fit, X)
            )
    on_sample = "GaussianMixture on 20,000 rows", partial(gaussians.fit, X[:20_000])
    yield Call(
        "CompressiveGaussianMixture.fit_sketch", len(X), partial(mixture.fit_sketch, mixture.fit(X).sketch_), *on_sample
    )
    gaussians.fit(X[:20_000])
    X = X[: TO_ANSWER[size]]
    labelled = "KMeans", partial(k_means.predict, X)
    yield from through(ARRAYS, "AutoCluster.predict", auto.predict, X, *labelled)
    yield Call("AutoCluster.shares", len(X), partial(auto.shares, X), *labelled)
    for name in ("predict", "transform", "score"):
        calls = (partial(getattr(model, name), X) for model in (compressive, k_means))
        yield Call(f"CompressiveKMeans.{name}", len(X), next(calls), "KMeans", next(calls))
    for name in ("predict", "predict_proba", "score", "score_samples", "aic", "bic", "sample"):
        calls = (partial(getattr(model, name), len(X) if name == "sample" else X) for model in (mixture, gaussians))
        yield Call(f"CompressiveGaussianMixture.{name}", len(X), next(calls), "GaussianMixture", next(calls))
    table = mixed(TO_SKETCH[size] // 2)[0]
    peer = make_pipeline(encoder(), KMeans(10, n_init=1, random_state=0)).fit(table[:2000])
    segments = ml.AutoCluster(10).fit(table[:2000])
    bound = "ColumnTransformer, KMeans"
    yield from through("pandas", "AutoCluster.fit, raw", ml.AutoCluster(10).fit, table, bound, partial(peer.fit, table))
    table = table[: TO_ANSWER[size]]
    yield from through(
        "pandas", "AutoCluster.predict, raw", segments.predict, table, bound, partial(peer.predict, table)
    )


def drawn(plot: Callable, *arguments: Any) -> None:
    plot(*arguments)
    plt.savefig(io.BytesIO(), format="png")
    plt.close("all")


def summaries(size: int) -> Iterator[Call]:
    """What reads a fitted model: files and figures. Only the figures of rows get a larger input."""
    X, y = numeric(TO_FIT[size] * 10)
    known = numeric(TO_FIT[0])
    metric = ml.LMNN().fit(*known)
    scatter = "a scatter plot of 1,000 points", partial(drawn, plt.scatter, *X[:1000, :2].T)
    figures: dict[str, tuple] = {"plot_rows": (X, y), "plot_distances": (metric, X, y)}
    figures |= {"plot_matrix": (metric, X), "plot_weights": (metric, X)}
    if not size:
        auto, classifier, regressor, *_ = table_models()
        table = mixed(TO_FIT[1])[0]
        segments = ml.AutoCluster(5).fit(X)
        sketch, other = (ml.Sketch(500).update(half) for half in np.split(X, 2))
        figures |= {
            "plot_gap": (metric,),
            "plot_comparison": (ml.compare(*known, learners=[]),),
            "plot_shares": (auto.explain(table[:5], table[5:10]),),
            "plot_effects": (regressor.explain(table[:1], table[1:2]),),
            "plot_clusters": (segments,),
            "plot_drift": (segments, {"one": segments.sketch(X[:1000]), "two": segments.sketch(X[1000:])}),
            "plot_elbow": (sketch,),
        }
        copying = "a small frame", partial(pd.DataFrame, {"a": np.zeros(5), "b": np.zeros(5)})
        k_means = ml.CompressiveKMeans(5).fit_sketch(sketch)
        labelling = "KMeans.predict of its rows", partial(KMeans(5, n_init=1).fit(X).predict, X[1000:])
        yield Call("CompressiveKMeans.shares", len(X), partial(k_means.shares, other), *labelling)
        for name, call in {
            "Sketch + Sketch": lambda: sketch + other,
            "Sketch.distance": partial(sketch.distance, other),
            "Sketch.pca": partial(sketch.pca, 2),
            "AutoCluster.describe": segments.describe,
            "get_mahalanobis_matrix": metric.get_mahalanobis_matrix,
            "get_metric": lambda: metric.get_metric()(X[0], X[1]),
            "Mahalanobis.from_matrix": partial(ml.Mahalanobis.from_matrix, np.eye(20)),
        }.items():
            yield Call(name, len(X), call, *copying)
        with tempfile.TemporaryDirectory() as folder:
            for model in (metric, auto, classifier, segments, sketch, adapted()[1]):
                name, path = type(model).__name__, f"{folder}/model.npz"
                model.save(path)
                entries = dict(np.load(path))
                yield Call(
                    f"{name}.save",
                    len(X),
                    partial(model.save, path),
                    "np.savez",
                    partial(np.savez, f"{folder}/plain", **entries),
                )
                yield Call(
                    f"load, {name}", len(X), partial(ml.load, path), "np.load", lambda path=path: dict(np.load(path))
                )
    for name, arguments in figures.items():
        yield Call(name, len(X), partial(drawn, getattr(ml, name), *arguments), *scatter)


FAMILIES = (fitting_tables, using_tables, learners, using_metrics, adapters, using_adapters, clusters, summaries)


def peak_megabytes(call: Callable[[], Any]) -> float:
    """What Python and NumPy allocate at most, with the answer."""
    gc.collect()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measured(pattern: str, sizes: list[int]) -> Iterator[dict]:
    for family in FAMILIES:
        for size in sizes if re.search(pattern, family.__name__) else []:
            bounds: dict[Callable, float] = {}
            for call in family(size):
                megabytes = peak_megabytes(call.ours)  # which also loads its kernels
                seconds = least_seconds(call.ours)
                bounds[call.bound] = bounds.get(call.bound) or least_seconds(call.bound, at_least=2)
                given = {"interface": call.interface, "size": SIZES[size], "rows": call.rows}
                costs = {"seconds": seconds, "mb": megabytes, "beside": call.beside, "its seconds": bounds[call.bound]}
                yield {"case": call.name, **given, **costs}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="?", default="", help=f"a pattern for some of: {', '.join(each.__name__ for each in FAMILIES)}"
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 1, 2], help="0 is small, and 2 ten times the usual")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    rows = []
    for row in measured(options.only, options.sizes):
        rows.append(row)
        ratio = row["seconds"] / row["its seconds"]
        print(
            f"{row['case']:42}{row['interface']:7}{row['rows']:>10,}{1000 * row['seconds']:>11.1f} ms{row['mb']:>7.0f} MB{ratio:>8.1f} × {row['beside']}",
            flush=True,
        )
    if options.sizes == [0, 1, 2]:
        before = json.loads((RESULTS / "calls.json").read_text())["calls"]["rows"] if options.only else []
        timed = {row["case"] for row in rows}
        record("calls", "calls", [row for row in before if row["case"] not in timed] + rows)

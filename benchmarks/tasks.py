"""AutoMetric, the predictors and CosineAdapter beside CatBoost, skrub, xRFM and scikit-learn. Writes results/tasks.json."""

import argparse
import time
import warnings
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from data import Folder, Split
from measure import measure, record
from real_tables import LONG, UNSEEN
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler, normalize
from sklearn.svm import SVC, SVR

from metriclearn import LMNN, RFM, AutoMetric, CosineAdapter, MetricClassifier, MetricRegressor

SETS = ["wine", "breast_cancer", "digits", "vehicle", "segment", "satimage", "waveform", "balance", "letter"]
MOST_ROWS = 1500  # to learn from
FEW_ROWS = 1200  # a smaller set is split four times
NOISE_COLUMNS = 30
FOLDS = KFold(5, shuffle=True, random_state=0)


def shrunk_lda():
    return LinearDiscriminantAnalysis(solver="eigen", shrinkage="auto")


def tuned(machine):
    return GridSearchCV(machine, {"C": [1, 10, 100]}, cv=3)


def splits(folder: Folder, name: str) -> Iterator[Split]:
    for seed in range(4 if len(folder.load(name)[1]) < FEW_ROWS else 1):
        X, y, X_test, y_test = folder.split(name, seed)  # which shuffles
        yield Split(X[:MOST_ROWS], y[:MOST_ROWS], X_test, y_test)


def scored(case: str, models: dict, parts: list[Split]) -> Iterator[dict]:
    for method, model in models.items():
        errors, seconds = [], []
        for X, y, X_test, y_test in parts:
            began = time.perf_counter()
            fitted = clone(model).fit(X, y)
            seconds.append(time.perf_counter() - began)
            errors.append(100 * (1 - fitted.score(X_test, y_test)))
        yield {"case": case, "method": method, "error": float(np.mean(errors)), "seconds": float(np.mean(seconds))}


def classes(folder: Folder) -> Iterator[dict]:
    vote = KNeighborsClassifier(3)
    models = {
        "3-NN, standardised": make_pipeline(StandardScaler(), vote),
        "3-NN, LMNN": make_pipeline(LMNN(), vote),
        "3-NN, RFM": make_pipeline(RFM(), vote),
        "3-NN, AutoMetric": make_pipeline(AutoMetric(), vote),
        "shrinkage LDA": make_pipeline(StandardScaler(), shrunk_lda()),
        "gradient boosting": HistGradientBoostingClassifier(random_state=0),
        "SVM": make_pipeline(StandardScaler(), tuned(SVC())),
        "MetricClassifier": MetricClassifier(),
    }
    for name in filter(folder.has, SETS):
        yield from scored(name, models, list(splits(folder, name)))


def by_hand():
    """What a user would write for scikit-learn: medians and standardising for numbers, and one-hot for the rest."""
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
    )


def cross_validated(case: str, models: dict, X: pd.DataFrame, y) -> Iterator[dict]:
    for method, model in models.items():
        result = cross_validate(model, X, y, cv=FOLDS, error_score="raise")
        score, seconds = (float(result[name].mean()) for name in ("test_score", "fit_time"))
        yield {"case": case, "method": method, "score": score, "seconds": seconds}


def numbers(folder: Folder) -> Iterator[dict]:
    cases = {"diabetes": load_diabetes(return_X_y=True, scaled=False)}
    cases["Friedman's first"] = make_friedman1(1500, 20, noise=1, random_state=0)
    if (diamonds := folder.csv("diamonds.csv")) is not None:
        cases["diamonds, log price"] = diamonds.drop(columns="price")[:MOST_ROWS], np.log(diamonds["price"][:MOST_ROWS])
    models = {
        "10-NN, standardised": make_pipeline(by_hand(), KNeighborsRegressor(10)),
        "10-NN, AutoMetric": make_pipeline(AutoMetric(), KNeighborsRegressor(10)),
        "gradient boosting": make_pipeline(by_hand(), HistGradientBoostingRegressor(random_state=0)),
        "SVM": make_pipeline(by_hand(), tuned(SVR())),
        "MetricRegressor": MetricRegressor(),
    }
    for case, (X, y) in cases.items():
        yield from cross_validated(case, models, pd.DataFrame(X).rename(columns=str), (y - y.mean()) / y.std())


def raw(folder: Folder) -> Iterator[dict]:
    if (penguins := folder.csv("penguins.csv")) is None:
        return
    penguins = penguins.dropna(subset="Sex")
    models = {
        "3-NN, standardised": make_pipeline(by_hand(), KNeighborsClassifier(3)),
        "3-NN, AutoMetric": make_pipeline(AutoMetric(), KNeighborsClassifier(3)),
        "shrinkage LDA": make_pipeline(by_hand(), shrunk_lda()),
        "gradient boosting": make_pipeline(by_hand(), HistGradientBoostingClassifier(random_state=0)),
        "SVM": make_pipeline(by_hand(), tuned(SVC())),
        "MetricClassifier": MetricClassifier(),
    }
    yield from cross_validated("penguins", models, penguins.drop(columns="Sex"), penguins["Sex"])


def retrieval(Z: np.ndarray, y: np.ndarray, by_cosine: bool = True) -> dict:
    """In percent, by scikit-learn's search and not the package's own."""
    R = np.bincount(y)[y] - 1
    found = (
        NearestNeighbors(n_neighbors=R.max()).fit(normalize(Z) if by_cosine else Z).kneighbors(return_distance=False)
    )
    places = np.arange(1, R.max() + 1)
    right = (y[found] == y[:, None]) & (places <= R[:, None])
    precision = (right * right.cumsum(axis=1) / places).sum(axis=1) / R
    return {"recall_at_1": float(100 * right[:, 0].mean()), "map_at_r": float(100 * precision.mean())}


def embeddings(folder: Folder) -> Iterator[dict]:
    if not folder.has("banking77"):
        return
    X, y, test = folder.load("banking77")
    X = normalize(X).astype(np.float32)
    train = np.flatnonzero(~test)
    rng = np.random.default_rng(0)
    by_class = [rng.permutation(train[y[train] == label]) for label in range(y.max() + 1)]
    seen = np.isin(y, rng.permutation(len(by_class))[:40])
    cases = {f"{n} a class": (np.concatenate([rows[:n] for rows in by_class]), test) for n in (5, 20)}
    cases |= {"all labels": (train, test), "new classes": (train[seen[train]], test & ~seen)}
    for case, (rows, asked) in cases.items():
        models = {"cosine": Normalizer(), "shrinkage LDA": make_pipeline(StandardScaler(with_std=False), shrunk_lda())}
        models["CosineAdapter"] = CosineAdapter(new_classes=case == "new classes")
        if case == "all labels":
            models["CosineAdapter(64)"] = CosineAdapter(64)
        for method, model in models.items():
            began = time.perf_counter()
            model.fit(X[rows], y[rows])
            seconds = time.perf_counter() - began
            yield {"case": case, "method": method, "seconds": seconds, **retrieval(model.transform(X[asked]), y[asked])}
    pairs = np.array([rng.choice(by_class[label], 2, replace=False) for label in rng.choice(y[train], 1500)])
    began = time.perf_counter()
    adapter = CosineAdapter().fit(X[train], similar=np.searchsorted(train, pairs))
    seconds = time.perf_counter() - began
    yield {"case": "1,500 pairs", "method": "cosine", "seconds": 0.0, **retrieval(X[test], y[test])}
    yield {
        "case": "1,500 pairs",
        "method": "CosineAdapter",
        "seconds": seconds,
        **retrieval(adapter.transform(X[test]), y[test]),
    }


PEERS = ("metriclearn", "CatBoost", "skrub", "xRFM")


def on_real_tables(tasks: list, n_rows: int) -> Iterator[dict]:
    for task, name in product(tasks, PEERS):
        result = measure("predict_table", name=name, task=tuple(task), n_rows=n_rows, repeats=1)
        del result["seconds"], result["added_mb"]
        yield {"case": task.name, "method": name, "most_rows": n_rows, **result}


def real(_: Folder) -> Iterator[dict]:
    yield from on_real_tables(UNSEEN, 2000)


def long(_: Folder) -> Iterator[dict]:
    for n_rows in (2000, 20_000):
        yield from on_real_tables(LONG, n_rows)


def size(_: Folder) -> Iterator[dict]:
    for n_rows in (5_000, 50_000):
        for name in ("AutoMetric", "MetricClassifier", "gradient boosting"):
            result = measure("default_fit", name=name, n_rows=n_rows, n_columns=30, repeats=1)
            yield {
                "case": f"{n_rows:,} × 30",
                "method": name,
                "seconds": result["fit_seconds"],
                "peak_mb": result["peak_mb"],
            }


def encoding(_: Folder) -> Iterator[dict]:
    cases = [(1_000_000, "metriclearn"), (1_000_000, "skrub"), (100_000, "metriclearn")]
    for typed, (n_rows, name) in product((False, True), cases):
        result = measure("encode_table", name=name, n_rows=n_rows, typed=typed, repeats=1)
        kept = {key: result[key] for key in ("width", "output_mb", "extra_mb") if key in result}
        case = "as typed, with names" if typed else "as stored"
        yield {"case": case, "rows": n_rows, "method": name, "seconds": result["encode_seconds"], **kept}


SUITES = {suite.__name__: suite for suite in (real, long, classes, numbers, raw, embeddings, size, encoding)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {', '.join(SUITES)}")
    parser.add_argument("--data", help="a folder of tables; without it, only bundled and generated rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    MetricClassifier().fit(*Folder(None).load("wine")[:2])  # loads the kernels, so that no case pays for it
    for name in options.suites or SUITES:
        if rows := list(SUITES[name](Folder(options.data))):
            record("tasks", name, rows)
        print(name, "done", flush=True)

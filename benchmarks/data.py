"""The tables that the benchmarks and reproductions run on. Each is bundled, generated, or read from a data folder."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split

if TYPE_CHECKING:
    import pandas as pd


class Split(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def split_of(X: np.ndarray, y: np.ndarray, seed: int = 0, standardise: bool = False) -> Split:
    """70% of each class to train on."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    if standardise:
        varies = np.ptp(X, axis=0) > 0
        X, X_test = ((rows - X.mean(axis=0))[:, varies] / X.std(axis=0)[varies] for rows in (X, X_test))
    return Split(X, y, X_test, y_test)


class Folder:
    """Files `name.npz` that hold `X`, `y` and perhaps a boolean `test`. With no path, only the bundled sets."""

    def __init__(self, path: str | None) -> None:
        if path and not Path(path).is_dir():
            raise SystemExit(f"The data folder {path} does not exist.")
        self.path = Path(path) if path else None

    def has(self, name: str) -> bool:
        return hasattr(datasets, f"load_{name}") or bool(self.path and (self.path / f"{name}.npz").exists())

    def load(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        if hasattr(datasets, f"load_{name}"):
            return (*getattr(datasets, f"load_{name}")(return_X_y=True), None)
        with np.load(self.path / f"{name}.npz") as file:
            return file["X"].astype(float), np.unique(file["y"], return_inverse=True)[1], file.get("test")

    def csv(self, name: str) -> "pd.DataFrame | None":
        import pandas as pd  # which the peers' environment lacks

        return pd.read_csv(self.path / name) if self.path and (self.path / name).exists() else None

    def split(self, name: str, seed: int = 0, standardise: bool = False) -> Split:
        return split_of(*self.load(name)[:2], seed, standardise)

    def reduced(self, name: str, n_columns: int) -> Split:
        """The standard split, on the leading principal components of its training rows."""
        return _reduced(self, name, n_columns)


@cache
def _reduced(folder: Folder, name: str, n_columns: int) -> Split:
    X, y, test = folder.load(name)
    Z = PCA(n_columns, svd_solver="covariance_eigh").fit(X[~test]).transform(X)
    return Split(Z[~test], y[~test], Z[test], y[test])


def blobs(n: int, k: int = 10, d: int = 10, spread: float = 1.5, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Rows from k unit Gaussians, and the component of each. The centres do not depend on `seed`."""
    centres, rng = spread * np.random.default_rng(0).normal(size=(k, d)), np.random.default_rng([1, seed])
    y = rng.integers(k, size=n)
    X = rng.standard_normal((n, d))
    X += centres[y]
    return X, y


def documents(n: int, n_words: int, k: int = 20, length: int = 150) -> tuple[sparse.csr_array, np.ndarray]:
    """TF-IDF of texts whose words follow Zipf's law, and their topics. A topic gives a few words an order of its own."""
    rng = np.random.default_rng(0)
    y = rng.integers(k, size=n)
    chances = 1 / (10 + np.arange(n_words))
    ranks = rng.choice(n_words, (n, length), p=chances / chances.sum())
    orders = rng.permuted(np.tile(np.arange(n_words), (k, 1)), axis=1)
    words = np.where(rng.random(ranks.shape) < 0.15, orders[y[:, None], ranks], ranks)
    counts = sparse.csr_array((np.ones(words.size), (np.repeat(np.arange(n), length), words.ravel())), (n, n_words))
    return TfidfTransformer().fit_transform(counts), y


def orders(n: int, typed: bool = False, seed: int = 0) -> "pd.DataFrame":
    """A mixed table: six amounts, four categories and a time. `typed` adds columns as people type them, and names."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.lognormal(size=(n, 6))).add_prefix("amount ").mask(rng.random((n, 6)) < 0.02)
    for count in (2, 5, 12, 30):
        table[f"one of {count}"] = np.array([f"kind {level}" for level in range(count)])[rng.integers(count, size=n)]
    table["when"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(10**8, size=n), "s")
    if typed:
        words = np.array(["".join(word).title() for word in rng.choice(list("abdeegiklmnorstu"), (3000, 6))], object)
        table["name"] = words[rng.integers(500, size=n)] + " " + words[rng.integers(3000, size=n)]
        table["postcode"] = np.array([f"AB{code}" for code in range(2000)])[rng.integers(2000, size=n)]
        table["price"] = [f"${price:,.2f}" for price in rng.lognormal(5, 1, n)]
        table["due"] = table["when"].dt.strftime("%d/%m/%Y")
    return table


def generated(n: int, d: int, k: int = 10, spread: float = 0.5) -> Split:
    """Overlapping classes, in place of a large real table."""
    return Split(*blobs(n, k, d, spread), *blobs(5000, k, d, spread, seed=1))

"""A Gaussian mixture is as likely as EM's in any units, however its rows come, and its sketch stays in the data's units."""

import pickle
from contextlib import nullcontext

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from metriclearn import CompressiveGaussianMixture, CompressiveKMeans, Sketch, load

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
y = np.arange(6000) % 3
Z = np.random.default_rng(0).normal(size=(6000, 4)) + 5 * np.eye(4)[y]
UNITS = np.array([1e-5, 1, 1e4, 30])
X = Z * UNITS + [0, 1e6, 0, -7]


def mixture(kind="diag", k=3, **settings):
    return CompressiveGaussianMixture(k, covariance_type=kind, n_init=2, **settings)


def shortfall(model, rows=X):
    """Of the mean log density, from that of EM on the standardised rows."""
    scales = rows.std(axis=0)
    standard = (rows - rows.mean(axis=0)) / scales
    em = GaussianMixture(model.n_components, covariance_type=model.covariance_type, n_init=2, random_state=0)
    return em.fit(standard).score(standard) - np.log(scales).sum() - model.score(rows)


@pytest.mark.parametrize(("seed", "kind"), [(0, "full"), (1, "tied"), (2, "diag")])
def test_a_change_of_units_changes_only_the_units(seed, kind):
    units = 10 ** np.random.default_rng(seed).uniform(-9, 9, size=4)
    plain, mixed = mixture(kind).fit(Z), mixture(kind).fit(Z * units)
    assert shortfall(mixed, Z * units) < 0.02
    assert mixed.score(Z * units) + np.log(units).sum() == pytest.approx(plain.score(Z), abs=0.02)
    assert adjusted_rand_score(plain.predict(Z), mixed.predict(Z * units)) > 0.99
    np.testing.assert_allclose(mixed.sample(20_000)[0].std(axis=0), units * Z.std(axis=0), rtol=0.03)
    as_full = {"full": list, "tied": lambda C: [C] * 3, "diag": lambda C: list(map(np.diag, C))}[kind]
    squares = np.outer(units, units)
    covariances, precisions = as_full(mixed.covariances_) / squares, as_full(mixed.precisions_) * squares
    np.testing.assert_allclose(covariances @ precisions, [np.eye(4)] * 3, atol=1e-9)
    densities = [multivariate_normal(*each).pdf(Z[:9]) for each in zip(mixed.means_ / units, covariances, strict=True)]
    np.testing.assert_allclose(mixed.score_samples(Z[:9] * units), np.log(mixed.weights_ @ densities / units.prod()))


@pytest.mark.parametrize("kind", ["spherical", "identity"])
def test_round_components_are_round_in_the_users_units(kind):
    rows = np.random.default_rng(0).normal(size=(6000, 2)) + np.outer(y, [12, 0])
    model = mixture(kind).fit(rows)
    np.testing.assert_allclose(model.covariances_, 1, rtol=0.1)


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_clusters_along_one_column_are_not_squeezed(kind):
    groups = np.arange(6000) % 4
    rows = (np.random.default_rng(0).normal(size=(6000, 4)) + np.outer(groups, [8, 0, 0, 0])) * UNITS
    assert adjusted_rand_score(groups, mixture(kind, 4).fit_predict(rows)) > 0.98


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
def test_a_category_in_several_flags(kind):
    rows = np.c_[X, np.eye(3)[y]]
    with pytest.warns(UserWarning, match="strongly correlated") if kind == "full" else nullcontext():
        model = mixture(kind).fit(rows)
    assert abs(shortfall(model, rows)) < 0.15


def test_shares_that_add_up_to_one():
    rng = np.random.default_rng(0)
    amounts = rng.gamma(0.5 + 6 * np.eye(4)[y])
    rows = amounts / amounts.sum(axis=1, keepdims=True) * UNITS
    assert shortfall(mixture("tied").fit(rows), rows) < 0.05


SOURCES = {
    "chunks": lambda: iter(np.split(X, 6)),
    "sorted chunks": lambda: iter(np.split(X[np.argsort(y)], 6)),
    "a list sorted by a column": lambda: np.split(X[np.argsort(X[:, 3])], 60),
    "empty chunks": lambda: [X[:0], X, X[:0]],
    "a Dask array": lambda: da.from_array(X[np.argsort(y)], chunks=(500, 2)),
    "a Dask frame": lambda: dd.from_pandas(pd.DataFrame(X), npartitions=4).loc[lambda frame: frame.index >= 1500],
}


@pytest.mark.parametrize("source", SOURCES)
def test_any_source(source):
    assert shortfall(mixture().fit(SOURCES[source]())) < 0.03


@pytest.mark.parametrize("outliers", [0, 200])
def test_tiny_first_chunks(outliers):
    model = mixture(outliers=outliers)
    for chunk in np.split(X, [1, 2, 4, *range(7, 300, 7), *range(300, 6000, 300)]):
        model.partial_fit(chunk)
    assert shortfall(model) < 0.03


@pytest.mark.parametrize("n_rows", [30, 230, 600])
def test_short_tables(n_rows):
    assert adjusted_rand_score(y[:n_rows], mixture().fit_predict(X[:n_rows])) > 0.95


@pytest.mark.parametrize("units", [UNITS, [1, 1, 1e-6, 1], [1, 1, 1e6, 1]])
def test_a_column_that_is_constant_at_first(units):
    rows = Z[np.argsort(y)]
    rows[:1000, 2] = 0.25
    model = mixture()
    for chunk in np.split(rows * units, 12):
        model.partial_fit(chunk)
    assert adjusted_rand_score(np.sort(y), model.predict(rows * units)) > 0.98


def test_two_mixed_units_give_one_mixture_even_among_close_optima():
    rows = load_wine().data[:, [0, 1, 4, 12]]
    one, other = (mixture().fit(rows * units).predict(rows * units) for units in (1, [64, 1, 2**-10, 1]))
    np.testing.assert_array_equal(one, other)


def test_equal_first_rows_and_a_constant_column():
    rows = np.c_[np.r_[np.tile(X[0], (500, 1)), X], np.full(6500, 1e9)]
    model = mixture().fit(iter(np.split(rows, 13)))
    assert adjusted_rand_score(y, model.predict(rows[500:])) > 0.99
    assert (model.means_[:, -1] == 1e9).all()


def test_weights_count_as_copies():
    copies = np.r_[1 + 2 * (y == 0), np.zeros(300, int)]
    frame = pd.DataFrame(np.r_[X, X[:300] * [1e9, 1, 1, 1]]).add_prefix("c").assign(w=copies)
    model = mixture().fit(frame, sample_weight="w")
    np.testing.assert_allclose(np.sort(model.weights_), [0.2, 0.2, 0.6], atol=0.01)
    assert adjusted_rand_score(y, model.predict(frame[:6000])) > 0.98


@pytest.mark.parametrize("fill", [-0.5, 1e20])  # the first is far out only in its own column's units
def test_fill_values_set_no_unit(fill):
    rows = X.copy()
    rows[:3, 0] = fill
    model = mixture(k=4).fit(rows)
    assert model.score(X[3:]) > mixture().fit(X).score(X[3:]) - 0.02
    assert model.means_[model.weights_.argmin(), 0] == pytest.approx(fill)


def test_a_value_that_overflows_only_in_other_units_is_taken():
    rows = X * [1e-60, 1, 1, 1]
    assert mixture().partial_fit(rows).partial_fit([[1e60, 0, 0, 0]]).sketch_.count == 6001


@pytest.mark.parametrize("settings", [{}, {"scale": 1e4}])
def test_the_sketch_is_an_ordinary_one_in_the_datas_units(settings):
    model = mixture(outliers=200, **settings).fit(X)
    own, ordinary = model.sketch_, Sketch(200, outliers=200, **settings).update(X)
    for name in ("mean", "covariance", "bounds", "far_rows", "frequencies", "values"):
        np.testing.assert_array_equal(getattr(own, name), getattr(ordinary, name))
    assert (own + ordinary + mixture(**settings).partial_fit(X[:900]).sketch_).count == 12_900
    assert own.distance(ordinary) == 0
    assert shortfall(model) < 0.03


def test_the_sketch_goes_on_from_a_file_or_a_pickle(tmp_path):
    sketch = mixture().partial_fit(X[:3000]).sketch_
    sketch.save(tmp_path / "half.npz")
    copies = [load(tmp_path / "half.npz"), pickle.loads(pickle.dumps(sketch))]
    first, second = (mixture().fit_sketch(each.update(X[3000:])) for each in copies)
    np.testing.assert_array_equal(first.means_, second.means_)
    assert shortfall(first) < 0.03


def test_no_row_is_kept_without_outliers():
    content = pickle.dumps(mixture(outliers=0).partial_fit(X[:2]).partial_fit(X[2:]))
    assert not any(row.tobytes() in content for row in X[:50])


def test_shares_and_numbers_of_the_components():
    model = mixture().fit(X)
    labels = model.predict(X[:3])
    later = np.r_[X, X[y == 0]]
    shares = model.shares(mixture().partial_fit(later).sketch_)
    np.testing.assert_allclose(shares[labels], [0.5, 0.25, 0.25], atol=0.02)
    with pytest.warns(UserWarning, match="hardly sees"):
        assert model.shares(Sketch(200).update(later)).sum() == pytest.approx(1)
    np.testing.assert_array_equal(model.partial_fit(later).predict(X[:3]), labels)


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
def test_a_users_sketch_in_mixed_units_warns_and_beats_one_gaussian(kind):
    with pytest.warns(UserWarning, match="Standardise"):
        model = mixture(kind).fit_sketch(Sketch(200).update(X))
    assert model.score(X) > mixture(kind, 1).fit(X).score(X)


@pytest.mark.parametrize("on", [True, False])
def test_numpy_booleans_are_obeyed(on):
    switch = np.bool_(on)
    model = CompressiveKMeans(3, structured=switch, warm_start=switch, progress=switch, n_init=1).fit(Z)
    assert (model._trail is not None) == on
    for sketch in (model.sketch_, Sketch(200, structured=switch), mixture(structured=switch).partial_fit(Z).sketch_):
        assert ("structured" in repr(sketch)) == on

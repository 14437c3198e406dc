"""`search`, `index` and `explain`, on every kind of metric."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learners import FRAME, LEARNERS, X, y
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError
from tables import flats

from metriclearn import RCA, AutoMetric, CosineAdapter, Mahalanobis
from metriclearn.core.runtime import threads
from metriclearn.geometry.scans import flat, nearest_to

NAMED = FRAME.set_axis([f"w{number}" for number in range(len(X))])


@pytest.fixture(
    scope="module", params=[*LEARNERS, Mahalanobis, AutoMetric, CosineAdapter], ids=lambda kind: kind.__name__
)
def metric(request):
    return request.param().fit(NAMED, y)


def test_search_is_brute_force_under_index_labels(metric):
    queries, among = NAMED[:6], NAMED[:5:-1]
    D = cdist(metric.transform(queries), metric.transform(among))
    found = metric.search(queries, among=among, n_neighbors=4)
    assert found["query"].tolist() == np.repeat(queries.index, 4).tolist()
    assert found["rank"].tolist() == [1, 2, 3, 4] * 6
    assert found["row"].tolist() == among.index[D.argsort(axis=1)[:, :4].ravel()].tolist()
    np.testing.assert_allclose(found["distance"], np.sort(D, axis=1)[:, :4].ravel(), rtol=1e-6)


def test_the_rows_searched_may_come_in_any_form(metric):
    expected = metric.search(FRAME[:3], among=FRAME)
    chunks = [FRAME[:2], FRAME[:0], FRAME[2:]]
    for among in (
        pl.from_pandas(FRAME),
        iter(chunks),
        map(pl.from_pandas, chunks),
        dd.from_pandas(FRAME, npartitions=4),
    ):
        pd.testing.assert_frame_equal(metric.search(FRAME[:3], among=among), expected, atol=1e-7)
    assert len(metric.search(NAMED.loc["w3"], among=NAMED[:2])) == 2


def test_a_change_in_one_column_is_put_down_to_it(metric):
    changed = NAMED[:5].assign(c12=NAMED["c12"] + 50)
    shares = metric.explain(NAMED[:5], changed)
    assert shares.columns.tolist() == NAMED.columns.tolist()
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    if not isinstance(metric, CosineAdapter):  # on a sphere, one column moves them all
        np.testing.assert_allclose(shares["c12"], 1)
    assert not metric.explain(NAMED[:2], NAMED[:2]).any(axis=None)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6))
def test_a_share_is_the_distance_that_its_column_gives_alone(seed):
    rng = np.random.default_rng(seed)
    L, (first, second) = rng.normal(size=(4, 4)), rng.normal(size=(2, 4))
    metric = Mahalanobis.from_matrix(L.T @ L)
    alone = [metric.get_metric()(first, np.where(np.arange(4) == j, second, first), squared=True) for j in range(4)]
    np.testing.assert_allclose(metric.explain(first, second).iloc[0], alone / np.sum(alone))


def test_categories_and_vectors_are_one_column_each():
    table, kind, _ = flats()
    row = table.loc["f0"]
    moved = table[:1].assign(town="Ayr" if row["town"] != "Ayr" else "Bath")
    shares = AutoMetric().fit(table, kind).explain(row, moved)
    assert shares.loc[("f0", "f0"), "town"] == pytest.approx(1)
    vectors = pd.DataFrame({"first": X[:, 0], "rest": list(X[:, 1:])})
    turned = vectors[["rest", "first"]]
    assert RCA().fit(turned, y).search(turned.loc[3], among=turned)["row"][0] == 3
    assert RCA().fit(vectors, y).explain(vectors[:3], vectors[3:6]).columns.tolist() == ["first", "rest"]


def test_bad_input(metric):
    with pytest.raises(NotFittedError):
        type(metric)().search(NAMED, among=NAMED)
    for arguments, message in [
        ((NAMED, NAMED, 0), "n_neighbors"),
        ((NAMED, NAMED[:0]), "among has no rows"),
        ((NAMED[:0], NAMED), "queries has no rows"),
        ((NAMED.drop(columns="c3"), NAMED), "c3"),
    ]:
        with pytest.raises(ValueError, match=message):
            metric.search(*arguments)


def test_an_index_answers_as_search_does(metric):
    table = NAMED.assign(shelf=np.arange(len(X)) % 3, day=np.arange(len(X)) % 50)
    indexes = [metric.index(rows) for rows in (table, iter([table[:9], table[:0], table[9:]]))]
    for n_queries in (1, 150):
        for filters in ({"same": "shelf"}, {"before": "day"}, {"same": ["shelf"], "before": "c0"}, {}):
            used = [*NAMED, *(label for label in ("shelf", "day") if label in str(filters))]
            queries = table[used][-n_queries:]
            expected = metric.search(queries, table[used], 4, **filters)
            for index in indexes:
                pd.testing.assert_frame_equal(index.search(queries, 4, **filters), expected, atol=1e-7)


def test_an_index_is_not_changed_by_a_later_fit_or_by_its_rows():
    rows = X.copy()
    metric = RCA().fit(rows, y)
    expected = metric.search(X[:5], among=X, before=0)
    indexes = [metric.index(rows), metric.index(da.from_array(rows, 50))]
    metric.fit(X[::-1], y)
    rows[:] = 0
    for index in [*indexes, pickle.loads(pickle.dumps(indexes[0]))]:
        assert len(index) == len(X)
        pd.testing.assert_frame_equal(index.search(X[:5], before=0), expected, atol=1e-7)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([1, 1e-25, 1e25]), st.sampled_from([0, 1e4]), st.sampled_from("fd"))
def test_a_flat_scan_is_brute_force_with_ties_to_the_earlier_row(seed, size, offset, precision):
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers(1, [2000, 40, 300])
    unit = 2.0 ** np.round(np.log2(size))
    among, queries = ((unit * (rng.integers(3, size=(count, d)) + offset)).astype(precision) for count in (n, 600))
    squared = cdist(queries, among, "sqeuclidean")
    with threads(3):
        found = nearest_to(queries, flat(among), k)
    np.testing.assert_array_equal(found.rows, np.argsort(squared, axis=1, kind="stable")[:, :k])
    np.testing.assert_array_equal(found.distances, np.sort(squared, axis=1)[:, :k])

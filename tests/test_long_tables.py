"""A table that is read in blocks, or only in part, gives the answers and the messages of one that is read whole."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from metriclearn import RCA, AutoMetric, ColumnWarning, CosineAdapter, MetricRegressor, OutlierWarning
from metriclearn.core.tables import Table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
rng = np.random.default_rng(0)
N = 300_000
X = rng.normal(size=(N, 3))
TABLE = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=rng.choice(["x", "y"], N))
LABELS = X[:200].sum(axis=1) > 0
PAIRS = np.array([[1900, 3], [3, 3], [700, 1900]])


@pytest.mark.parametrize("call", ["predict", "transform", "encode"])
def test_each_fault_is_named_once_with_all_its_rows(call):
    model = MetricRegressor().fit(TABLE[:200], X[:200].sum(axis=1))
    faulty = TABLE.assign(a=np.where(TABLE.index % 1000 == 7, -999, TABLE.a), b=1e6, c=None, kind="z")
    with pytest.warns(ColumnWarning) as said:
        getattr(model if call == "predict" else model.metric_, call)(faulty)
    wanted = [
        "'a' of X has -999 in row 7,",
        "in 300,000 row(s), first in row 0",
        "empty in 300,000",
        "in 300,000 cases",
    ]
    assert [part in str(each.message) for part, each in zip(wanted, said, strict=True)] == [True] * 4
    assert {each.filename for each in said} == {__file__}


def test_rows_of_zeros_are_counted_over_all_the_blocks():
    adapter = CosineAdapter().fit(X[:200], LABELS)
    with pytest.warns(OutlierWarning, match="only zeros in row 9, and 300 such") as said:
        adapter.transform(X * (np.arange(N) % 1000 != 9)[:, None])
    assert len(said) == 1


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sparse.coo_array, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("kind", [RCA, AutoMetric])
def test_a_few_pairs_have_the_distances_of_their_coordinates(kind, form):
    metric = kind().fit(form(X[:200]), LABELS)
    Z = metric.transform(form(X[:2000]))
    np.testing.assert_allclose(
        metric.pair_distance(PAIRS, form(X[:2000])), np.linalg.norm(Z[PAIRS[:, 0]] - Z[PAIRS[:, 1]], axis=1)
    )


def test_a_few_pairs_read_only_their_rows(monkeypatch):
    metric = RCA().fit(X[:200], LABELS)
    lengths, read = [], Table.read
    monkeypatch.setattr(Table, "read", lambda table, *args: lengths.append(len(table)) or read(table, *args))
    metric.pair_distance(PAIRS, X)
    assert lengths == [3]


def test_a_fault_in_a_pair_is_named_by_its_row_in_the_table():
    faulty = X[:2000].copy()
    faulty[700] = np.nan
    with pytest.raises(ValueError, match="row 700"):
        RCA().fit(X[:200], LABELS).pair_distance(PAIRS, faulty)
    faulty[700] = 0
    with pytest.warns(OutlierWarning, match="row 700") as said:
        CosineAdapter().fit(X[:200], LABELS).pair_distance(PAIRS, faulty)
    assert len(said) == 1

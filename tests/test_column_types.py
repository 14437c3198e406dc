"""A column of any type is used, or else is left out or refused by name."""

import datetime as dt
from decimal import Decimal
from itertools import count

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from metriclearn import RCA, AutoCluster, AutoMetric, ColumnWarning, MetricClassifier, Sketch

pytestmark = pytest.mark.filterwarnings("ignore:There are too few labels")
y = np.arange(40) % 2
IDS = count()
PLAIN = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 40)) + 4 * y, strict=True))
VALUES = np.random.default_rng(1).integers(1, 6, 40).tolist()


def polars(cell, dtype=None):
    return pl.DataFrame({**PLAIN, "odd": pl.Series(list(map(cell, VALUES)), dtype=dtype)})


def arrow(cell, dtype=None):
    return pa.table({**PLAIN, "odd": pa.array(list(map(cell, VALUES)), dtype)})


def pandas(cell, dtype=None):
    return pd.DataFrame({**PLAIN, "odd": pd.Series(list(map(cell, VALUES)), dtype=dtype)})


NUMBERS = {
    "Int128": polars(int, pl.Int128),
    "UInt128": polars(int, pl.UInt128),
    "list of Int128": polars(lambda value: [value], pl.List(pl.Int128)),
    "array of Int128": polars(lambda value: [value], pl.Array(pl.Int128, 1)),
    "Decimal": polars(Decimal),
    "Object": polars(int, pl.Object),
    "decimal256": arrow(Decimal, pa.decimal256(50, 2)),
    "sparse": pandas(float, "Sparse[float]"),
    "LazyFrame": polars(int).lazy(),
}
NOT_NUMBERS = {
    "array of words": ("tags", polars(lambda value: ["x" * value, "y"], pl.Array(pl.String, 2))),
    "list of words": ("tags", arrow(lambda value: ["x" * value, "y"])),
    "Time": ("date", polars(dt.time)),
    "Period": ("date", pandas(lambda value: pd.Period(f"2000-0{value}"))),
}
OTHERS = {
    "Struct": polars(lambda value: {"town": "Ayr", "zip": value}),
    "Struct of numbers": polars(lambda value: {"x": value, "y": 1}),
    "matrices": polars(lambda value: [[value, 1], [2, 3]], pl.Array(pl.Int64, (2, 2))),
    "ragged lists": pandas(lambda value: [[value], [2, 3]]),
    "Null": polars(lambda value: None),
    "map": arrow(lambda value: [("x", value)], pa.map_(pa.string(), pa.int64())),
    "string_view": arrow(lambda value: f"A{next(IDS):05}", pa.string_view()),
    "Interval": pandas(lambda value: pd.Interval(0, value)),
    "complex": pandas(complex),
}


def check_read_as_numbers(frame):
    rows = np.column_stack([*PLAIN.values(), VALUES])
    np.testing.assert_allclose(Sketch(10).update(frame).mean, rows.mean(axis=0))
    np.testing.assert_allclose(RCA().fit_transform(frame, y), RCA().fit_transform(rows, y))
    np.testing.assert_array_equal(AutoCluster(2).fit_predict(frame), AutoCluster(2).fit_predict(rows))
    assert not AutoMetric().fit(frame, [None] * len(y)).dropped_
    assert MetricClassifier(RCA(), rule="vote", max_rows=30).fit(frame, y).score(frame, y) > 0.9


@pytest.mark.parametrize("name", NUMBERS)
def test_numbers_of_any_type_are_used(name):
    check_read_as_numbers(NUMBERS[name])


def test_a_duckdb_relation_is_a_table():
    check_read_as_numbers(duckdb.from_arrow(arrow(int)).project("a, b, odd::HUGEINT AS odd"))


@pytest.mark.parametrize("name", NOT_NUMBERS)
def test_lists_of_words_and_times_are_used(name):
    kind, frame = NOT_NUMBERS[name]
    metric = AutoMetric().fit(frame)
    assert metric.column_types_["odd"] == kind
    assert len(metric.encode(frame).iloc[:, 2:].drop_duplicates()) == len(set(VALUES))


@pytest.mark.parametrize("name", OTHERS)
def test_any_other_column_is_left_out_or_refused_by_name(name):
    frame = OTHERS[name]
    metric = AutoMetric(max_rows=30).fit(frame, [None] * len(y))
    with pytest.warns(ColumnWarning, match="'odd'"):
        clusters = AutoCluster(2).fit(frame)
    assert list(metric.dropped_) == list(clusters.dropped_) == ["odd"]
    assert metric.transform(frame).shape == (40, 2)
    for refusing in (Sketch(10).update, lambda table: RCA().fit(table, y)):
        with pytest.raises(ValueError, match="'odd'"):
            refusing(frame)


@pytest.mark.parametrize("switch", [np.False_, 0, np.True_])
def test_a_switch_need_not_be_pythons_own(switch):
    frame = pandas(float)
    expected = AutoCluster(2, standardize=bool(switch)).fit(frame).scales_
    np.testing.assert_array_equal(AutoCluster(2, standardize=switch).fit(frame).scales_, expected)

"""A prediction goes in blocks, and holds its output and little else."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.preprocessing import FunctionTransformer

from metriclearn import RCA, AutoCluster, CompressiveKMeans, MetricClassifier, MetricRegressor
from metriclearn.core import tables
from metriclearn.metric import kernel_rule, prediction_rules
from metriclearn.tasks import auto_cluster, predictors

rng = np.random.default_rng(0)
y = np.arange(120) % 40
X = rng.normal(size=(40, 3))[y] + rng.normal(0, 0.05, (120, 3))
QUERIES = rng.normal(size=(4000, 3))


@pytest.fixture
def shrink(monkeypatch):
    def blocks():
        monkeypatch.setattr(predictors, "BLOCK_ROWS", 500)
        for module in (prediction_rules, kernel_rule):
            monkeypatch.setattr(module, "SHARES", 4000)
        monkeypatch.setattr(auto_cluster, "_RUN_NUMBERS", 1)

    return blocks


def beyond_output(call, rows):
    """The least of three runs, since one may also pay for a cache or a table of the interpreter's that grows."""
    peaks = []
    for _ in range(3):
        tracemalloc.start()
        try:
            output = call(rows)
            peaks.append(tracemalloc.get_traced_memory()[1] - output.nbytes)
        finally:
            tracemalloc.stop()
    return min(peaks)


WIDENED = FunctionTransformer(lambda rows: np.tile(rows, 10))


@pytest.mark.parametrize(
    ("model", "method"),
    [
        *[
            (MetricClassifier(WIDENED, rule=rule, n_jobs=1), method)
            for rule in kernel_rule.RULES
            for method in ("predict", "predict_proba")
        ],
        *[(MetricRegressor(WIDENED, rule=rule, n_jobs=1), "predict") for rule in ("vote", "kernel")],
        (AutoCluster(20), "predict"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_blocks_give_the_same_answers_in_memory_that_does_not_grow(model, method, shrink):
    call = getattr(model.fit(X, y), method)
    whole = call(QUERIES)
    shrink()
    np.testing.assert_allclose(call(QUERIES), whole, rtol=1e-9, atol=1e-9)
    assert beyond_output(call, QUERIES) < 1.2 * beyond_output(call, QUERIES[:2100])


@pytest.mark.parametrize("form", [np.ndarray.tolist, pd.DataFrame, sparse.coo_array, pl.DataFrame])
def test_any_table_goes_in_blocks_and_an_error_names_its_own_row(form, shrink):
    model = MetricClassifier(RCA(), rule="vote").fit(form(X), y)
    whole = model.predict(form(QUERIES))
    shrink()
    np.testing.assert_array_equal(model.predict(form(QUERIES)), whole)
    with pytest.raises(ValueError, match="NaN in row 1234,"):
        model.predict(form(np.insert(QUERIES, 1234, np.nan, axis=0)))


def test_compressive_predictions_hold_their_output_and_a_constant(monkeypatch):
    monkeypatch.setattr(tables, "_RUN_COLUMNS", 1)
    model = CompressiveKMeans(3, n_jobs=1).fit(X)
    rows = rng.normal(size=(400_000, 3))
    model.predict(X)
    assert beyond_output(model.predict, rows) < 1.2 * beyond_output(model.predict, rows[:200_000])

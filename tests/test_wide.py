"""Short, wide tables and long ones: the right metric, in little more memory than the rows."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from learners import each_learner, for_classes
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

import metriclearn as ml
from metriclearn.preprocessing.encoder import is_embedding

learner = each_learner()


def genes(sizes, d, seed):
    labels = np.repeat([0, 1], sizes)
    return np.random.default_rng(seed).normal(size=(len(labels), d)) + 0.2 * labels[:, None], labels


def test_new_rows_do_not_drift_to_the_larger_class(learner):
    (X, y), (X_new, y_new) = genes([10, 30], 1500, 0), genes([100, 100], 1500, 1)
    metric = for_classes(learner).fit(X, y)
    assert KNeighborsClassifier(3).fit(metric.transform(X), y).score(metric.transform(X_new), y_new) > 0.75


def test_a_cut_factor_cannot_be_balanced_and_says_so():
    with pytest.warns(ml.DataWarning, match="Leave n_components out"):
        ml.RCA(1).fit(*genes([10, 30], 1500, 0))


@pytest.mark.parametrize("d", [64, 3000, 15_000, 100_000])
def test_long_rows_are_an_embedding_only_if_they_were_scaled(d):
    X = genes([10, 10], d, 0)[0]
    assert not is_embedding(X)
    assert is_embedding(normalize(X).astype(np.float16).astype(float))


def test_a_very_wide_embedding_is_adapted_in_the_span_of_its_rows():
    (X, y), (X_new, _) = genes([5, 5], 5000, 0), genes([9, 9], 5000, 1)
    with pytest.warns(ml.DataWarning, match="too few labels"):
        adapter = ml.CosineAdapter().fit(X, y)
    assert adapter.components_.shape == (10, 5000)
    by_cosine = np.argsort(-normalize(X_new) @ normalize(X).T, axis=1)
    np.testing.assert_array_equal(adapter.search(X_new, X, 10)["row"], by_cosine.ravel())
    assert ml.CosineAdapter(50).fit_transform(*genes([20, 20], 5000, 0)).shape == (40, 50)


@pytest.mark.filterwarnings("ignore::metriclearn.ColumnWarning")
def test_transform_and_search_hold_a_run_of_rows_at_a_time(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"c{j}": pd.Categorical(rng.integers(20, size=20_000)) for j in range(5)})
    metric = ml.AutoMetric(n_components=2).fit(frame[:200], frame["c0"].cat.codes[:200] % 2)
    whole = metric.transform(frame)
    monkeypatch.setattr(ml.AutoMetric, "_run_cells", 100_000)
    tracemalloc.start()
    in_runs = metric.transform(frame)
    metric.search(frame[:1], frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(in_runs, whole, atol=1e-12)
    assert peak < 8 * len(frame) * metric.components_.shape[1] / 2


def test_messages_count_rows_in_the_whole_table(monkeypatch):
    for kind in (ml.RCA, ml.AutoMetric):
        monkeypatch.setattr(kind, "_run_cells", 1)
    X, y = genes([300, 300], 3, 0)
    plain, auto = ml.RCA().fit(X, y), ml.AutoMetric().fit(X + y[:, None], y)
    X[555, 1] = np.nan
    with pytest.raises(ValueError, match="row 555"):
        plain.transform(X)
    X[555, 1] = 99999
    with pytest.warns(ml.ColumnWarning, match="row 555"):
        auto.transform(X)

"""`MetricClassifier` and `MetricRegressor`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from learners import X, y
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from tables import flats

from metriclearn import LMNN, RFM, DataWarning, MetricClassifier, MetricRegressor

pytestmark = pytest.mark.filterwarnings("error::metriclearn.DataWarning")
TABLE, KIND, PRICE = flats()
NEW, NEW_KIND, NEW_PRICE = flats(seed=1)
RULES = ["vote", "energy", "kernel"]


@pytest.mark.parametrize("rule", ["auto", *RULES])
def test_each_rule_classifies_a_raw_table_with_missing_labels(rule):
    model = MetricClassifier(rule=rule).fit(TABLE, KIND.where(np.arange(300) % 5 > 0))
    assert model.rule_ in (RULES if rule == "auto" else [rule])
    assert model.score(NEW, NEW_KIND) > 0.9
    chances = model.predict_proba(NEW)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert model.classes_[chances.argmax(axis=1)].tolist() == model.predict(NEW).tolist()
    assert np.concatenate(list(model.predict([NEW[:9], NEW[:0], NEW[9:]]))).tolist() == model.predict(NEW).tolist()


@pytest.mark.parametrize(("rule", "least"), [("auto", 0.98), ("vote", 0.95), ("kernel", 0.98)])
def test_each_rule_predicts_numbers(rule, least):
    assert MetricRegressor(rule=rule).fit(TABLE, PRICE.where(np.arange(300) % 5 > 0)).score(NEW, NEW_PRICE) > least


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_unit_of_y_does_not_matter(scale):
    expected = MetricRegressor().fit(TABLE, PRICE).predict(NEW)
    np.testing.assert_allclose(MetricRegressor().fit(TABLE, scale * PRICE).predict(NEW) / scale, expected, rtol=1e-5)


def two_normals(n, share, seed):
    rng = np.random.default_rng(seed)
    labels = rng.random(n) < share
    rows = rng.normal(size=(n, 3)) + [1.5, 0, 0] * labels[:, None]
    return rows, labels, 1 / (1 + (1 - share) / share * np.exp(1.125 - 1.5 * rows[:, 0]))


@pytest.mark.parametrize(("rule", "excess"), [("vote", 0.05), ("kernel", 0.05), ("energy", 0.1)])  # a guess has 0.21
def test_probabilities_are_near_those_of_bayes(rule, excess):
    model = MetricClassifier(rule=rule).fit(*two_normals(600, 0.4, 0)[:2])
    rows, labels, truth = two_normals(3000, 0.4, 1)
    assert log_loss(labels, model.predict_proba(rows)) < log_loss(labels, truth) + excess


def test_a_sample_that_raises_a_rare_class_does_not_raise_its_probability():
    model = MetricClassifier(max_rows=600).fit(*two_normals(30_000, 0.01, 0)[:2])
    assert model.predict_proba(two_normals(3000, 0.01, 1)[0])[:, 1].mean() == pytest.approx(0.01, abs=0.005)


def test_a_metric_that_fits_noise_does_not_make_it_confident():
    rng = np.random.default_rng(0)
    model = MetricClassifier(LMNN()).fit(rng.normal(size=(80, 200)), np.arange(80) % 2)
    assert model.predict_proba(rng.normal(size=(200, 200))).max(axis=1).mean() < 0.62


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["c", "a", "b"])[y],
        pd.Series(y + 5, dtype="Int64").where(np.arange(len(y)) > 0),
        pd.Series(y).map(dict(enumerate("cab"))).astype("category"),
        pl.Series(y == 1),
        (y * 1.0).tolist(),
    ],
    ids=["text", "nullable", "categorical", "booleans", "floats"],
)
def test_predictions_are_the_labels_that_were_given(labels):
    model = MetricClassifier(RFM()).fit(X, labels)
    assert model.classes_.tolist() == sorted(set(list(labels)[1:]))
    assert model.score(X[1:], list(labels)[1:]) > 0.98


@pytest.mark.parametrize("rule", RULES)
def test_tiny_classes_and_equal_rows_are_no_trouble(rule):
    rows, labels = np.r_[X, X[:40], X[:3] * 1.3], np.r_[y, y[:40], 3, 4, 4]
    model = MetricClassifier(StandardScaler(), rule=rule).fit(rows, labels)
    assert np.isfinite(model.predict_proba(rows)).all()
    assert model.score(X, y) > 0.94


def test_with_a_handful_of_labels_it_still_predicts_and_warns():
    with pytest.warns(DataWarning, match="too few labels"):
        model = MetricClassifier().fit(X, np.where(np.arange(len(y)) % 20 == 0, y, np.nan))
    assert model.score(X, y) > 0.8


def test_any_transformer_serves_as_the_metric():
    search = GridSearchCV(MetricClassifier(LMNN(), rule="vote"), {"metric__n_components": [1, 2]}, cv=3).fit(X, y)
    assert search.best_params_ == {"metric__n_components": 2}
    ready = LMNN(n_components=2).fit(X[::2], y[::2])
    np.testing.assert_array_equal(
        MetricClassifier(FrozenEstimator(ready)).fit(X, y).metric_.components_, ready.components_
    )
    assert MetricRegressor(RFM()).fit(X, y).metric_.target_ == "numbers"


@pytest.mark.parametrize(
    ("model", "target", "message"),
    [
        (MetricClassifier(), PRICE, "continuous"),
        (MetricClassifier(), ["a"] * 300, "only one class"),
        (MetricClassifier(), [None] * 300, "a value for 0"),
        (MetricClassifier(LMNN()), KIND, "holds text"),
        (MetricRegressor(), KIND, "y holds text"),
        (MetricRegressor(), np.ones(300), "y is 1 in every row"),
        (MetricRegressor(), PRICE.mask(PRICE > 170, np.inf), "y has infinity"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_no_trace(model, target, message):
    before = dict(vars(model))
    with pytest.raises(ValueError, match=message):
        model.fit(TABLE, target)
    assert vars(model) == before


@pytest.mark.parametrize(
    ("kind", "dtype", "mark"),
    [
        (MetricRegressor, float, None),
        (MetricRegressor, "Float64", None),
        (MetricClassifier, object, None),
        (MetricClassifier, "Int64", None),
        (MetricClassifier, "category", None),
        (MetricClassifier, int, -1),
    ],
)
def test_a_score_leaves_out_the_rows_that_a_fit_does(kind, dtype, mark):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(120, 2)), rng.uniform(size=120)
    truth = (X[:, 0] + rng.normal(size=120) > 0).astype(int)
    known = np.arange(120) % 4 > 0
    y = pd.Series(
        [each if is_known else mark for each, is_known in zip(truth.tolist(), known, strict=True)], dtype=dtype
    )
    model = kind(unlabeled=mark).fit(X, y)
    misses = np.average((model.predict(X).astype(float) - truth)[known] ** 2, weights=weights[known])
    spread = np.cov(truth[known], aweights=weights[known], bias=True) if kind is MetricRegressor else 1
    assert model.score(X, y, weights) == pytest.approx(1 - misses / spread)
    with pytest.raises(ValueError, match="no label in any row"):
        model.score(X[~known], y[~known])

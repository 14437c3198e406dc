"""What a predictor owes its user: calibration, weights, trends, positive predictions, and every row of a long table."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from metriclearn import AutoMetric, GPMetric, MetricClassifier, MetricRegressor, OutlierWarning, Sketch, load
from metriclearn.metric import kernel_rule

pytestmark = pytest.mark.filterwarnings("ignore::metriclearn.DataWarning")
rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 3))
NOISE = rng.normal(size=3000)


def test_many_columns_of_noise_do_not_make_it_confident():
    rows = np.random.default_rng(1).normal(size=(1200, 60))
    labels = NOISE[:1200] > 0
    assert log_loss(labels[150:], MetricClassifier().fit(rows[:150], labels[:150]).predict_proba(rows[150:])) < 0.72
    assert MetricRegressor().fit(rows[:150], NOISE[:150]).score(rows[150:], NOISE[150:1200]) > -0.06


def test_probabilities_are_those_of_the_model_that_made_the_labels():
    truth = expit(2 * X[:, 0] - 1)
    labels = np.random.default_rng(1).random(3000) < truth
    chances = MetricClassifier().fit(X[:1500], labels[:1500]).predict_proba(X[1500:])[:, 1]
    assert np.abs(chances - truth[1500:]).mean() < 0.04


@pytest.mark.parametrize("rule", ["kernel", "vote", "energy"])
def test_the_mean_probability_of_a_rare_class_is_its_frequency(rule):
    labels = np.random.default_rng(1).random(1500) < expit(0.7 * X[:1500, 0] - 3)
    chances = MetricClassifier(StandardScaler(), rule=rule).fit(X[:1500], labels).predict_proba(X[1500:])[:, 1]
    assert chances.mean() == pytest.approx(labels.mean(), rel=0.12)


@pytest.mark.parametrize("rule", ["kernel", "vote", "energy"])
def test_a_class_weight_multiplies_the_odds(rule):
    labels = X[:200, 0] + NOISE[:200] > 1
    plain, weighted = (
        MetricClassifier(StandardScaler(), rule=rule)
        .fit(X[:200], labels, sample_weight=weights)
        .predict_proba(X[200:300])
        for weights in (None, np.where(labels, 7, 1))
    )
    np.testing.assert_allclose(weighted[:, 1] / weighted[:, 0], 7 * plain[:, 1] / plain[:, 0])


@pytest.mark.parametrize("rule", ["kernel", "vote"])
def test_weights_give_the_weighted_mean_of_rows_that_disagree(rule):
    heavy = np.arange(600) % 2 == 0
    model = MetricRegressor(rule=rule).fit(X[:600], 3 * X[:600, 0] + 2 * heavy, sample_weight=np.where(heavy, 3, 1))
    assert np.mean(model.predict(X[600:]) - 3 * X[600:, 0]) == pytest.approx(1.5, abs=0.15)


@pytest.mark.parametrize("n_cells", [3, 150])
def test_a_table_of_counts_gives_its_rates(n_cells):
    dose = np.linspace(-2, 2, n_cells)[:, None]
    rates = expit(dose[:, 0])
    counts = np.r_[1000 * rates, 1000 * (1 - rates)].round()
    model = MetricClassifier().fit(np.r_[dose, dose], np.repeat([1, 0], n_cells), sample_weight=counts)
    np.testing.assert_allclose(model.predict_proba(dose)[:, 1], rates, atol=0.05)


def test_weights_in_another_order_are_noticed():
    frame = pd.DataFrame(X[:150])
    with pytest.warns(UserWarning, match="X and sample_weight have the same index in different orders"):
        MetricRegressor().fit(frame, X[:150, 0], sample_weight=frame[1].abs()[::-1])


def test_a_row_of_weight_zero_is_not_there():
    y = X[:150, 0] + NOISE[:150]
    weighted = MetricRegressor().fit(X[:150], np.r_[y[:100], y[100:] + 50], sample_weight=np.arange(150) < 100)
    np.testing.assert_allclose(weighted.predict(X[150:]), MetricRegressor().fit(X[:100], y[:100]).predict(X[150:]))


@pytest.mark.parametrize("kind", [MetricClassifier, MetricRegressor])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(49), "each of the 50 rows"),
        (np.r_[-1, np.ones(49)], "-1 in row 0"),
        (np.r_[np.ones(49), np.nan], "sample_weight has NaN in row 49"),
        (np.r_[np.inf, np.ones(49)], "sample_weight has infinity"),
        (np.zeros(50), "zero in every row"),
        (["a"] * 50, "sample_weight holds text"),
    ],
)
def test_bad_weights_are_refused(kind, weights, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(X[:50], np.arange(50) % 2, sample_weight=weights)


@pytest.mark.parametrize("slope", [0.05, -0.05])
@pytest.mark.parametrize("as_dates", [False, True])
def test_a_trend_goes_on(slope, as_dates):
    days = np.arange(400.0)
    frame = pd.DataFrame(
        {"day": pd.Timestamp("2021") + pd.to_timedelta(days, "D") if as_dates else days, "x": X[:400, 0]}
    )
    truth = slope * days + X[:400, 0]
    model = MetricRegressor().fit(frame[:280], (truth + 0.3 * NOISE[:400])[:280])
    assert np.abs(model.predict(frame[280:]) - truth[280:]).mean() < 0.6  # stopping at the last day would miss by 3


def test_a_skewed_target_stays_positive_and_keeps_its_mean():
    y = np.exp(X[:, 0] + 0.8 * NOISE)
    model = MetricRegressor().fit(X[:1500], y[:1500])
    assert model.predict(X[1500:]).mean() == pytest.approx(np.exp(X[1500:, 0] + 0.32).mean(), rel=0.15)
    far = model.predict(X[:200] * 50)
    assert 0 < far.min() <= far.max() < 1e5
    assert MetricRegressor().fit(X[:300], np.floor(y[:300])).predict(2 * X[300:]).min() == 0


def test_a_floor_near_zero_gets_no_logarithm():
    y = np.maximum(X[:, 0] + X[:, 1], 0) + 1e-6
    model = MetricRegressor().fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.95
    assert model.predict(X[300:]).min() > 0


def test_five_rows_give_no_certainty():
    assert MetricClassifier().fit(X[:5], [0, 1, 0, 1, 0]).predict_proba(X[:50]).max() < 0.99


def test_a_fill_value_in_y_is_left_out():
    y = X[:300, 0] + 0.1 * NOISE[:300]
    with pytest.warns(OutlierWarning, match="y has 9999.*3 such row"):
        model = MetricRegressor().fit(X[:300], np.r_[[9999] * 3, y[3:]])
    np.testing.assert_allclose(model.predict(X[300:]), MetricRegressor().fit(X[3:300], y[3:]).predict(X[300:]))


@pytest.mark.parametrize("rows", [X[:1500], np.sign(X[:1500]) + 0.0], ids=["distinct", "eight distinct"])
def test_cells_use_every_row_and_are_stored(rows, monkeypatch, tmp_path):
    for name, value in {"_MOST_EXACT": 600, "_ROWS_PER_CELL": 100, "_FITTED_PER_CELL": 250}.items():
        monkeypatch.setattr(kernel_rule, name, value)
    truth = np.sin(2 * rows[:, 0]) + rows[:, 1]
    model = MetricRegressor().fit(rows, truth + 0.2 * NOISE[:1500])
    for member in model._fitted_rule.members:
        assert len(member.centres) > 1
        assert len(np.unique(member.rows)) == 1500
    assert np.std(model.predict(rows) - truth) < 0.1
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(X), model.predict(X))


def test_a_shaped_metric_is_one_metric_in_every_call(tmp_path):
    rows = np.c_[np.ones(200), np.exp(X[:200]) * [1, 100, 0.01]]
    metric = GPMetric(shapes=True).fit(rows, X[:200, 1])
    metric.save(tmp_path / "metric.npz")
    Z = load(tmp_path / "metric.npz").transform(rows)
    assert abs(np.corrcoef(Z[:, 0], X[:200, 1])[0, 1]) > np.corrcoef(rows[:, 2], X[:200, 1])[0, 1] + 0.05
    pairs = np.transpose(np.triu_indices(10, 1))
    for distances in (metric.pair_distance(pairs, rows), metric.pair_distance(rows[pairs])):
        np.testing.assert_allclose(distances, pdist(Z[:10]))
    with pytest.raises(ValueError, match="metric must be"):
        Sketch(10, metric=metric)


def test_a_metric_of_few_components_is_the_one_that_predicts():
    y = X[:300, 0] * X[:300, 1]
    assert MetricRegressor(AutoMetric(n_components=1)).fit(X[:300], y).score(X[300:], X[300:, 0] * X[300:, 1]) < 0.7
    assert MetricRegressor(AutoMetric()).fit(X[:300], y).score(X[300:], X[300:, 0] * X[300:, 1]) > 0.9

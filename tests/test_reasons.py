"""Importances, intervals, effects and filtered search, against what is known of made-up houses."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import metriclearn as ml


def houses(n, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "row_id": np.arange(n),
            "area": rng.uniform(40, 200, n),
            "type": rng.choice(["flat", "house"], n),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(400, size=n), "D"),
            "noise": rng.normal(size=n),
        }
    )
    return frame, (2 * frame["area"] + 60 * (frame["type"] == "house")) * (1 + 0.05 * rng.normal(size=n))


X, y = houses(800, 0)
NEW, NEW_Y = houses(3000, 1)


@pytest.fixture(scope="module")
def model():
    return ml.MetricRegressor().fit(X, y)


def test_importances_follow_the_variance_that_each_column_explains(model, tmp_path):
    importances = pd.Series(model.feature_importances_, X.columns)
    assert importances.sum() == pytest.approx(1)
    assert importances["area"] > 0.6 > importances["type"] > 0.04
    assert importances["row_id"] == 0
    assert importances[["sold", "noise"]].max() < 0.01
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(ml.load(tmp_path / "model.npz").feature_importances_, importances)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_small_and_large_houses_alike(model, coverage):
    low, high = model.predict_interval(NEW, coverage=coverage).T
    by_size = NEW_Y.between(low, high).groupby(pd.qcut(NEW["area"], 3), observed=True).mean()
    np.testing.assert_allclose(by_size, coverage, atol=0.06)


def test_an_interval_is_wider_where_there_is_no_comparable(model):
    near, far = np.diff(model.predict_interval(X[:2].assign(area=[195, 400], type="house")))
    assert far > 1.5 * near


@pytest.mark.parametrize("coverage", [0, 1, 90, "most", 0.99999])
def test_a_coverage_that_cannot_be_kept_is_refused(model, coverage):
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(NEW, coverage=coverage)


@pytest.mark.parametrize("given", [pd.DataFrame, pl.from_pandas], ids=["pandas", "Polars"])
def test_effects_are_the_true_ones_and_add_up(model, given):
    first, second = NEW[:20], NEW[20:40]
    effects = model.explain(given(first), given(second))
    np.testing.assert_allclose(effects.sum(axis=1), model.predict(first) - model.predict(second), atol=1e-4)
    np.testing.assert_allclose(effects["area"], 2 * (first["area"].to_numpy() - second["area"].to_numpy()), atol=15)
    assert not effects["row_id"].round(6).any()


def test_a_classifier_explains_the_label_that_is_asked_for():
    model = ml.MetricClassifier().fit(X[:300], pd.qcut(y[:300], 3, labels=["low", "mid", "top"]).astype(str))
    change = model.predict_proba(NEW[:5]) - model.predict_proba(NEW[5:6])
    np.testing.assert_allclose(model.explain(NEW[:5], NEW.iloc[5], label="top").sum(axis=1), change[:, 2], atol=1e-6)
    predicted = model.predict_proba(NEW[:5]).argmax(axis=1)
    np.testing.assert_allclose(model.explain(NEW[:5], NEW[5:6]).sum(axis=1), change[range(5), predicted], atol=1e-6)
    with pytest.raises(ValueError, match="label must be one of classes_"):
        model.explain(NEW[:5], NEW[5:6], label="high")


def test_the_plots_show_the_rows_own_values_as_typed_and_files_hold_none(model, tmp_path):
    pair = X[:1].assign(area=81.5, type="$flat$"), X[1:2].assign(area=120, type="house")
    for explained, plot in [(model.explain(*pair), ml.plot_effects), (model.metric_.explain(*pair), ml.plot_shares)]:
        names = plot(explained).get_yticklabels()
        assert {"area: 81.5 vs 120", "type: $flat$ vs house"} <= {name.get_text() for name in names}
        assert not any(name.get_parse_math() for name in names)
        explained.to_parquet(tmp_path / "explained.parquet")
        assert b"$flat$" not in (tmp_path / "explained.parquet").read_bytes()


AMONG = {
    "pandas": lambda frame: frame,
    "Polars": pl.from_pandas,
    "chunks": lambda frame: (frame[start : start + 300] for start in range(0, 800, 300)),
    "Dask": lambda frame: dd.from_pandas(frame, npartitions=3),
    "as typed": lambda frame: frame.assign(type=frame["type"].str.upper(), sold=frame["sold"].dt.strftime("%d/%m/%Y")),
}


@pytest.mark.parametrize("among", AMONG)
def test_a_filtered_search_is_brute_force_among_the_rows_that_pass(among):
    metric = ml.Mahalanobis.from_matrix(np.diag([1.0, 400.0]))
    metric.feature_names_in_ = np.array(["area", "noise"], dtype=object)
    queries = NEW.sort_values("sold")[::10].drop(columns="row_id")
    found = metric.search(queries, AMONG[among](X.drop(columns="row_id")), same="type", before="sold")
    passes = (queries[["type"]].to_numpy() == X["type"].to_numpy()) & (
        queries[["sold"]].to_numpy() > X["sold"].to_numpy()
    )
    distances = np.where(passes, cdist(*(each[["area", "noise"]] * [1, 20] for each in (queries, X))), np.inf)
    nearest = distances.argsort(axis=1)[:, :5]
    assert found["row"].tolist() == nearest[np.isfinite(np.take_along_axis(distances, nearest, 1))].tolist()
    assert 0 < len(found) < 5 * len(queries)


def test_a_filter_on_a_column_that_is_not_there_is_refused(model):
    with pytest.raises(ValueError, match="same names 'kind', but queries has no such column"):
        model.metric_.search(NEW[:2], X, same=["kind"])

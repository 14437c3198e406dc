"""What a fit reports and predicts is true of new groups and of later rows."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneGroupOut, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import metriclearn as ml

pytestmark = pytest.mark.filterwarnings("ignore:On held-out rows")


def people(count, visits, seed=0, blur=0.05):
    """Half the variance of y is each person's own, which no column of a stranger can tell."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(count, 5))
    who = rng.permutation(np.repeat(np.arange(count), visits))
    frame = pd.DataFrame(traits[who] + blur * rng.normal(size=(len(who), 5)), columns=list("abcde"))
    return frame, (traits[:, 0] + rng.normal(size=count))[who], who


def shops(n_rows, n_shops, seed=0):
    rng = np.random.default_rng(seed)
    shop = rng.integers(n_shops, size=n_rows)
    frame = pd.DataFrame(
        {"shop_id": 5_000_011 + 97 * shop, "price": rng.normal(size=n_rows), "rain": rng.normal(size=n_rows)}
    )
    return frame, rng.normal(size=n_shops)[shop] + frame["price"].to_numpy() + 0.2 * rng.normal(size=n_rows)


def said(metric):
    return metric.report_.query("chosen")["score"].item()


X, y, WHO = people(100, 4)
NEW, NEW_Y, _ = people(1500, 1, seed=1)
WAYS = {
    "copies": (X, {}, {}),
    "an id": (X.assign(patient_id=WHO), {}, {}),
    "a name": (X.assign(who=WHO), {}, {"groups": "who"}),
    "an array": (X, {}, {"groups": WHO}),
    "a splitter": (X, {"cv": LeaveOneGroupOut()}, {"groups": WHO}),
    "splits alone": (X, {"cv": list(GroupKFold(4).split(X, y, WHO))}, {}),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_report_the_predictions_and_the_intervals_hold_for_strangers(way):
    table, settings, told = WAYS[way]
    model = ml.MetricRegressor(**settings).fit(table, y, **told)
    metric = model.metric_
    neighbours = KNeighborsRegressor(5).fit(metric.transform(table), y).score(metric.transform(NEW), NEW_Y)
    assert said(metric) == pytest.approx(neighbours, abs=0.25)
    assert model.score(NEW, NEW_Y) > LinearRegression().fit(X, y).score(NEW, NEW_Y) - 0.08
    low, high = model.predict_interval(NEW).T
    assert 0.83 < np.mean((low <= NEW_Y) & (high >= NEW_Y)) < 0.97
    assert list(metric.column_types_) == list("abcde")


def test_random_folds_would_flatter():
    assert (
        said(ml.AutoMetric(cv=KFold(shuffle=True, random_state=0)).fit(X, y)) > said(ml.AutoMetric().fit(X, y)) + 0.25
    )


@pytest.mark.parametrize("metric", [StandardScaler(), ml.RFM()], ids=repr)
@pytest.mark.parametrize("rule", ["kernel", "vote"])
def test_a_metric_of_your_own_is_judged_by_groups_and_never_sees_their_column(metric, rule):
    model = ml.MetricRegressor(metric, rule=rule).fit(X.assign(who=[f"p{each}" for each in WHO]), y, groups="who")
    low, high = model.predict_interval(NEW.assign(who="nobody")).T
    assert np.mean((low <= NEW_Y) & (high >= NEW_Y)) > 0.8


def test_a_twin_of_a_training_row_is_still_recognised():
    model = ml.MetricRegressor().fit(X[:320], y[:320])
    assert model.score(X[320:], y[320:]) > 0.9


@pytest.mark.parametrize(("n_rows", "n_shops"), [(600, 60), (4500, 500)], ids=["one cell", "several cells"])
def test_a_known_shop_gets_its_level_and_a_new_one_gets_none(n_rows, n_shops, tmp_path):
    frame, sales = shops(n_rows + 500, n_shops)
    model = ml.MetricRegressor().fit(frame[:n_rows], sales[:n_rows])
    later = frame[n_rows:]
    assert model.score(later, sales[n_rows:]) > 0.95
    strangers = later.assign(shop_id=later["shop_id"] + 1)
    np.testing.assert_array_equal(model.predict(strangers), model.predict(later.drop(columns="shop_id")))
    assert np.std(model.predict(strangers) - later["price"]) < 0.15
    low, high = model.predict_interval(later).T
    assert np.mean((low <= sales[n_rows:]) & (sales[n_rows:] <= high)) == pytest.approx(0.9, abs=0.05)
    assert np.diff(model.predict_interval(strangers)).mean() > 3 * np.mean(high - low)

    model.save(tmp_path / "model.npz")
    as_typed = later.assign(shop_id=later["shop_id"].astype(str))
    for other in (ml.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        for table in (as_typed, pl.from_pandas(later), dd.from_pandas(later, npartitions=3)):
            np.testing.assert_allclose(np.asarray(other.predict_interval(table)), np.c_[low, high], atol=1e-6)


def test_groups_follow_their_rows_through_a_sample_missing_labels_and_weights():
    frame, sales = shops(1500, 50)
    weights = np.arange(1500) % 4 / 2
    some = np.where(np.arange(1500) % 3, sales, np.nan)
    model = ml.MetricRegressor(max_rows=700).fit(frame, some, weights, groups=frame["shop_id"].to_numpy())
    assert model.score(frame[::3], sales[::3]) > 0.95


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_drift_is_not_reported_as_skill(newest_first):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=600), "x": rng.normal(size=600)})
    cycle = np.sin(np.arange(600) / 11) + 0.1 * rng.normal(size=600)
    order = slice(None, None, -1 if newest_first else 1)
    metric = ml.AutoMetric().fit(frame[order], cycle[order])
    assert metric.report_.attrs["held_out"] == "later rows, by 'day'"
    assert max(said(metric), said(ml.AutoMetric(cv=TimeSeriesSplit(3)).fit(frame, cycle))) < 0.2
    assert said(ml.AutoMetric(cv=KFold(shuffle=True, random_state=0)).fit(frame, cycle)) > 0.7


def test_a_measurement_of_each_group_is_no_id_but_the_given_values_are():
    rng = np.random.default_rng(0)
    store = rng.integers(40, size=400)
    frame = pd.DataFrame({"area": rng.permutation(500)[store], "code": 7 * store, "x": rng.normal(size=400)})
    assert list(ml.AutoMetric().fit(frame, frame["area"] + 30 * frame["x"], groups=7 * store).dropped_) == ["code"]


def test_two_crossed_ids_both_give_their_levels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"user_id": rng.integers(50, size=900), "item_id": rng.integers(45, size=900), "x": rng.normal(size=900)}
    )
    rating = rng.normal(size=50)[frame["user_id"]] + rng.normal(size=45)[frame["item_id"]] + frame["x"]
    assert ml.MetricRegressor().fit(frame[:700], rating[:700]).score(frame[700:], rating[700:]) > 0.9


@pytest.mark.parametrize("metric", [None, StandardScaler()], ids=repr)
def test_a_known_group_is_calibrated_as_one_and_explained_against_a_stranger(metric):
    frame, sales = shops(600, 40)
    model = ml.MetricRegressor(metric).fit(frame[:450], sales[:450], groups="shop_id")
    assert np.diff(model.predict_interval(frame[450:])).mean() < 1.2
    stranger = frame[:1].drop(columns="shop_id")
    np.testing.assert_allclose(
        model.explain(frame[1:4], stranger).sum(axis=1), model.predict(frame[1:4]) - model.predict(stranger), atol=1e-5
    )


def test_a_forecast_for_a_panel_has_a_wider_interval_than_a_gap_in_it():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "firm_id": np.repeat(np.arange(40), 25),
            "year": np.tile(np.arange(2000, 2025), 40),
            "x": rng.normal(size=1000),
        }
    )
    walks = rng.normal(size=(40, 25)).cumsum(axis=1).ravel() + frame["x"]
    past = frame["year"] < 2021
    low, high = ml.MetricRegressor().fit(frame[past], walks[past]).predict_interval(frame[~past]).T
    assert walks[~past].between(low, high).mean() > 0.8


@pytest.mark.parametrize("copied", [False, True], ids=["weighted", "copied"])
def test_a_few_rows_that_count_many_times_are_still_few(copied):
    rows = np.repeat(np.arange(60), 10 if copied else 1)
    model = ml.MetricRegressor().fit(NEW[["a", "b"]].iloc[rows], NEW_Y[rows], None if copied else np.full(60, 10))
    low, high = model.predict_interval(NEW[["a", "b"]]).T
    assert np.mean((low <= NEW_Y) & (high >= NEW_Y)) > 0.8


@pytest.mark.parametrize("seed", range(6))
def test_nothing_is_noticed_among_independent_rows(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(300, 1 + seed))).add_prefix("x")
    frame = frame.assign(town=rng.choice(list("abcdefghijklmnopqrst"), 300), rooms=rng.integers(20, size=300))
    target = frame["x0"] + 0.1 * seed * rng.normal(size=300)
    for order in (frame.index, target.argsort(), frame["town"].argsort(), frame["rooms"].argsort()):
        assert ml.compare(frame.iloc[order], target.iloc[order], learners=[]).attrs["held_out"] == "rows at random"


def test_small_tight_classes_are_not_taken_for_copies():
    metric = ml.AutoMetric(target="classes").fit(X, WHO)
    assert metric.report_.attrs["held_out"] == "rows at random"
    with pytest.raises(ValueError, match="Each class of y lies in one of the groups"):
        ml.AutoMetric(target="classes").fit(X, WHO, groups=WHO)


@pytest.mark.parametrize("learner", [ml.RFM(), ml.MLKR(), ml.GPMetric()], ids=repr)
def test_a_learner_takes_a_repeated_row_once(learner):
    once = learner.fit(NEW[:120], NEW_Y[:120]).components_
    np.testing.assert_allclose(learner.fit(pd.concat([NEW[:120]] * 3), np.tile(NEW_Y[:120], 3)).components_, once)


def test_a_search_routes_its_groups_to_the_fit():
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(ml.MetricRegressor(), {"random_state": [0]}, cv=GroupKFold(2)).fit(X, y, groups=WHO)
    assert search.best_estimator_.metric_.report_.attrs["held_out"] == "whole groups"


def test_compare_holds_out_groups_by_name_and_by_value_alike():
    by_name = ml.compare(X.assign(who=WHO), y, groups="who", learners=[ml.GPMetric()], cv=3)
    by_value = ml.compare(X, y, groups=WHO, learners=[ml.GPMetric()], cv=3)
    np.testing.assert_allclose(by_name["r2"], by_value["r2"])
    assert by_name["r2"].max() < 0.5 < ml.compare(X, y, learners=[], cv=KFold(shuffle=True, random_state=0))["r2"].min()


@pytest.mark.parametrize("fit", [ml.AutoMetric().fit, ml.MetricRegressor().fit, ml.compare])
@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (WHO[:-1], "each of the 400 rows"),
        ("who", "groups names 'who', but X has no such column"),
        (0 * WHO, "only one group"),
    ],
)
def test_bad_groups_are_refused(fit, groups, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y, groups=groups)


def test_a_metric_file_names_nobody(tmp_path):
    frame, sales = shops(300, 5)
    frame["owner"] = frame["shop_id"].map("Ann Smith {}".format)
    frame["sent to"] = np.resize(["ann@example.org", "bob@example.org"], 300)
    ml.AutoMetric().fit(frame, sales).save(tmp_path / "metric.npz")
    with np.load(tmp_path / "metric.npz") as archive:
        text = " ".join(str(archive[entry]) for entry in archive if archive[entry].dtype.kind == "U")
    assert not any(word in text for word in ("Smith", "example.org", "5000011"))


def test_the_order_of_tied_rows_does_not_change_a_score():
    rng = np.random.default_rng(0)
    flags = rng.integers(2, size=(900, 3))
    labels = rng.random(900) < 0.2 + 0.5 * flags[:, 0]
    orders = (np.arange(900), np.argsort(labels))
    assert np.ptp([ml.AutoMetric().fit(flags[each], labels[each]).report_["score"].iloc[0] for each in orders]) < 0.05
    assert (
        np.ptp([ml.compare(flags[each], labels[each], learners=[])["neighbor_error"].iloc[0] for each in orders]) < 0.03
    )
    votes = ml.MetricClassifier(StandardScaler(), rule="vote").fit(flags[orders[1]], labels[orders[1]])
    assert votes.score(flags, labels) > 0.7

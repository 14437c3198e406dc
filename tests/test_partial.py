"""Rows without a label, and labels beside listed judgements."""

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import oracles
import pandas as pd
import pytest
from learners import DISSIMILAR, FRAME, LEARNERS, SIMILAR, X, accuracy, each_learner, taken_by, y
from scipy.spatial.distance import pdist
from sklearn.base import clone

import metriclearn as ml

model = each_learner(parameter="unlabeled")
joining_model = each_learner(parameter="label_weight")
HAS_LABEL = np.arange(len(y)) % 3 == 0
ROWS = np.flatnonzero(HAS_LABEL)
SOME = np.where(HAS_LABEL, y, -1)


def test_every_learner_takes_unlabelled_rows():
    assert all("unlabeled" in kind().get_params() for kind in LEARNERS)


def test_unlabelled_rows_that_add_nothing_change_nothing(model):
    twice = np.r_[X, X], np.r_[np.full(len(y), -1), y]
    expected = pdist(clone(model).fit(X, y).transform(X))
    np.testing.assert_allclose(pdist(model.set_params(unlabeled=-1).fit(*twice).transform(X)), expected, rtol=0.02)


def test_unlabelled_rows_set_the_scales(model):
    if type(model) in (ml.RFM, ml.GPMetric):  # with classes, they take their scales from within them
        model.set_params(target="numbers")
    wider = np.where(HAS_LABEL[:, None], X, X + (X - X.mean(axis=0)) * 30 * np.eye(13)[6])
    few = np.where(np.arange(len(y)) % 15 == 0, y, -1)
    model.set_params(unlabeled=-1)
    plain, widened = (
        np.diag(clone(model).fit(rows, few).get_mahalanobis_matrix()) * X.var(axis=0) for rows in (X, wider)
    )
    assert widened[6] / widened.sum() < 0.7 * plain[6] / plain.sum()


@pytest.mark.parametrize(
    ("labels", "mark"),
    [
        (np.where(HAS_LABEL, y, np.nan), np.nan),
        (np.where(HAS_LABEL, y, None), -1),
        (np.where(HAS_LABEL, np.array(list("abc"))[y], "-1"), -1),
        (pd.Series(np.where(HAS_LABEL, np.array(list("abc"))[y], "?"), dtype="category"), "?"),
        (pd.array(np.where(HAS_LABEL, y, None), dtype="Int64"), -1),
        (SOME.tolist(), -1.0),
        (SOME.astype(np.uint8), -1),
    ],
)
def test_every_kind_of_mark_gives_one_metric(labels, mark):
    expected = ml.ITML(unlabeled=-1).fit(X, SOME).components_
    np.testing.assert_array_equal(ml.ITML(unlabeled=mark).fit(X, labels).components_, expected)


@pytest.mark.parametrize("model", [ml.PGDM(tol=1e-6), ml.DMLEig(tol=1e-6), ml.SDML(tol=1e-6)], ids=repr)
def test_some_labels_are_the_pairs_that_they_imply(model):
    similar, dissimilar = (ROWS[pairs] for pairs in oracles.pairs_from(y[ROWS]))
    expected = clone(model).fit(X, similar=similar, dissimilar=dissimilar).certificate_.objective
    assert model.set_params(unlabeled=-1).fit(X, SOME).certificate_.objective == pytest.approx(expected, rel=1e-5)


def test_stored_row_numbers_are_those_of_the_whole_table():
    model = ml.LMNN(unlabeled=-1, keep_multipliers=True).fit(X, SOME)
    np.testing.assert_array_equal(SOME[model.targets_], np.repeat(SOME[:, None], 3, axis=1))
    assert np.equal(model.targets_[~HAS_LABEL].T, np.flatnonzero(~HAS_LABEL)).all()
    anchors, targets, impostors = SOME[model.certificate_.multipliers[0].T]
    assert ((anchors == targets) & (anchors != impostors) & (impostors >= 0)).all()
    dirty = X.copy()
    dirty[30, 2] = -999
    with pytest.warns(ml.DataWarning, match="row 30, column 2"):
        ml.RCA(unlabeled=-1).fit(dirty, SOME)


def test_a_sample_keeps_the_few_labelled_rows():
    table = pd.concat([FRAME] * 30, ignore_index=True).assign(y=np.r_[SOME, np.full(29 * len(y), -1)])
    frame = dd.from_pandas(table, npartitions=4)
    for rows, labels in [(table[FRAME.columns], table["y"]), (frame[list(FRAME.columns)], frame["y"])]:
        assert set(ROWS) <= set(ml.PGDM(unlabeled=-1, max_rows=100).fit(rows, labels).sample_indices_)
    beside_pairs = ml.PGDM(unlabeled=-1, max_rows=100).fit(table[FRAME.columns], table["y"], similar=[(1, 2)])
    assert {*ROWS, 1, 2} <= set(beside_pairs.sample_indices_)


def test_too_few_labels_are_named(model):
    with pytest.raises(ValueError, match="unlabeled=-1 in all but 1 row"):
        model.set_params(unlabeled=-1).fit(X, np.r_[0, np.full(len(y) - 1, -1)])


@pytest.mark.parametrize("kind", [ml.AutoMetric, ml.MetricClassifier, ml.MetricRegressor])
def test_auto_metric_and_the_predictors_take_the_mark_for_a_null(kind):
    marked, nulls = kind(unlabeled=-1).fit(X, SOME), kind().fit(X, np.where(HAS_LABEL, y, np.nan))
    answer = "predict" if hasattr(marked, "predict") else "transform"
    np.testing.assert_allclose(getattr(marked, answer)(X), getattr(nulls, answer)(X))


def test_the_adapter_leaves_unlabelled_rows_out():
    expected = ml.CosineAdapter().fit(X[ROWS], y[ROWS]).transform(X)
    np.testing.assert_array_equal(ml.CosineAdapter(unlabeled=-1).fit(X, SOME).transform(X), expected)


@pytest.mark.parametrize("kind", [ml.AutoMetric, ml.CosineAdapter])
def test_labels_that_would_be_ignored_are_refused(kind):
    with pytest.raises(ValueError, match="not from both"):
        kind(unlabeled=-1).fit(X, SOME, similar=SIMILAR)
    with pytest.warns(UserWarning, match="y is ignored"):
        kind().fit(X, y, similar=SIMILAR)


def crossing_groups():
    """Column 0 parts two labelled classes. Column 1 parts two other groups, of which only judgements speak."""
    rng = np.random.default_rng(0)
    group = np.arange(400) % 4
    rows = rng.normal(size=(400, 12))
    rows[:, 0] += 1.5 * np.array([-1, 1, 0, 0])[group]
    rows[:, 1] += 1.5 * np.array([0, 0, -1, 1])[group]
    anchors = rng.choice(np.flatnonzero(group > 1), 300)
    mates, strangers = ((anchors + 4 * rng.integers(1, 99, 300)) % 400 ^ flip for flip in (0, 1))
    judged = {"similar": np.c_[anchors, mates], "dissimilar": np.c_[anchors, strangers]}
    judged |= {"triplets": np.c_[anchors, mates, strangers], "quadruplets": np.c_[anchors, mates, anchors, strangers]}
    return rows, np.where(group < 2, group, -1), judged


def test_labels_and_judgements_both_teach(joining_model):
    rows, labels, judged = crossing_groups()
    judged = taken_by(joining_model, judged)
    model = joining_model.set_params(unlabeled=-1)

    def leads(model):
        weights = np.diag(model.get_mahalanobis_matrix())
        return weights[:2] / weights[2:].mean()

    both = leads(clone(model).fit(rows, labels, **judged))
    only_labels = leads(clone(model).fit(rows, labels))
    only_judged = leads(clone(model).set_params(label_weight=0).fit(rows, labels, **judged))
    np.testing.assert_array_equal(only_judged, leads(clone(model).fit(rows, **judged)))
    if type(model) is not ml.RCA:  # which never learns what parts classes
        assert both[0] / both[1] > 1.1 * only_judged[0] / only_judged[1]
        assert both[1] / both[0] > 1.1 * only_labels[1] / only_labels[0]


@pytest.mark.filterwarnings("ignore:LMNN's optimum")
def test_all_the_labels_may_join_a_few_judgements(joining_model):
    few = {
        "similar": SIMILAR[:2],
        "dissimilar": DISSIMILAR[:2],
        "triplets": [(0, 1, 99)],
        "quadruplets": [(0, 1, 0, 99)],
    }
    few = taken_by(joining_model, few)
    ignored = pdist(clone(joining_model).fit(X, y, **few).transform(X))
    joined = joining_model.set_params(label_weight=1).fit(X, y, **few).transform(X)
    assert accuracy(joined) > 0.94
    assert np.corrcoef(ignored, pdist(joined))[0, 1] < 0.99


def test_a_stream_takes_some_labels_and_some_pairs():
    assert ml.POLA(unlabeled=-1).partial_fit(X, SOME).n_iter_ == 10 * len(ROWS)
    assert ml.POLA(unlabeled=-1).partial_fit(X, SOME, similar=[(1, 2)]).n_iter_ == 10 * len(ROWS) + 1
    assert ml.POLA().partial_fit(X, y, similar=[(1, 2)]).n_iter_ == 1
    with pytest.raises(ValueError, match="two labels or a pair"):
        ml.POLA(unlabeled=-1).partial_fit(X, np.full(len(X), -1))


def test_faint_labels_leave_the_given_pairs_their_weight():
    model = ml.ITML(1, prior="standardized", bounds=(2, 6), tol=1e-6)
    alone = model.fit(X, similar=SIMILAR, dissimilar=DISSIMILAR).certificate_.objective
    beside = (
        model.set_params(label_weight=1e-9).fit(X, y, similar=SIMILAR, dissimilar=DISSIMILAR).certificate_.objective
    )
    assert beside == pytest.approx(alone, rel=1e-5)


@pytest.mark.parametrize("kind", [ml.GMML, ml.SCML])
def test_labels_beside_a_judgement_still_heed_n_neighbors(kind):
    one = taken_by(kind(), {"similar": [(1, 2)], "triplets": [(1, 2, 100)]})
    few, many = (pdist(kind(n_neighbors=k, unlabeled=-1).fit_transform(X, SOME, **one)) for k in (1, 15))
    assert np.corrcoef(few, many)[0, 1] < 0.999


@pytest.mark.parametrize(
    ("labels", "mark"), [(SOME, -1), (SOME + 1, 0), (np.where(HAS_LABEL, y, np.nan), np.nan), (SOME.astype(str), -1)]
)
def test_compare_leaves_out_the_rows_without_a_label(labels, mark):
    expected = ml.compare(X[ROWS], y[ROWS], learners=[ml.GMML()], cv=2).drop(columns="seconds")
    for settings in ({"learners": [ml.GMML(unlabeled=mark)]}, {"learners": [ml.GMML()], "unlabeled": mark}):
        pd.testing.assert_frame_equal(ml.compare(X, labels, cv=2, **settings).drop(columns="seconds"), expected)


def test_compare_follows_splits_past_the_rows_without_a_label():
    def halves(rows):
        sides = [np.flatnonzero(rows % 2 == side) for side in (0, 1)]
        return [sides, sides[::-1]]

    found = ml.compare(X, SOME, unlabeled=-1, learners=[], cv=halves(np.arange(len(X))))
    expected = ml.compare(X[ROWS], y[ROWS], learners=[], cv=halves(ROWS))
    pd.testing.assert_frame_equal(found.drop(columns="seconds"), expected.drop(columns="seconds"))


def test_the_mark_is_not_drawn_as_a_class():
    ax = ml.plot_rows(X, SOME, metric=ml.RCA(unlabeled=-1).fit(X, SOME))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1", "2", "no label"]
    plt.close(ax.figure)

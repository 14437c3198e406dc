"""Tables and labels as people have them: the right metric, or a warning that names the cause."""

import warnings

import numpy as np
import oracles
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learners import FRAME, X, accuracy, each_learner, for_classes, taken_by, y
from scipy.spatial.distance import pdist
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier

from metriclearn import LMNN, PGDM, POLA, RCA, AutoMetric, DataWarning, DMLEig, Mahalanobis

learner = each_learner()
pair_learner = each_learner(argument="similar")


def quietly(fit, *arguments, **keywords):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return fit(*arguments, **keywords)


def with_row(value):
    dirty = X.copy()
    dirty[7] = value
    return dirty


# Outlying values


@pytest.mark.parametrize("value", [-999, 99999, 1e9, -1e12])
def test_a_row_of_fill_values_costs_little(learner, value):
    with pytest.warns(DataWarning, match="row 7, column 0"):
        learner.fit(with_row(value), y)
    assert accuracy(learner.transform(X)) > 0.9


@pytest.mark.parametrize("value", [-9999, 1e20, 3.4e38, 1e300])
def test_one_outlying_value_is_named_and_spoils_no_other_column(learner, value):
    dirty = FRAME.copy()
    dirty.loc[30, "c3"] = value
    with pytest.warns(DataWarning, match="row 30, column 'c3'"):
        learner.fit(dirty, y)
    assert accuracy(learner.transform(FRAME)) > 0.9


def test_the_warning_comes_before_the_fit(learner, monkeypatch):
    monkeypatch.setattr(type(learner), "_store_factor", None)
    with warnings.catch_warnings(action="error"), pytest.raises(DataWarning):
        learner.fit(with_row(-999), y)


def test_whitening_and_a_batch_name_an_outlier():
    with pytest.warns(DataWarning, match="row 7"):
        white = Mahalanobis().fit(with_row(-999))
    np.testing.assert_allclose(np.cov(white.transform(np.delete(X, 7, axis=0)).T), np.eye(13), atol=1e-8)
    with pytest.warns(DataWarning, match="row 7"):
        POLA().partial_fit(X, y).partial_fit(with_row(-999), y)


@pytest.mark.parametrize("value", [-999, 1e9])
def test_an_outlier_in_no_pair_is_harmless(pair_learner, value):
    similar, dissimilar = (pairs[(pairs != 7).all(axis=1)][::40] for pairs in oracles.pairs_from(y))
    judgements = taken_by(pair_learner, {"similar": similar, "dissimilar": dissimilar})
    clean = pdist(pair_learner.fit(X, **judgements).transform(X))
    with warnings.catch_warnings(action="error"):
        pair_learner.fit(with_row(value), **judgements)
    assert np.corrcoef(clean, pdist(pair_learner.transform(X)))[0, 1] > 0.99


@pytest.mark.parametrize("value", [-999, -99, 99, 9999])
@pytest.mark.parametrize("every", [2, 5, 13])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_fill_value_in_a_flag_is_named(value, every, sign):
    flag = sign * (np.arange(len(X)) % every == 0)
    flag[31] = value
    with pytest.warns(DataWarning, match="row 31, column 13"):
        RCA().fit(np.column_stack([X, flag]), y)


def test_the_largest_number_as_a_fill_value_is_named(learner):
    dirty = X.copy()
    dirty[30, 3] = np.finfo(float).max
    with warnings.catch_warnings(action="error"), pytest.raises(DataWarning, match="row 30, column 3"):
        learner.fit(dirty, y)
    assert quietly(learner.fit, dirty, y).skipped_rows_.tolist() == [30]
    dirty[:9, 3] = np.finfo(float).max / np.arange(1, 10)  # too many and too different to be fill values
    with pytest.raises(ValueError, match=r"row 0, column 3 .* too large"):
        quietly(LMNN().fit, dirty, y)


def test_an_outlying_point_is_not_called_a_row():
    points = X[[[0, 1], [2, 3], [60, 61]]]
    points[1, 1, 2] = -999
    with pytest.warns(DataWarning, match="A point that is not a row of X has -999 in column 2"):
        RCA().fit(X, similar=points)


def test_a_rare_class_that_lies_far_out_is_not_taken_for_outliers():
    rare = np.arange(len(X)) < 6
    with warnings.catch_warnings(action="error"):
        RCA().fit(X + 100 * np.outer(rare, np.eye(13)[2]), np.where(rare, 3, y))


# Bounds


def badly_scaled_problem(seed, kind, size):
    """Clean classes, and a linear image of them with extreme scales. With no ridge, both have the same optimum."""
    rows, labels = oracles.classes(seed, n=24)
    rng = np.random.default_rng(seed)
    if kind == "outlier":
        return rows, np.r_[rows, size * rng.normal(size=(1, 3))], labels
    if kind == "near copies":
        return rows, np.column_stack([rows[:, 0], rows[:, :1] + rows[:, 1:] / size]), labels
    return rows, rows * size ** rng.uniform(-1, 1, size=3), labels


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from(["outlier", "near copies", "units"]), st.floats(0, 12))
def test_a_bound_is_true_or_withheld_at_any_scale(seed, kind, digits):
    clean, extreme, labels = badly_scaled_problem(seed, kind, 10**digits)
    similar, dissimilar = oracles.pairs_from(labels)
    triplets = oracles.triplets_from(labels, (np.arange(24)[:, None] + 3) % 24)
    slack = 1e-4 + 1e-15 * 10**digits  # the solver's, and what rounding the extreme rows has moved the optimum
    for model, side, optimum in [
        (LMNN(ridge=0), {"triplets": triplets}, oracles.lmnn(clean, triplets)),
        (PGDM(0, ridge=0), {"similar": similar, "dissimilar": dissimilar}, oracles.pgdm(clean, similar, dissimilar)),
        (
            DMLEig(ridge=0),
            {"similar": similar, "dissimilar": dissimilar},
            oracles.dml_eig(clean, similar, dissimilar, 0.1),
        ),
    ]:
        proof = quietly(model.fit, extreme, **side).certificate_
        low, high = sorted([proof.objective, proof.bound])
        assert low * (1 - slack) <= optimum <= high * (1 + slack)
        assert proof.converged or (proof.withheld and digits > 8)


@pytest.mark.parametrize("value", [1e6, 1e9, 1e12, 1e15, 1e30])
def test_a_huge_row_gives_no_false_bound(value):
    dirty = with_row(value)
    model = quietly(LMNN(ridge=0, n_passes=1).fit, dirty, y)
    differences = dirty[:, 1:] - dirty[:, :1]  # a linear map of the rows that takes the huge one to zero
    rival = quietly(LMNN(ridge=0, n_passes=1).fit, differences, y, targets=model.targets_)
    reached = oracles.lmnn_loss(differences, oracles.triplets_from(y, model.targets_), rival.get_mahalanobis_matrix())
    assert model.certificate_.bound <= reached
    assert model.certificate_.converged or value > 1e12


@pytest.mark.parametrize("faint", [1e-6, 1e-12, 1e-30])
def test_a_faint_difference_in_a_free_direction_withholds_the_bound(faint):
    rows, labels = oracles.classes(0)
    marked = np.column_stack([rows, (labels == 0) + faint * (labels == 1)])  # stretched enough, it parts every class
    with pytest.warns(ConvergenceWarning, match="gives no bound"):
        proof = LMNN(ridge=0, keep_multipliers=True).fit(marked, labels).certificate_
    assert (proof.bound, proof.converged, proof.multipliers) == (-np.inf, False, None)
    assert all(step.bound == -np.inf for step in proof.history)
    assert "nothing is proved" in proof._repr_html_()


def test_two_far_halves_are_not_silently_flattened():
    halves = np.r_[X, X + 1e12]
    with pytest.warns(DataWarning, match="too faint"):
        RCA().fit(halves, np.r_[y, y + 3])
    with pytest.warns(DataWarning, match="too faint"):
        Mahalanobis().fit(halves)


# Embeddings


@pytest.mark.parametrize("precision", [np.float16, np.float32, np.float64])
def test_dead_columns_of_an_embedding_get_no_weight(learner, precision):
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 5
    rows = (1.5 * rng.normal(size=(5, 16))[labels] + rng.normal(size=(300, 16))) * np.r_[1e-32, 1e-7, np.ones(14)]
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(precision)
    rows[5] = 0  # an empty text
    learner.fit(rows[:200], labels[:200])
    assert not learner.components_[:, :2].any()
    neighbours = KNeighborsClassifier(3).fit(learner.transform(rows[:200]), labels[:200])
    assert neighbours.score(learner.transform(rows[200:] + 1e-5 * rng.normal(size=(100, 16))), labels[200:]) > 0.95


@pytest.mark.parametrize("large", ["constant", "one-hot", "angle", "position", "timestamp"])
def test_faint_columns_count_beside_large_ones_in_other_units(large):
    turn = np.random.default_rng(0).uniform(0, 7, size=len(X))
    columns = {
        "constant": np.full(len(X), 1e6),
        "one-hot": np.eye(7)[turn.astype(int)],
        "angle": np.column_stack([np.sin(turn), np.cos(turn)]),
        "position": np.column_stack([np.sin(turn) * np.cos(9 * turn), np.sin(turn) * np.sin(9 * turn), np.cos(turn)]),
        "timestamp": 1.7e9 + turn,
    }
    table = np.column_stack([1e-12 * X, columns[large]])
    assert accuracy(RCA().fit_transform(table, y)) > 0.9


# Coordinates


def test_a_diagonal_metric_keeps_the_order_of_the_columns():
    assert Mahalanobis.from_matrix(np.diag([0.25, 0, 1])).transform([[1, 5, 10]]).tolist() == [[0.5, 0, 10]]
    padded = np.column_stack([np.ones(len(X)), X])
    model = PGDM(diagonal=True).fit(padded, y)
    np.testing.assert_allclose(model.transform(padded), padded * np.sqrt(np.diag(model.get_mahalanobis_matrix())))
    kept = PGDM(diagonal=True, n_components=4).fit(padded, y).components_.argmax(axis=1)
    assert (np.diff(kept) > 0).all()


def test_the_distance_function_refuses_a_row_of_another_length():
    for other in ([1.0], 1.0, X[:2]):
        with pytest.raises(ValueError, match="row of 13 values"):
            RCA().fit(X, y).get_metric()(X[0], other)


# Labels

NAMES = np.array(["barolo", "grignolino", "barbera"], dtype=object)[y]
ODD_ROWS = np.arange(len(y)) % 9 == 0


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (np.where(ODD_ROWS, -1, y), "y is -1 in 20 row"),
        (np.where(ODD_ROWS, -1.0, y > 0), "y is -1.0"),
        (np.where(ODD_ROWS, "-1", NAMES), "y is '-1'"),
        (np.where(ODD_ROWS, "", NAMES), "y is ''"),
        (np.where(ODD_ROWS, -100, y), "y is -100"),
        (np.where(ODD_ROWS, "N/A", NAMES), "y is 'N/A'"),
        (np.where(ODD_ROWS & (y == 0), "0.0", y.astype(str)), "both '0.0' and '0'"),
        (np.where(ODD_ROWS & (y == 0), "barolo ", NAMES), "both 'barolo ' and 'barolo'"),
        (np.where(ODD_ROWS & (y == 0), "Barolo", NAMES), "both 'Barolo' and 'barolo'"),
        (X[:, 4].astype(int), "looks continuous"),
    ],
)
def test_labels_that_may_not_be_classes_are_named(learner, labels, said):
    if said == "looks continuous" and "target" in learner.get_params():
        assert learner.fit(X, labels).target_ == "numbers"
        return
    with pytest.warns(DataWarning, match=said):
        for_classes(learner).fit(X, labels)


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize(
    "labels",
    [np.ma.masked_array(y, ODD_ROWS), pa.table({"y": pa.array(np.where(ODD_ROWS, None, NAMES)).dictionary_encode()})],
)
def test_a_masked_or_null_label_is_missing(labels):
    with pytest.raises(ValueError, match="missing label in row 0"):
        RCA().fit(X, labels)


def test_consecutive_ids_of_sorted_rows_are_names():
    with warnings.catch_warnings(action="error"):
        RCA().fit(X, np.arange(len(X)) // 2)


def test_amounts_that_no_column_predicts_are_named():
    rows, amounts = load_diabetes(return_X_y=True)
    with pytest.warns(DataWarning, match="looks continuous"):
        RCA().fit(rows, np.random.default_rng(0).permutation(amounts))


@pytest.mark.parametrize(
    "labels",
    [np.where(y, 1, -1), y - 2, np.array(["a", "A", "b"])[y], np.random.default_rng(0).permutation(178) // 2 * 7],
)
def test_ordinary_labels_draw_no_warning(labels):
    with warnings.catch_warnings(action="error"):
        RCA().fit(X, labels)


@pytest.mark.parametrize(
    "tags", [np.eye(3)[y], pd.get_dummies(y), [{label, 5} for label in y], pd.Series([[0, 1][:label] for label in y])]
)
def test_tags_are_refused_with_a_way_out(tags):
    with pytest.raises(ValueError, match=r"argmax.*share a tag"):
        RCA().fit(X, tags)


class Scalar:
    """As a tensor of no dimensions is: it has `tolist`, and hashes by identity."""

    def __init__(self, value):
        self.value = value

    def tolist(self):
        return self.value


def test_a_list_of_tensors_is_a_list_of_labels():
    tensors = [Scalar(int(label)) for label in y]
    np.testing.assert_array_equal(RCA().fit(X, tensors).components_, RCA().fit(X, y).components_)


def test_pandas_own_null_is_missing_in_an_array_too():
    table = pd.DataFrame({"size": pd.array([*np.linspace(1, 2, 39), None], "Float64"), "kind": ["a", "b"] * 20})
    np.testing.assert_allclose(*(AutoMetric().fit_transform(each) for each in (table.to_numpy(), table)))

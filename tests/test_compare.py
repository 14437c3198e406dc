"""`compare` against scores computed by other means, and on awkward input."""

import warnings
from types import SimpleNamespace

import numba
import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score, cohen_kappa_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import embeddings, flats

from metriclearn import LMNN, PGDM, DataWarning, compare
from metriclearn.tools import compare as compare_module

pytestmark = pytest.mark.filterwarnings("ignore:.* is left out")
X, y = make_blobs(60, n_features=3, centers=3, cluster_std=4, random_state=0)
PAIRS = np.random.default_rng(0).permutation(np.column_stack(np.triu_indices(60, 1)))[:120]
SAME = y[PAIRS[:, 0]] == y[PAIRS[:, 1]]
S, D = PAIRS[SAME], PAIRS[~SAME]
CV = KFold(3, shuffle=True, random_state=1)


def scores(*data, learners=(), cv=3, **options):
    return compare(*data, learners=learners, cv=cv, **options).drop(columns="seconds")


class Identity(TransformerMixin, BaseEstimator):
    def transform(self, X):
        return X


def test_label_scores_match_scikit_learn_and_the_surveys_formula():
    X, y = load_wine(return_X_y=True)
    table = scores(X, y, learners=[PGDM()], cv=CV, n_neighbors=1)
    for name, step in [("Euclidean", None), ("Standardised", StandardScaler()), ("PGDM", PGDM())]:
        errors = 1 - cross_val_score(make_pipeline(step, KNeighborsClassifier(1)), X, y, cv=CV)
        vote = make_pipeline(step, KNeighborsClassifier(1))
        balanced = 1 - cross_val_score(vote, X, y, cv=CV, scoring="balanced_accuracy")
        rand, adjusted = [], []
        for train, test in CV.split(X):
            found = make_pipeline(step, KMeans(3, n_init=10, random_state=0)).fit(X[train], y[train]).predict(X[test])
            i, j = np.triu_indices(len(test), 1)
            rand.append(np.mean((found[i] == found[j]) == (y[test][i] == y[test][j])))
            adjusted.append(adjusted_rand_score(y[test], found))
        columns = (errors, balanced, rand, adjusted)
        expected = [value for each in columns for value in (np.mean(each), np.std(each, ddof=1))]
        assert table.loc[name, :"adjusted_rand_std"].tolist() == pytest.approx(expected)


def test_pair_scores_match_their_definitions():
    expected = []
    for train, test in CV.split(X):
        hidden = np.array([a in test or b in test for a, b in PAIRS])
        (i, j), same = PAIRS[hidden].T, SAME[hidden]
        distances = np.linalg.norm(X[i] - X[j], axis=1)
        found = KMeans(3, n_init=10, random_state=0).fit(X[train]).predict(X)
        together = found[i] == found[j]
        error = np.mean(distances[same, None] > distances[~same])
        expected.append([error, np.mean(together == same), cohen_kappa_score(together, same)])
    table = scores(X, similar=S, dissimilar=D, cv=CV, n_clusters=3)
    assert table.loc["Euclidean", ["pair_error", "rand", "adjusted_rand"]].tolist() == pytest.approx(
        np.mean(expected, axis=0)
    )


def test_a_learner_sees_only_training_rows_and_their_pairs_renumbered():
    seen = []

    class Spy(Identity):
        def fit(self, rows, y=None, *, similar=None):
            numbers = np.array([np.flatnonzero((row == X).all(axis=1))[0] for row in rows])
            seen.append((set(numbers), numbers[similar].tolist()))
            self.fitted_ = True
            return self

    scores(X, similar=S, dissimilar=D, learners=[make_pipeline("passthrough", make_pipeline(Spy()))], n_clusters=3)
    assert sorted(row for rows, _ in seen for row in set(range(60)) - rows) == list(range(60))
    for rows, similar in seen:
        assert similar == [pair for pair in S.tolist() if set(pair) <= rows]


def test_points_score_as_row_numbers_do():
    options = {"learners": [PGDM()], "n_clusters": 3}
    pd.testing.assert_frame_equal(
        scores(X, similar=X[S], dissimilar=X[D], **options), scores(X, similar=S, dissimilar=D, **options)
    )


def test_the_number_of_clusters_is_found_from_pairs():
    apart = X + 100 * np.eye(3)[y]
    assert scores(apart, similar=S, dissimilar=D).loc["Euclidean", "adjusted_rand"] == 1


def test_five_pairs_of_each_kind_are_enough():
    table = scores(X, similar=S[:5], dissimilar=D[:5], learners=None, cv=5, n_clusters=3)
    assert list(table.index) == ["Euclidean", "Standardised", "PCA", "PGDM", "DMLEig"]
    assert np.isfinite(table.to_numpy()).all()


def test_what_is_left_out_is_reported():
    with pytest.warns(UserWarning, match="NCA is left out: it needs labels"):
        table = compare(X, similar=S, dissimilar=D, cv=2, n_clusters=3)
    assert set(table.attrs["left_out"]) == {"LMNN", "LDA", "NCA"}


def test_nca_is_left_out_of_a_long_table():
    with pytest.warns(UserWarning, match="NCA is left out: it is too slow on 6,000 rows"):
        table = compare(*make_blobs(12_000, random_state=0), learners=[], cv=2)
    assert list(table.index) == ["Euclidean", "Standardised", "PCA", "LDA"]


def test_a_chosen_learner_that_fails_raises():
    with pytest.raises(ValueError, match=r"(?s)push_weight.*fitting mine"):
        compare(X, y, learners={"mine": LMNN(push_weight=2)})
    with pytest.raises(ValueError, match=r"(?s)needs labels.*LMNN"):
        compare(X, similar=S, dissimilar=D, learners=[LMNN()])


def test_compiling_is_not_charged(monkeypatch):
    class Compiles(Identity):
        def fit(self, X, y):
            numba.njit(lambda value: value + 1)(1)
            return self

    ticks = iter(range(0, 10**6, 1000))  # by this clock every fit takes exactly 1000 seconds
    monkeypatch.setattr(compare_module, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    seconds = compare(X, y, learners=[Compiles()], cv=2)["seconds"]
    assert seconds["Compiles"] < seconds["Euclidean"] == 1000


@pytest.mark.parametrize("form", [csr_array, pd.DataFrame, pl.DataFrame, np.ndarray.tolist])
def test_any_form_of_table_and_labels(form):
    pd.testing.assert_frame_equal(scores(form(X), np.array(list("cab"))[y]), scores(X, y))


def test_pipelines_see_column_names_and_change_nothing():
    frame, rows = pd.DataFrame(X, columns=list("abc")), X.copy()
    table = scores(frame, y, learners={"PCA": make_column_transformer(("passthrough", ["b"]))})
    assert table.loc["PCA (2)"].tolist() == scores(X[:, [1]], y).loc["Euclidean"].tolist()
    scores(rows, y, learners=[StandardScaler(copy=False)])
    assert (rows == X).all()


@pytest.mark.filterwarnings("ignore:.* no two rows of a class", "ignore:No method clearly")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labels", [np.r_[7, 8, 8, y[3:]], np.arange(60) // 3])
def test_classes_smaller_than_cv(labels):
    table = scores(X, labels, learners=None, cv=5)
    assert len(table) == 8
    assert np.isfinite(table.to_numpy()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either labels"),
        ({"y": y, "similar": S, "dissimilar": D}, "not both"),
        ({"similar": S}, "dissimilar is missing"),
        ({"similar": S[:1], "dissimilar": D}, "similar has too few pairs"),
        ({"y": y[1:]}, "59 labels"),
        ({"y": np.arange(60) == 0}, "one class"),
        ({"y": y, "cv": 1}, "cv must"),
        ({"y": y, "cv": 100}, "Lower cv"),
        ({"y": y, "cv": [(range(40), range(30, 60))] * 2}, "both train"),
        ({"y": y, "n_neighbors": 55}, "n_neighbors is 55"),
        ({"y": y, "n_clusters": 0}, "n_clusters"),
        ({"y": y, "learners": [LMNN]}, "learners must"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        compare(X, **options)


def test_folds_without_the_rare_class_do_not_flatter_the_balanced_error():
    labels = np.isin(np.arange(60), [0, 30])  # far apart, so a vote never finds either
    with pytest.warns(UserWarning, match="majority class: that is wrong on 3.3%|only one class") as said:
        table = scores(np.arange(60.0)[:, None], labels, cv=5)
    assert len(said) == 2
    assert table.loc["Euclidean", ["neighbor_error", "balanced_error"]].tolist() == pytest.approx([2 / 60, 0.5])


@pytest.mark.filterwarnings("ignore:.* is left out")
@pytest.mark.filterwarnings("error")
def test_a_rare_class_that_is_found_draws_no_warning():
    labels = np.arange(200) % 20 == 0
    rows = np.random.default_rng(0).normal(size=(200, 2)) + 20 * labels[:, None]
    assert scores(rows, labels)["balanced_error"].max() == 0


def test_pairs_of_noise_beat_no_guess():
    rng = np.random.default_rng(0)
    pairs = rng.permutation(np.column_stack(np.triu_indices(200, 1)))
    with pytest.warns(UserWarning, match="beats guessing|is left out") as said:
        scores(rng.normal(size=(200, 3)), similar=pairs[:400], dissimilar=pairs[400:800], n_clusters=2)
    assert "beats guessing" in str(said[-1].message)


def test_classes_that_are_held_out_whole_are_named():
    rows, labels = make_blobs(120, centers=6, random_state=0)
    with pytest.warns(UserWarning, match="100% of the held-out rows are of classes that their fold never trains on"):
        scores(rows, labels, cv=list(GroupKFold(3).split(rows, groups=labels)))


def test_an_outlier_is_named_once_by_its_number_in_the_table():
    rows = X.copy()
    rows[50, 1] = 99999
    with pytest.warns(DataWarning) as said:
        scores(rows, y, learners=[PGDM()])
    assert ["row 50, column 1" in str(each.message) for each in said] == [True]


@pytest.mark.filterwarnings("error:When `set_output`")
@pytest.mark.parametrize(
    "setting", [{"enable_metadata_routing": True}, {"transform_output": "pandas"}, {"transform_output": "polars"}]
)
@pytest.mark.parametrize("known", [{"y": y}, {"similar": S, "dissimilar": D, "n_clusters": 3}])
def test_the_settings_of_scikit_learn_change_no_score(setting, known):
    learners = [make_pipeline(StandardScaler(), PGDM())]
    plain = scores(X, learners=learners, **known)
    with config_context(**setting):
        pd.testing.assert_frame_equal(scores(X, learners=learners, **known), plain)


def test_copies_are_held_out_together_and_splits_that_part_them_draw_a_warning():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(60, 5)), np.arange(60) % 2
    copied = np.tile(noise, (4, 1)), np.tile(labels, 4)
    with pytest.warns(UserWarning, match="exact copy among the training rows"):
        assert compare(*copied, learners=[], cv=CV)["neighbor_error"].max() < 0.25
    with warnings.catch_warnings(action="ignore"):
        assert compare(*copied, learners=[])["neighbor_error"].min() > 0.3
    flags = rng.integers(2, size=(200, 4))
    with warnings.catch_warnings(action="error"):
        compare(flags, flags[:, 0] | flags[:, 1], learners=[])


def test_search_scores_are_those_of_brute_force_among_the_held_out_rows():
    expected = np.mean([oracles.retrieval(X[test], y[test]) for _, test in CV.split(X)], axis=0)
    assert scores(X, y, cv=CV).loc["Euclidean", ["recall_at_1", "map_at_r"]].tolist() == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_new_classes_are_hidden_whole_and_an_embedding_gets_cosine():
    E, topics = embeddings(300, topics=12)
    splits = list(GroupKFold(3).split(E, groups=topics))
    table = scores(E, topics, learners=None, cv=splits, new_classes=True, n_neighbors=1)
    recall, precision = np.mean([oracles.retrieval(E[test], topics[test]) for _, test in splits], axis=0)
    assert table.loc["Cosine", ["neighbor_error", "map_at_r"]].tolist() == pytest.approx([1 - recall, precision])
    assert table.loc["CosineAdapter", "map_at_r"] > precision + 0.1
    assert "Cosine" in scores(pd.DataFrame({"text": list(E * (1 + topics[:, None]))}), topics, new_classes=True).index
    for cv, message in [(CV, "hold out whole classes"), (12, "at least two classes")]:
        with pytest.raises(ValueError, match=message):
            compare(E, topics, cv=cv, new_classes=True)


def test_r2_matches_scikit_learn():
    numbers = X[:, 0] ** 2
    table = scores(X, numbers, learners=None, cv=CV)
    assert table.index.tolist() == ["Euclidean", "Standardised", "PCA", "RFM"]
    assert table.loc["Euclidean", "r2"] == pytest.approx(
        cross_val_score(KNeighborsRegressor(3), X, numbers, cv=CV).mean()
    )
    assert "r2" in scores(X, y, target="numbers")


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_a_raw_frame_reaches_the_learners_untouched(form):
    table, kind, _ = flats()
    given = form(table)

    class Spy(Identity):
        def fit(self, rows, y):
            assert type(rows) is type(given)
            assert list(rows.dtypes) == list(given.dtypes)
            return self

        def transform(self, rows):
            return np.asarray(rows[["area"]])

    assert "Spy" in scores(given, kind, learners=[Spy()]).index
    errors = scores(given, kind, learners=None)["neighbor_error"]
    assert errors["AutoMetric"] < errors["Standardised"] / 2


def test_binned_numbers_are_still_classes_and_learners_are_told_so():
    rows = np.random.default_rng(0).normal(size=(600, 2))
    bins = pd.qcut(rows[:, 0], np.linspace(0, 1, 26) ** 1.3, labels=False)
    told = []

    class Told(Identity):
        def __init__(self, target="auto"):
            self.target = target

        def fit(self, rows, y):
            told.append(self.target)
            self.fitted_ = True
            return self

    with pytest.warns(DataWarning, match="target='numbers'"):
        assert "neighbor_error" in scores(rows, bins, learners=[make_pipeline(Told())], cv=2)
    assert told == ["classes"] * 2


def test_an_id_among_numbers_is_named_and_unlabelled_rows_of_a_raw_frame_are_left_out():
    with pytest.warns(DataWarning, match="'row' of X looks like an id"):
        scores(pd.DataFrame(X).add_prefix("c").assign(row=np.arange(60)), y)
    table, kind, _ = flats()
    assert scores(table, kind.where(np.arange(300) % 3 > 0)).loc["Standardised", "neighbor_error"] < 0.3


def test_pca_of_a_raw_frame_does_not_magnify_its_rare_categories():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    notes = {f"note {number}": rng.choice([*"abcdef"], 300, p=[0.85] + [0.03] * 5) for number in range(8)}
    errors = scores(pd.DataFrame({"size": 3 * y + rng.normal(size=300), **notes}), y, learners=[])["neighbor_error"]
    assert errors["PCA"] < errors["Standardised"] + 0.03

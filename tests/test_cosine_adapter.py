"""`CosineAdapter` on embeddings with a nuisance that it should learn to ignore."""

import numpy as np
import oracles
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize
from tables import embeddings

from metriclearn import AutoMetric, CosineAdapter, DataWarning
from metriclearn.model_selection.folds import held_out_folds
from metriclearn.supervision.reader import Supervision

pytestmark = pytest.mark.filterwarnings("error::metriclearn.DataWarning")
E, TOPICS = embeddings()
NEW, _ = embeddings(seed=1)
ROWS = np.arange(len(E) - 20)
GIVEN = {
    "labels": {"y": TOPICS},
    "classes of two": {"y": np.arange(len(E)) // 40 * 20 + TOPICS},
    "pairs": {"similar": np.c_[ROWS, ROWS + 20]},
    "points": {"similar": E[np.c_[ROWS, ROWS + 20]]},
    "triplets": {"triplets": np.c_[ROWS, ROWS + 20, ROWS + 1 + ROWS % 19]},
}


@pytest.mark.parametrize("kind", GIVEN)
@pytest.mark.parametrize("n_components", [None, 12])
def test_it_beats_cosine_on_new_rows(kind, n_components):
    Z = CosineAdapter(n_components).fit(E, **GIVEN[kind]).transform(NEW)
    assert Z.shape == (len(NEW), n_components or 32)
    assert oracles.retrieval(Z, TOPICS)[1] > oracles.retrieval(NEW, TOPICS)[1] + 0.2


@pytest.mark.parametrize(("given", "kept"), [("f2", "f2"), ("f4", "f4"), ("f8", "f8"), ("i1", "f8")])
def test_rows_come_out_at_length_one_in_their_own_precision(given, kept):
    adapter = CosineAdapter().fit(E, TOPICS)
    rows = (100 * NEW).astype(given)
    for table in (rows, pd.DataFrame(rows), pd.Series(list(rows))):
        Z = adapter.transform(table)
        assert Z.dtype == kept
        np.testing.assert_allclose(np.linalg.norm(Z.astype(float), axis=1), 1, rtol=4 * np.finfo(kept).eps)


def test_lengths_and_dead_columns_do_not_matter():
    rng = np.random.default_rng(0)
    expected = CosineAdapter().fit(E, TOPICS).transform(NEW)
    scaled = CosineAdapter().fit(E * 2.0 ** rng.integers(-300, 300, size=(len(E), 1)), TOPICS).transform(NEW)
    np.testing.assert_allclose(scaled, expected, atol=1e-4)
    adapter = CosineAdapter().fit(np.c_[E, 1e-30 * rng.normal(size=len(E))], TOPICS)
    quiet, noisy = (adapter.transform(np.c_[NEW, size * rng.normal(size=len(E))]) for size in (0, 1e-7))
    np.testing.assert_allclose(noisy, quiet, atol=1e-5)


def test_fewer_rows_than_columns_lose_no_direction():
    rows, topics = embeddings(n=100, topics=10, d=300)
    adapter = CosineAdapter().fit(rows, topics)
    assert adapter.report_["chosen"].idxmax() != "cosine"
    assert np.linalg.matrix_rank(adapter.components_) == 300


def test_the_report_scores_cosine_as_brute_force_does():
    adapter = CosineAdapter(new_classes=True).fit(E[TOPICS < 4], TOPICS[TOPICS < 4])
    splits = [([0, other], np.setdiff1d([1, 2, 3], other)) for other in (1, 2, 3)]
    expected = [
        np.mean([oracles.retrieval(E[np.isin(TOPICS, half)], TOPICS[np.isin(TOPICS, half)]) for half in split])
        for split in splits
    ]
    assert np.isclose(expected, adapter.report_.loc["cosine", "score"]).any()


def test_distances_agree_however_they_are_asked_for():
    adapter = CosineAdapter().fit(E, TOPICS)
    Z = adapter.transform(NEW.astype(float))
    pairs = np.c_[ROWS, ROWS + 3][:50]
    expected = cdist(Z, Z)[tuple(pairs.T)]
    np.testing.assert_allclose(adapter.pair_distance(NEW[pairs]), expected)
    np.testing.assert_allclose(adapter.pair_distance(pairs, NEW), expected)
    by_number = adapter.calibrate_threshold(NEW, similar=GIVEN["pairs"]["similar"], dissimilar=pairs).threshold_
    by_point = adapter.calibrate_threshold(NEW[:1], similar=NEW[GIVEN["pairs"]["similar"]], dissimilar=NEW[pairs])
    assert by_point.threshold_ == pytest.approx(by_number)


def test_a_row_of_zeros_is_named():
    rows = E.copy()
    rows[7] = 0
    with pytest.warns(DataWarning, match="only zeros in row 7"):
        Z = CosineAdapter().fit_transform(rows, TOPICS)
    assert np.isfinite(Z).all()
    assert not Z[7].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": E, "similar": [(0, 0)]}, "matches a row with itself"),
        ({"X": E, "similar": [(0, 1)], "triplets": [(0, 1, 2)]}, "not both"),
        ({"X": np.outer(np.arange(1, 601), E[0]), "y": TOPICS}, "point the same way"),
        ({"X": E, "y": E[:, 0]}, "continuous"),
        ({"X": E}, "y is None"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        CosineAdapter().fit(**arguments)


def test_threads_do_not_change_the_answer():
    rows, topics = embeddings(n=2500)
    np.testing.assert_array_equal(*(CosineAdapter(n_jobs=n).fit(rows, topics).components_ for n in (1, 3)))


def test_a_tail_of_tiny_classes_does_not_change_what_is_held_out():
    rows, topics = embeddings(topics=3)
    topics[:8] = 3 + np.arange(8) // 2
    assert CosineAdapter().fit(rows, topics).report_["gain"].max() > 0.1


def stacked():
    """600 queries and then their passages, both in order of topic but with the topics in other orders."""
    rng = np.random.default_rng(0)
    passages = rng.normal(size=(20, 48)).repeat(30, axis=0) + 0.7 * rng.normal(size=(600, 48))
    answers = (np.arange(600) + 200) % 600
    queries = passages[answers] + rng.normal(size=(600, 3)) @ rng.normal(size=(3, 48)) / 2 + rng.normal(size=(600, 48))
    return normalize(np.r_[queries, passages]), np.c_[:600, 600 + answers]


@pytest.mark.parametrize(("slip", "message"), [(600, "taken at random"), (1, "1 more in the second")])
def test_pairs_that_do_not_match_leave_cosine_as_it_is(slip, message):
    rows, pairs = stacked()
    with pytest.warns(DataWarning, match=message):
        adapter = CosineAdapter().fit(rows, similar=pairs - [0, slip])
    np.testing.assert_allclose(adapter.transform(rows), rows)


def test_hard_negatives_help():
    rows, pairs = stacked()

    def first_is_right(Z):
        return np.mean((Z[1:600:2] @ Z[600:].T).argmax(axis=1) + 600 == pairs[1::2, 1])

    closeness = rows[:600] @ rows[600:].T
    closeness[np.arange(600), pairs[:, 1] - 600] = -1
    adapter = CosineAdapter().fit(rows, triplets=np.c_[pairs, 600 + closeness.argmax(axis=1)][::2])
    assert first_is_right(adapter.transform(rows)) > first_is_right(rows) + 0.05


def test_new_classes_holds_out_whole_topics_of_pairs():
    rng = np.random.default_rng(0)
    topics = np.arange(800) % 20
    known = Supervision(
        rng.normal(size=(20, 32))[topics] + rng.normal(size=(800, 32)) / 4, similar=np.c_[:400, 400:800]
    )
    for new_classes in (False, True):
        fold = held_out_folds(known, 3, 0, new_classes)[0]
        assert np.isin(topics[fold.hidden["similar"]], topics[fold.taught["similar"]]).any() != new_classes
    reports = [CosineAdapter(new_classes=each).fit(E, **GIVEN["pairs"]).report_ for each in (False, True)]
    assert reports[0].loc["cosine", "score"] != reports[1].loc["cosine", "score"]


@pytest.mark.parametrize("kind", [CosineAdapter, AutoMetric])
def test_short_vectors_are_reported_beside_the_full_cosine(kind):
    rows, topics = embeddings(d=64)
    full, short = (kind(n_components=n).fit(rows, topics).report_ for n in (None, 4))
    assert short["baseline"].iloc[0] == short["score"].iloc[0] == pytest.approx(full["score"].iloc[0])
    assert short.index[1].lower() == "cosine, on 4 principal axes"
    assert short["score"].iloc[1] < short["score"].iloc[0]


def test_signs_alone_keep_the_gain():
    (rows, topics), (new, _) = (embeddings(d=64, seed=seed) for seed in (0, 1))
    Z = CosineAdapter().fit(rows, topics).transform(new)
    assert Z.var(axis=0).max() < 4 * Z.var(axis=0).min()
    assert oracles.retrieval(np.sign(Z), topics)[1] > oracles.retrieval(new, topics)[1] + 0.2

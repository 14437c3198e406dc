"""`CosineAdapter` on embeddings with a nuisance that it should learn to ignore."""

import numpy as np
import oracles
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from tables import embeddings

from metriclearn import CosineAdapter, DataWarning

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

"""RCA against its closed form."""

import numpy as np
import oracles
import pytest
from learners import DISSIMILAR, SIMILAR, X, accuracy, y
from scipy.spatial.distance import pdist
from sklearn.base import clone

from metriclearn import RCA


@pytest.fixture
def model():
    return RCA()


@pytest.mark.parametrize("ridge", [0, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_the_metric_inverts_the_scatter_within_chunklets(seed, ridge):
    table, labels = oracles.classes(seed, n=32, d=4)
    offsets = np.concatenate([table[labels == c] - table[labels == c].mean(axis=0) for c in range(3)])
    C = oracles.with_ridge(table, offsets.T @ offsets / len(table), ridge)
    np.testing.assert_allclose(RCA(ridge=ridge).fit(table, labels).get_mahalanobis_matrix() @ C, np.eye(4), atol=1e-8)


def test_row_order_label_names_and_units_do_not_matter(model):
    order, moved = np.random.default_rng(0).permutation(len(X)), X * np.logspace(-6, 6, 13)
    expected = pdist(clone(model).fit_transform(X, y))
    np.testing.assert_allclose(pdist(model.fit(moved[order], -y[order]).transform(moved)), expected)


def test_points_and_row_numbers_agree_and_dissimilar_is_unused(model):
    expected = clone(model).fit(X, similar=SIMILAR).components_
    np.testing.assert_allclose(model.fit(X, similar=X[SIMILAR], dissimilar=DISSIMILAR).components_, expected)


@pytest.mark.parametrize("bad", [None, [], [(0, 178)], [(0, 1, 2)], [(3, 3)], np.ones((1, 2, 5))])
def test_bad_pairs_are_named(model, bad):
    with pytest.raises(ValueError, match=r"\bsimilar"):
        model.fit(X, similar=bad, dissimilar=DISSIMILAR)


def test_a_singular_scatter_needs_a_ridge():
    with pytest.raises(ValueError, match=r"unbounded.*Set ridge='auto'"):
        RCA(ridge=0).fit(np.c_[X, y], y)
    assert accuracy(RCA().fit_transform(np.c_[X, y], y)) == 1

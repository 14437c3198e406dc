"""Distances between sketches against their definition over pairs of rows, and the shares of clusters against counts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metriclearn import CompressiveGaussianMixture, CompressiveKMeans, Mahalanobis, Sketch, plot_drift

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def rows(n, seed):
    return np.random.default_rng(seed).normal(size=(n, 2))


def by_pairs(X, Y, frequencies):
    """The root of the unbiased estimate of the squared discrepancy, which leaves out each row's pair with itself."""

    def kernel(A, B):
        return np.cos((A[:, None] - B) @ frequencies.T).mean(axis=2)

    within = sum((kernel(A, A).sum() - len(A)) / (len(A) * (len(A) - 1)) for A in (X, Y))
    return np.sqrt(max(0, within - 2 * kernel(X, Y).mean()))


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(n=st.integers(2, 60), shift=st.floats(0, 3), outliers=st.sampled_from([0, 4, 99]), structured=st.booleans())
def test_distance_is_the_unbiased_discrepancy(n, shift, outliers, structured):
    X, Y = rows(n, 0), rows(40, 1) + shift
    a, b = (Sketch(50, scale=1.0, outliers=outliers, structured=structured).update(each) for each in (X, Y))
    assert a.distance(b) == pytest.approx(by_pairs(X, Y, a.frequencies), abs=2e-3)
    assert a.distance(b) == pytest.approx(b.distance(a))


@pytest.mark.parametrize("outliers", [0, 10])
@pytest.mark.parametrize("wider", [1.5, 10, 1e6])
def test_sketches_that_followed_other_scales(wider, outliers):
    X, Y = rows(200, 0), wider * rows(200, 1)
    a, b = (Sketch(90, outliers=outliers).update(each) for each in (X, Y))
    assert a.distance(b) == pytest.approx(by_pairs(X, Y, (a + b).frequencies), rel=0.1)
    assert a.distance(b) == pytest.approx(b.distance(a))


def test_a_change_that_leaves_the_moments_is_seen_and_few_rows_are_no_drift():
    usual = Sketch(200).update(rows(20_000, 0))
    two_lumps = np.sign(rows(20_000, 1))
    assert usual.distance(Sketch(200).update(two_lumps)) > 0.2
    assert np.median([usual.distance(Sketch(200).update(rows(100, seed))) for seed in range(1, 30)]) < 0.03


def test_bad_input():
    sketch = Sketch(20).update(rows(9, 0))
    with pytest.raises(TypeError, match="other must be a Sketch"):
        sketch.distance(rows(9, 0))
    for other, message in [
        (Sketch(20), "has 0"),
        (Sketch(20).update(rows(1, 0)), "has 1"),
        (Sketch(21).update(rows(9, 0)), "size"),
    ]:
        with pytest.raises(ValueError, match=message):
            sketch.distance(other)


@pytest.mark.parametrize("kind", [CompressiveKMeans, CompressiveGaussianMixture])
def test_shares_from_sketches_are_those_of_the_rows(kind):
    rng = np.random.default_rng(0)
    mixes = {"$May$": [0.6, 0.3, 0.1], "June": [0.2, 0.3, 0.5]}
    periods = {
        name: 1e6 + 5 * np.eye(3)[rng.choice(3, 5000, p=p)] + rng.normal(size=(5000, 3)) for name, p in mixes.items()
    }
    sketches = {name: Sketch(100, outliers=20).update(X) for name, X in periods.items()}
    model = kind(3).fit_sketch(sum(sketches.values()))
    ax = plot_drift(model, sketches)
    counted = [np.bincount(model.predict(X)) / len(X) for X in periods.values()]
    np.testing.assert_allclose(np.transpose([line.get_ydata() for line in ax.lines]), counted, atol=0.02)
    assert [(text.get_text(), text.get_parse_math()) for text in ax.get_xticklabels()] == [
        ("$May$", False),
        ("June", False),
    ]
    with pytest.raises(ValueError, match="columns of the fit"):
        model.shares(Sketch(100).update(rows(9, 0)))
    with pytest.raises(ValueError, match="another metric"):
        model.shares(Sketch(100, metric=Mahalanobis.from_matrix(4 * np.eye(3))).update(periods["June"]))

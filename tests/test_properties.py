"""What holds for every table: seeded searches for a counter-example."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone

from metriclearn import LMNN, PGDM, DMLEig
from metriclearn.geometry.scans import close_pairs, nearest, nearest_to
from metriclearn.geometry.tiles import weighted_pass
from metriclearn.methods.certificate import Bracket
from metriclearn.methods.spectrahedron import project_simplex

quick = settings(derandomize=True, deadline=None, max_examples=20, database=None)
seeds = st.integers(0, 2**16)
tables = st.builds(oracles.classes, seeds, st.integers(16, 60), st.integers(1, 6), st.integers(2, 4), st.floats(0, 5))
learners = pytest.mark.parametrize(
    "learner",
    [LMNN(n_passes=1), PGDM(), DMLEig(), LMNN(n_passes=1, ridge=0), PGDM(0, ridge=0), DMLEig(0, ridge=0)],
    ids=repr,
)


@learners
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@quick
@given(tables, st.integers(1, 10))
def test_an_early_stop_is_a_metric_whose_certificate_brackets_the_optimum(learner, table, max_iter):
    early, late = (clone(learner).set_params(max_iter=n, tol=1e-3).fit(*table) for n in (max_iter, 5000))
    M = early.get_mahalanobis_matrix()
    assert np.linalg.eigvalsh(M)[0] >= -1e-12 * np.trace(M)
    sign = -1 if isinstance(learner, LMNN) else 1
    for metric, bound in [(early, early), (early, late), (late, early)]:
        assert sign * (bound.certificate_.bound / metric.certificate_.objective - 1) >= -1e-9
    assert late.certificate_.converged


@learners
@quick
@given(tables, seeds)
def test_the_optimum_ignores_row_order_label_names_and_units(learner, table, seed):
    (X, y), rng = table, np.random.default_rng(seed)
    plain = clone(learner).set_params(tol=1e-3).fit(X, y)
    order, units = rng.permutation(len(X)), 10 ** rng.uniform(-8, 8, X.shape[1])
    same_targets = {"targets": np.argsort(order)[plain.targets_[order]]} if isinstance(learner, LMNN) else {}
    changed = clone(plain).fit((X[order] + 100) * units, np.array(list("dcba"))[y[order]], **same_targets)
    assert changed.certificate_.objective == pytest.approx(plain.certificate_.objective, rel=1.1e-3)


@quick
@given(
    seeds,
    st.integers(2, 700) | st.integers(1001, 1100),
    st.integers(1, 20),
    st.integers(2, 300),
    st.sampled_from([0, 1e3, 1e8]),
)
def test_scans_agree_with_a_table_of_all_distances(seed, n, d, n_classes, offset):
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n)
    Z = rng.integers(3, size=(n, d)) + offset * rng.integers(2, size=(n, 1)) + 0.0  # a grid, full of ties
    table, radii = cdist(Z, Z, "sqeuclidean"), rng.integers(d + 1, size=n).astype(float)
    np.fill_diagonal(table, np.inf)
    found = np.concatenate(list(close_pairs(Z, labels, radii)))
    assert sorted(found.tolist()) == np.argwhere((table < radii[:, None]) & (labels[:, None] != labels)).tolist()
    for same in (True, False):
        expected = np.sort(np.where((labels[:, None] == labels) == same, table, np.inf), axis=1)[:, :2]
        np.testing.assert_allclose(nearest(Z, labels, 2, same=same).distances, expected)


@settings(quick, max_examples=20)
@given(seeds, st.integers(1, 6), st.integers(2, 5), st.sampled_from([1e-100, 1, 1e100]), st.sampled_from([1, 3, 30]))
def test_scans_miss_nothing_in_the_patches_that_they_pass_over(seed, d, n_classes, unit, tails):
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=1800)
    Z = unit * (rng.standard_t(tails, size=(1800, d)) + 2 * rng.normal(size=(n_classes, d))[labels])
    table = cdist(Z, Z, "sqeuclidean")
    np.fill_diagonal(table, np.inf)
    radii = np.sort(table, axis=1)[:, 10] * rng.exponential(size=1800)
    found = np.concatenate(list(close_pairs(Z, labels, radii)))
    assert sorted(found.tolist()) == np.argwhere((table < radii[:, None]) & (labels[:, None] != labels)).tolist()
    for same in (True, False):
        expected = np.sort(np.where((labels[:, None] == labels) == same, table, np.inf), axis=1)[:, :2]
        np.testing.assert_allclose(nearest(Z, labels, 2, same=same).distances, expected)
        limited = nearest(Z, labels, 2, same=same, within=radii).distances
        np.testing.assert_allclose(limited, np.where(expected <= radii[:, None], expected, np.inf))


@quick
@given(seeds, st.integers(1, 200), st.floats(0, 1), st.floats(-3, 3))
def test_projection_onto_the_capped_simplex_is_optimal(seed, n, share, size):
    values, cap = np.random.default_rng(seed).normal(size=n) * 10**size, 1 / max(1, share * n)
    u = project_simplex(values, cap)
    assert u.sum() == pytest.approx(1)
    assert 0 <= u.min() <= u.max() <= cap
    # No weight can move from an entry that has some to one with room, and come nearer.
    assert (values - u)[u < cap].max(initial=-np.inf) <= (values - u)[u > 0].min() + 1e-9


@quick
@given(seeds, st.integers(0, 300), st.integers(1, 600), st.integers(1, 5), st.sampled_from([0, 1e8]))
def test_the_neighbours_of_new_rows_are_those_of_brute_force(seed, n_queries, n, k, offset):
    rng = np.random.default_rng(seed)
    queries, among = (rng.integers(4, size=(count, 3)) + offset + 0.0 for count in (n_queries, n))  # full of ties
    expected = np.argsort(cdist(queries, among, "sqeuclidean"), axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(nearest_to(queries, among, k).rows, expected)


@quick
@given(seeds, st.integers(1, 700), st.booleans())
def test_a_weighted_pass_visits_each_pair_from_its_start_once(seed, n, diagonal):
    def weigh(squares):
        squares[:] = 1 / (1 + squares)
        return [len(squares)]

    rng = np.random.default_rng(seed)
    X, L = rng.normal(size=(n, 3)), rng.normal(size=3 if diagonal else (2, 3))
    starts = np.sort(rng.integers(n + 1, size=n))
    deltas = np.subtract(*X[np.argwhere(np.arange(n) >= starts[:, None]).T])
    weights = 1 / (1 + ((deltas * L if diagonal else deltas @ L.T) ** 2).sum(axis=1))
    expected = (deltas.T * weights) @ deltas
    total = weighted_pass(X, L, starts, weigh)
    assert total.sums == [len(deltas)]
    np.testing.assert_allclose(total.scatter, np.diag(expected) if diagonal else expected, atol=1e-6)


@settings(quick, max_examples=200)
@given(st.booleans(), *[st.lists(st.integers(-9, 9), min_size=1, max_size=4)] * 2, st.floats(0, 0.9))
def test_a_bracket_keeps_the_best_of_either_sign_and_never_converges_when_crossed(maximise, offers, bounds, tol):
    bracket = Bracket(maximise=maximise, tol=tol, max_iter=9)
    assert not bracket.done
    for offer in [*offers, np.nan]:
        bracket.offer(offer, np.eye(1))
    for bound in [*bounds, np.nan]:
        bracket.prove(bound)
    lower, upper = (max(offers), min(bounds)) if maximise else (max(bounds), min(offers))
    proof = bracket.certificate()
    assert (proof.objective, proof.bound) == ((lower, upper) if maximise else (upper, lower))
    assert proof.gap == pytest.approx((upper - lower) / (max(abs(upper), abs(lower)) or 1))
    assert proof.converged == (lower <= upper and proof.gap <= tol)

"""The three problems written for CVXPY from their definitions, on raw columns and with none of the package's code."""

import warnings
from itertools import combinations

import cvxpy as cp
import numpy as np


def pairs_from(y):
    pairs = np.array(list(combinations(range(len(y)), 2)))
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    return pairs[same], pairs[~same]


def triplets_from(y, targets):
    return np.array([(i, j, far) for i, far in np.argwhere(y[:, None] != y) for j in targets[i] if j != i])


def squared(X, pairs, M):
    deltas = X[pairs[:, 0]] - X[pairs[:, 1]]
    if isinstance(M, np.ndarray):
        return np.einsum("pa,ab,pb->p", deltas, M, deltas)
    return cp.sum(cp.multiply(deltas @ M, deltas), axis=1)


def scatter(X, pairs, weights=1.0):
    deltas = X[pairs[:, 0]] - X[pairs[:, 1]]
    return (deltas.T * weights) @ deltas


def with_ridge(X, C, ridge):
    variances = X.var(axis=0)
    return C + ridge * np.mean(np.diag(C) / variances) * np.diag(variances)


def solved(objective, constraints=()):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # short of 1e-8; the tests ask for 1e-4
        return cp.Problem(objective, list(constraints)).solve("CLARABEL")


def budgeted(X, similar, floor, ridge, diagonal=False):
    C = with_ridge(X, scatter(X, similar) / len(similar), ridge)
    C, d = np.diag(np.diag(C)) if diagonal else C, len(C)
    floor += (1 - floor) * np.sqrt(ridge / (1 + ridge))
    S = cp.diag(cp.Variable(d, nonneg=True)) if diagonal else cp.Variable((d, d), PSD=True)
    return (1 - floor) * S + floor * np.linalg.inv(C) / d, [cp.trace(C @ S) <= 1]


def pgdm(X, similar, dissimilar, floor=0, ridge=0, diagonal=False):
    M, budget = budgeted(X, similar, floor, ridge, diagonal)
    return solved(cp.Maximize(cp.mean(cp.sqrt(squared(X, dissimilar, M)))), budget)


def dml_eig(X, similar, dissimilar, nu=0, ridge=0):
    M, budget = budgeted(X, similar, 0, ridge)
    level, share = cp.Variable(), max(1, nu * len(dissimilar))
    return solved(cp.Maximize(level - cp.sum(cp.pos(level - squared(X, dissimilar, M))) / share), budget)


def lmnn(X, triplets, push_weight=0.5, ridge=0):
    M, P = (
        cp.Variable((X.shape[1],) * 2, PSD=True),
        with_ridge(X, scatter(X, np.unique(triplets[:, :2], axis=0)), ridge),
    )
    push = cp.sum(cp.pos(1 + squared(X, triplets[:, :2], M) - squared(X, triplets[:, ::2], M)))
    return solved(cp.Minimize((1 - push_weight) * cp.trace(P @ M) + push_weight * push))


def lmnn_loss(X, triplets, M, push_weight=0.5):
    pull = squared(X, np.unique(triplets[:, :2], axis=0), M).sum()
    push = np.maximum(1 + squared(X, triplets[:, :2], M) - squared(X, triplets[:, ::2], M), 0).sum()
    return (1 - push_weight) * pull + push_weight * push


def classes(seed, n=30, d=3, n_classes=3, spread=1.5):
    """Overlapping classes in correlated columns."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % n_classes
    return (spread * rng.normal(size=(n_classes, d))[y] + rng.normal(size=(n, d))) @ (np.eye(d) + 0.3), y


def retrieval(Z, y):
    """Recall at 1 and MAP@R, one query at a time."""
    scores = []
    for row, z in enumerate(Z):
        order = [other for other in np.argsort(((Z - z) ** 2).sum(axis=1)) if other != row]
        right = y[order][: np.sum(y == y[row]) - 1] == y[row]
        scores.append([right[0], sum(right[: place + 1].mean() for place in np.flatnonzero(right)) / len(right)])
    return np.mean(scores, axis=0)

"""The one list that drives the shared tests: every public learner, and bad values for each of their parameters."""

import inspect

import numpy as np
import oracles
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import metriclearn
from metriclearn.methods.certificate import Bracket

PUBLIC = [getattr(metriclearn, name) for name in metriclearn.__all__]
LEARNERS = [
    thing
    for thing in PUBLIC
    if inspect.isclass(thing) and issubclass(thing, metriclearn.Mahalanobis) and thing is not metriclearn.Mahalanobis
]

# A learner with a parameter that is not here fails the shared tests.
BAD_SETTINGS = {
    "balance": [-0.1, 1.5],
    "basis": [np.eye(2), np.zeros((1, 13)), "lda"],
    "bounds": [1, (0, 1), (1, np.nan), "ab"],
    "column_groups": [[0, 1], "ab"],
    "shapes": ["yes"],
    "cv": [1, "five", 2.5, [], [([0, 1], [1, 2])]],
    "column_types": ["number", {"x0": "words"}, {"x99": "number"}],
    "diagonal": ["yes"],
    "floor": [1, -0.1],
    "gamma": [-1],
    "keep_multipliers": ["yes"],
    "label_weight": [-1, "half"],
    "max_iter": [0],
    "max_pairs": [0],
    "max_rows": [0, 1, 2.5, "all"],
    "n_basis": [-1, 2.5],
    "n_components": [0, 14, 0.9],
    "n_jobs": [0],
    "n_neighbors": [0, 2.5],
    "n_passes": [0],
    "n_rounds": [0],
    "n_steps": [1],
    "nu": [1.5],
    "prior": ["random", None, np.eye(2), -np.eye(13), np.full((13, 13), np.nan), metriclearn.RCA()],
    "progress": ["no"],
    "push_weight": [0, 1],
    "random_state": [-1, "a"],
    "ridge": ["none", -1, np.nan, None],
    "solver": ["newton", None],
    "sparsity": [-1, "high"],
    "standardize": ["yes"],
    "target": ["labels", None],
    "tol": [-1, "small"],
    "unlabeled": [[-1, 0]],
    "warm_start": ["yes"],
}

X, y = load_wine(return_X_y=True)
FRAME = pd.DataFrame(X).add_prefix("c")
SIMILAR, DISSIMILAR = (pairs[::40] for pairs in oracles.pairs_from(y))


def accuracy(Z, labels=y):
    return cross_val_score(KNeighborsClassifier(3), Z, labels, cv=3).mean()


def for_classes(model):
    """The learner, told that `y` holds classes if it would take it for numbers."""
    return model.set_params(target="classes") if model.get_params().get("target") == "numbers" else model


def taken_by(model, arguments):
    """Those of the arguments that the learner's `fit` takes."""
    return {name: value for name, value in arguments.items() if name in inspect.signature(model.fit).parameters}


def is_convex(learner):
    return learner._tracker is Bracket


def each_learner(condition=bool, *, parameter=None, argument=None, unless=()):
    """A fixture that gives, in turn, each learner that meets the condition, and has this parameter and argument of `fit`."""
    chosen = [
        learner
        for learner in LEARNERS
        if condition(learner)
        and parameter in (None, *inspect.signature(learner).parameters)
        and argument in (None, *inspect.signature(learner.fit).parameters)
        and learner.__name__ not in unless
    ]

    @pytest.fixture(params=chosen, ids=lambda learner: learner.__name__)
    def fixture(request):
        return request.param()

    return fixture

"""Every learner on every task that it can do, and whether each would improve AutoMetric. Writes results/learners.json."""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple
from unittest import mock

import judge
import numpy as np
import pandas as pd
from data import Folder, Split
from measure import record
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_diabetes, make_friedman1, make_friedman3
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler
from tasks import NOISE_COLUMNS, SETS, retrieval, splits

import metriclearn
from metriclearn.tasks import candidates

MOST_SCORED = 2000  # held-out rows
N_PAIRS = 300  # of each kind
N_TRIPLETS = 600
FROM_PAIRS = ["PGDM", "DMLEig", "RCA", "POLA", "ITML", "SDML", "GMML"]
FROM_LABELS = ["LMNN", "GPMetric", "RFM", *FROM_PAIRS, "LSML", "SCML", "LFDA", "NCA"]


def neighbours(Z, y, Z_test, y_test) -> float:
    return judge.neighbour_error(Z, y, Z_test, y_test)


def clusters(Z, y, Z_test, y_test) -> float:
    return 100 * (
        1 - adjusted_rand_score(y_test, KMeans(y.max() + 1, n_init=10, random_state=0).fit(Z).predict(Z_test))
    )


def search(Z, y, Z_test, y_test) -> float:
    return 100 - float(np.mean(list(retrieval(Z_test, y_test, by_cosine=False).values())))


def pair_error(Z, y, Z_test, y_test) -> float:
    """The chance that two new rows of a class are farther apart than two of different classes."""
    return 100 * (1 - roc_auc_score(pdist(y_test[:700, None]) > 0, pdist(Z_test[:700])))


def unexplained(Z, y, Z_test, y_test) -> float:
    return 100 * (1 - KNeighborsRegressor(10).fit(Z, y).score(Z_test, y_test))


def labels(y: np.ndarray) -> dict:
    return {"y": y}


def triplets(y: np.ndarray, count: int = N_TRIPLETS) -> dict:
    drawn = np.random.default_rng(0).integers(len(y), size=(100 * count, 3))
    anchor, nearer, farther = y[drawn.T]
    return {"triplets": drawn[(anchor == nearer) & (anchor != farther) & (drawn[:, 0] != drawn[:, 1])][:count]}


def pairs(y: np.ndarray) -> dict:
    drawn = triplets(y, 2 * N_PAIRS)["triplets"]
    return {"similar": drawn[:N_PAIRS, :2], "dissimilar": drawn[N_PAIRS:, ::2]}


def of_classes(folder: Folder, noise: int = 0) -> Iterator[tuple[str, Split]]:
    rng = np.random.default_rng(0)
    for name in filter(folder.has, SETS):
        for X, y, X_test, y_test in splits(folder, name):
            X, X_test = (np.c_[rows, rng.normal(size=(len(rows), noise))] for rows in (X, X_test[:MOST_SCORED]))
            yield name, Split(X, y, X_test, y_test[:MOST_SCORED])


def of_numbers(folder: Folder) -> Iterator[tuple[str, Split]]:
    cases = {"diabetes": load_diabetes(return_X_y=True, scaled=False)}
    cases["Friedman's first"] = make_friedman1(2000, 20, noise=1, random_state=0)
    cases["Friedman's third"] = make_friedman3(2000, noise=0.1, random_state=0)
    if (diamonds := folder.csv("diamonds.csv")) is not None:
        cases["diamonds"] = pd.get_dummies(diamonds.drop(columns="price"))[:2000], np.log(diamonds["price"][:2000])
    if (penguins := folder.csv("penguins.csv")) is not None:
        known = penguins[
            ["Species", "Sex", "Culmen Length (mm)", "Culmen Depth (mm)", "Flipper Length (mm)", "Body Mass (g)"]
        ].dropna()
        cases["penguins"] = pd.get_dummies(known.drop(columns="Body Mass (g)")), known["Body Mass (g)"]
    for name, (X, y) in cases.items():
        for seed in range(4 if len(y) < 1000 else 1):
            parts = train_test_split(np.asarray(X, float), np.asarray(y), test_size=0.3, random_state=seed)
            yield name, Split(*parts[::2], *parts[1::2])


class Task(NamedTuple):
    tables: Callable[[Folder], Iterator[tuple[str, Split]]]
    teach: Callable[[np.ndarray], dict]
    error: Callable[..., float]  # in percent
    learners: list[str]
    goal: str = "neighbors"


TASKS = {
    "neighbours": Task(of_classes, labels, neighbours, FROM_LABELS),
    "with noise": Task(partial(of_classes, noise=NOISE_COLUMNS), labels, neighbours, FROM_LABELS),
    "search": Task(of_classes, labels, search, FROM_LABELS, "search"),
    "clusters": Task(of_classes, labels, clusters, FROM_LABELS, "clusters"),
    "pairs": Task(of_classes, pairs, pair_error, FROM_PAIRS),
    "triplets": Task(of_classes, triplets, pair_error, ["LMNN", "SCML", "LSML"]),
    "numbers": Task(of_numbers, labels, unexplained, ["GPMetric", "RFM", "MLKR"]),
}


def scored(task: Task, model, split: Split) -> dict:
    taught = task.teach(split.y)
    if isinstance(model, StandardScaler):
        taught = {}
    elif isinstance(model, metriclearn.LSML) and "triplets" in taught:
        taught = {"quadruplets": taught["triplets"][:, [0, 1, 0, 2]]}
    began = time.perf_counter()
    model.fit(split.X, **taught)
    seconds = time.perf_counter() - began
    return {
        "error": task.error(model.transform(split.X), split.y, model.transform(split.X_test), split.y_test),
        "seconds": seconds,
    }


def new(name: str):
    model = getattr(metriclearn, name)()
    model.progress = False
    return model


def ranking(task: Task, split: Split) -> Iterator[dict]:
    yield {"method": "standardised", **scored(task, StandardScaler(), split)}
    for name in task.learners:
        yield {"method": name, **scored(task, new(name), split)}


def joining(task: Task, split: Split) -> Iterator[dict]:
    """AutoMetric as it is, and with each learner added to its candidates or, if it is one, taken from them."""
    tried, trial_scores, usual = {}, candidates.Trial.scores, candidates._for_table
    fits, fit = {}, candidates.Candidate.fit
    names = set()

    def remembered(trial, candidate, folds=None):
        key = candidate.space.name, candidate.name, folds and trial.folds.index(folds[0])
        if key not in tried:
            tried[key] = trial_scores(trial, candidate, folds)
        return tried[key]

    def fitted_once(candidate, rows, taught, settings):
        key = candidate.space.name, candidate.name
        if len(rows) < len(split.X) or "y" not in taught:
            return fit(candidate, rows, taught, settings)
        if key not in fits:
            fits[key] = fit(candidate, rows, taught, settings)
        return fits[key]

    def toggled(name, known, encoder, goal):
        learners = usual(known, encoder, goal)
        names.update(type(each).__name__ for each in learners)
        others = [each for each in learners if type(each).__name__ != name]
        return [*learners, new(name)] if name and len(others) == len(learners) else others

    for name in ["", *(each for each in task.learners if (each, task.teach) != ("LSML", triplets))]:
        with (
            mock.patch.object(candidates.Trial, "scores", remembered),
            mock.patch.object(candidates.Candidate, "fit", fitted_once),
            mock.patch.object(candidates, "_for_table", partial(toggled, name)),
        ):
            result = scored(task, metriclearn.AutoMetric(task.goal, progress=False), split)
        yield {"method": name or "AutoMetric", "is_candidate": name in names, "error": result["error"]}


SUITES = {suite.__name__: suite for suite in (ranking, joining)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"some of: {', '.join(SUITES)}")
    parser.add_argument("--data", help="a folder of tables; without it, only bundled and generated rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in FROM_LABELS:
        new(name).fit(*Folder(None).load("wine")[:2])  # loads the kernels
    for suite in options.suites or SUITES:
        rows = []
        for title, task in TASKS.items():
            for case, split in task.tables(Folder(options.data)):
                rows += [{"case": case, "task": title, **row} for row in SUITES[suite](task, split)]
            print(suite, title, "done", flush=True)
        means = pd.DataFrame(rows).groupby(["case", "task", "method"], sort=False).mean()
        record("learners", suite, means.reset_index().to_dict("records"))

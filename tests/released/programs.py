"""Programs written against commit 7668f2d, by its paths and keywords. Each yields numbers that must not change."""

import numpy as np
from record import DISSIMILAR, FRAME, SIMILAR, X, y

import metriclearn as ml

PROGRAMS = {}
TRIPLETS = np.column_stack([SIMILAR, DISSIMILAR[:, 1]])


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def run(name):
    """The size and a weighted sum of each thing that the program yields."""
    parts = [np.ravel(np.asarray(part, dtype=float)) for part in PROGRAMS[name]()]
    return np.array([[len(part), part @ np.linspace(1, 2, len(part))] for part in parts])


@program
def estimators():
    for learner in (ml.LMNN(tol=1e-4, n_passes=1), ml.PGDM(tol=1e-4), ml.DMLEig(tol=1e-4)):
        yield learner.fit(X, y).certificate_.objective
    yield ml.LMNN(tol=1e-4).fit(X, triplets=TRIPLETS).certificate_.objective
    yield ml.RCA().fit(X, y, dissimilar=DISSIMILAR).get_mahalanobis_matrix()
    yield ml.RCA().fit(X, X[:, 0], similar=SIMILAR).get_mahalanobis_matrix()  # as in a pipeline for regression
    yield ml.PGDM(tol=1e-4).fit(X, X[:, 0], similar=SIMILAR, dissimilar=DISSIMILAR).certificate_.objective
    yield ml.POLA().fit(X, y).partial_fit(X, y, similar=SIMILAR).get_mahalanobis_matrix()
    yield ml.Mahalanobis().fit(X).calibrate_threshold(X, y).threshold_
    yield ml.Sketch(20).update(FRAME.set_axis([0, 1, 0, 1], axis=1)).mean


@program
def a_learner_as_the_contributing_page_taught():
    from metriclearn.metric.learner import ConvexLearner, PairLearner
    from metriclearn.metric.pgdm import Problem, solve_on_factor

    class Standardise(ml.Mahalanobis):
        def fit(self, X, y=None):
            with self._fitting(X) as X:
                self._keep(np.diag(1 / X.std(axis=0)), X)
            return self

    class Spread(PairLearner):
        solver, tol, max_iter, warm_start, progress = "auto", 1e-4, 500, False, False
        ridge, n_neighbors, max_pairs, random_state = "auto", None, None, 0

        def fit(self, X, y):
            with self._fitting(X) as X:
                self._check_settings(["auto"])
                side, white, domain = self._problem(X, y, None, None, floor=0.5)
                with self._bracket(maximise=True) as bracket:
                    solve_on_factor(
                        Problem(white.rows, side.dissimilar, domain), self._start(X, white, domain), bracket
                    )
                self._certify(bracket, side.sampled)
                self._keep(white.to_raw(bracket.factor), X)
            return self

    yield Standardise().fit(X).get_mahalanobis_matrix()
    yield Spread().fit(X, y).certificate_.objective
    yield isinstance(ml.LMNN(), ConvexLearner), isinstance(ml.PGDM(), PairLearner)


@program
def tables_and_streams():
    import dask.array as da

    from metriclearn.compressive import streams
    from metriclearn.compressive.summary import Recipe, Summary, column_mismatch
    from metriclearn.core.validation import as_table, column_names

    yield as_table(table=FRAME, name="rows", min_rows=2, first_row=5)
    yield column_names(FRAME) == list("abcd"), column_names(X) is None, streams.names_of(FRAME) == tuple("abcd")
    yield streams.sliceable(table=X.tolist(), name="X").shape
    yield from (rows for _, rows in streams.slices(table=streams.sliceable(FRAME, "X"), name="X"))
    yield streams.is_stream([X]), streams.is_one_table(X), streams.is_dask(X), streams.peek_width(iter([X[:0], X]))[1]
    yield column_mismatch(names=("a",), width=1, expected=("b",), expected_width=1) == "lacks the column 'b'"
    empty = Summary(Recipe(20, scale=2.0))
    half = streams.with_table(summary=empty, table=FRAME[::2], weights=None, name="data")
    whole = list(streams.absorb(summary=half, data=[FRAME[1::2]], weights=None, progress=False))[-1]
    yield whole.minus(other=half).plus(other=half).with_rows(X=X, weights=np.ones(90)).values.real
    yield streams.absorb_partitions(empty, da.from_array(X, chunks=40), weights=None, progress=False).values.real


@program
def supervision():
    from metriclearn.metric import constraints, pola, supervision, threshold, triplets

    yield supervision.as_labels(y=-y, n_rows=90), supervision.training_labels(y=y, X=X)
    yield from supervision.as_tuples(given=X[SIMILAR] + 1, name="similar", width=2, X=X, n_rows=90)
    yield from supervision.read_pairs(X=X, similar=SIMILAR, dissimilar=X[DISSIMILAR])
    yield from supervision.read_triplets(X=X, triplets=TRIPLETS)
    for given in [{"max_pairs": 50, "seed": 1}, {"n_neighbors": 2}]:
        side = constraints.side_information(X=X, y=y, similar=None, dissimilar=None, **given)
        yield from (side.rows, side.similar.forces(X), constraints.all_listed(side.dissimilar), side.sampled)
    yield from map(np.sort, threshold.judged_distances(L=np.eye(4), X=X, y=y, similar=None, dissimilar=None))
    yield from pola.draw_pairs(labels=y, count=9, rng=np.random.default_rng(0))
    yield triplets.neighbour_space(X=X, labels=y)
    yield triplets.find_targets(Z=X, X=X, labels=y, k=2)


@program
def geometry():
    from metriclearn.compressive.sketching import principal_axes as pca
    from metriclearn.metric import pairs, pola, rca, whitening
    from metriclearn.metric.constraints import SameClass

    G = pairs.forces(X=X, pairs=SIMILAR, weights=np.ones(60))
    yield pairs.moment(X=X, G=G)
    yield rca.chunklet_forces(X=X, chunklets=y)
    white = whitening.whiten(X=X, similar_forces=SameClass(y).forces, ridge=lambda d: 0.1)
    yield white.forward.T @ white.forward
    yield whitening.principal_axes(centred=whitening.standardised(X))[1]
    yield pca(mean=X.mean(axis=0), covariance=np.cov(X.T), n_components=2).components
    yield pola.mend_pair(M=np.eye(4), b=1.0, delta=X[0], sign=1.0, gamma=1.0)
    yield pola.ColumnScales(X[0]).including(X=X, similar=SIMILAR).weights()


@program
def solvers():
    from metriclearn.metric import dml_eig, lmnn, pgdm
    from metriclearn.metric.constraints import DifferentClasses
    from metriclearn.metric.sdp import Bracket, Spectrahedron
    from metriclearn.metric.triplets import LabelTriplets, find_targets

    def solved(solve, problem, L, maximise=True, tol=1e-4):
        bracket = Bracket(maximise=maximise, tol=tol, max_iter=3000)
        solve(problem=problem, L=L, bracket=bracket)
        return bracket.objective

    problem, _ = lmnn.pose(X=X, triplets=LabelTriplets.of(find_targets(X, X, y, 3), y), mu=0.5)
    L, working = lmnn.first_factor(problem), lmnn.WorkingSet(problem, slack=0.05)
    yield working.survey(L=L, width=0.2, bracket=Bracket(maximise=False, tol=0, max_iter=1)).exact
    yield lmnn.measure(problem=problem, L=L, width=0.2, source=working.frozen()).smooth
    yield np.maximum(lmnn.violations(problem=problem, L=L, impostors=working.impostors), 0).sum()
    yield solved(lmnn.solve_by_working_set, problem, L, maximise=False)
    yield solved(lmnn.refine, problem, L, maximise=False, tol=1e-3) < 1.01 * solved(
        lmnn.solve_by_subgradient, problem, L, False, 1e-2
    )
    problem = pgdm.Problem(X, DifferentClasses(y), Spectrahedron())
    yield [solved(solve, problem, np.eye(4)) for solve in (pgdm.solve_on_factor, pgdm.solve_by_projected_gradient)]
    problem = dml_eig.Problem(X, DifferentClasses(y), Spectrahedron(), share=300)
    yield [solved(solve, problem, np.eye(4)) for solve in (dml_eig.solve_by_working_set, dml_eig.solve_by_frank_wolfe)]
    bracket = Bracket(maximise=True, tol=0, max_iter=1)
    yield dml_eig.report_bound(problem=problem, B=np.diag([1.0, 2]), pairs=SIMILAR, u=np.ones(60), bracket=bracket)

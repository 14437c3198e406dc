"""What earlier commits stored opens whole, and today's pickles name nothing that may move."""

import copy
import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
import stored_0c437b2 as second
import stored_7668f2d as first
from sklearn.base import clone

import metriclearn as ml

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def stored(commit, name):
    return pickle.loads((commit.FOLDER / f"{name}.pickle").read_bytes())


def assert_prints_and_clones(model):
    assert repr(model).startswith(type(model).__name__)
    assert model._repr_mimebundle_()["text/html"]
    assert repr(clone(model)) == repr(model)


@pytest.mark.parametrize("name", first.MODELS)
def test_an_estimator_of_7668f2d_answers_prints_clones_and_goes_on(name):
    content, expected = stored(first, name)
    model, (table, labels) = pickle.loads(content), first.table_for(name)
    rtol = 0.02 if name.endswith("not_decoded") else 1e-6  # decoding is in single precision, and differs by processor
    np.testing.assert_allclose(first.answers(name, model), expected, rtol=rtol, atol=1e-9)
    assert_prints_and_clones(model)
    assert clone(model).get_params() == model.get_params()
    for method in ("partial_fit", "fit"):
        if hasattr(model, method):
            assert np.isfinite(first.answers(name, getattr(model, method)(table, labels))).all()


@pytest.mark.parametrize("name", second.MODELS)
def test_an_estimator_of_0c437b2_answers_prints_saves_and_goes_on(name, tmp_path):
    (model, expected), rows = stored(second, name), second.MODELS[name][1]
    same = [model, pickle.loads(pickle.dumps(model))]
    if hasattr(model, "save"):
        model.save(tmp_path / "model.npz")
        same.append(ml.load(tmp_path / "model.npz"))
    for each in same:
        np.testing.assert_allclose(second.answers(each, rows), expected, rtol=1e-6, atol=1e-9)
    assert_prints_and_clones(model)
    went_on = model.partial_fit(rows, second.y) if hasattr(model, "partial_fit") else model.fit(rows, second.y)
    assert np.isfinite(second.answers(went_on, rows)).all()


def test_what_a_stream_has_seen_is_kept():
    clusters = stored(second, "AutoCluster")[0].partial_fit(second.HOLED)
    assert (clusters.n_skipped_, clusters.sketch_.count, len(clusters.sketch_.far_rows)) == (24, 4776, 5)
    means = stored(second, "CompressiveKMeans")[0]
    before = means.cluster_centers_
    np.testing.assert_allclose(means.partial_fit(second.LONG[:60]).cluster_centers_, before, atol=0.2)


def test_a_certificate_is_whole():
    proofs = [pickle.loads(stored(first, "LMNN")[0]).certificate_, stored(second, "LMNN")[0].certificate_]
    for proof in proofs:
        assert proof.converged
        assert proof.history[-1].gap == proof.gap == pytest.approx(1 - proof.bound / proof.objective)
        assert len(proof.multipliers[0]) == len(proof.multipliers[1]) > 0
    assert stored(second, "Certificate").history[-1].gap <= 0.01


def test_a_distance_function():
    u, v = first.X[:2]
    assert stored(first, "distance")(u, v) == pytest.approx(np.linalg.norm(np.tri(4) @ (u - v)))
    assert stored(second, "distance")([0, 0, 0], [0, 2, 1]) == pytest.approx(5)


def test_judgements_and_their_scorer():
    judged, score = stored(second, "Judgements")
    assert score(ml.GMML().fit(second.X, judged), second.X, judged) > 0.95


@pytest.mark.parametrize("name", [*first.SKETCHES, "Sketch"])
def test_a_sketch_of_7668f2d_goes_on_and_adds_to_a_new_one(name):
    old = stored(first, name) if name == "Sketch" else ml.Sketch.load(first.FOLDER / f"{name}.npz")
    new = first.SKETCHES["fixed" if name == "Sketch" else name]().update(first.FRAME[1::2])
    Z = first.X @ np.tri(4).T if name == "under_a_metric" else first.X
    for sketch in (old + new, old.update(first.FRAME[1::2])):
        assert (sketch.count, sketch.columns) == (len(Z), tuple("abcd"))
        np.testing.assert_allclose(sketch.covariance, np.cov(Z.T, bias=True), atol=1e-9)
        np.testing.assert_allclose(sketch.values, np.exp(-1j * Z @ sketch.frequencies.T).mean(axis=0), atol=1e-5)


def test_a_sketch_of_0c437b2_goes_on():
    sketch = stored(second, "Sketch").update(second.X[1::2])
    assert (sketch.count, len(sketch.far_rows)) == (60, 5)
    np.testing.assert_allclose(sketch.values, np.exp(-1j * second.X @ sketch.frequencies.T).mean(axis=0), atol=1e-5)


def test_an_old_pickle_opens_first_thing_in_a_process():
    code = f"import pickle; pickle.load(open({str(first.FOLDER / 'Sketch.pickle')!r}, 'rb'))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def named_in(content):
    """Our classes and functions that a pickle names."""
    names = set()

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}:{name}")
            return super().find_class(module, name)

    Listing(io.BytesIO(content)).load()
    return {name for name in names if name.startswith("metriclearn")}


@pytest.mark.parametrize("name", [*second.MODELS, "Sketch", "Certificate", "Judgements"])
def test_a_new_pickle_names_no_internal_path(name):
    thing = second.MODELS[name][0]() if name in second.MODELS else stored(second, name)
    content = pickle.dumps(thing)
    assert named_in(content) - {"metriclearn:Judgements.score"} == {"metriclearn.migrations:blank"}
    if name in second.MODELS:
        rows = second.MODELS[name][1]
        for other in (pickle.loads(content), copy.deepcopy(thing), copy.copy(thing)):
            assert vars(other).keys() == vars(thing).keys()
            np.testing.assert_array_equal(second.answers(other, rows), second.answers(thing, rows))


class Mine(ml.RCA):
    pass


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_subclass_of_ones_own_stays_one(protocol):
    model = Mine().fit(second.X, second.y)
    other = pickle.loads(pickle.dumps(model, protocol))
    assert type(other) is Mine
    np.testing.assert_array_equal(other.components_, model.components_)


def test_an_old_pola_loses_its_training_row():
    row = second.MODELS["POLA"][1][0].tobytes()
    assert row in (second.FOLDER / "POLA.pickle").read_bytes()
    model, _ = stored(second, "POLA")
    assert row not in pickle.dumps(model)
    assert model.skipped_rows_.size == 0

"""Programs written against the release keep working, and what they stored opens. `released/` was written under it."""

import json
import pickle
import subprocess
import sys

import numpy as np
import programs
import pytest
import record
from record import FOLDER, FRAME, X
from sklearn.base import clone

from metriclearn import Sketch

NAMES = json.loads((FOLDER / "names.json").read_text())
RESULTS = json.loads((FOLDER / "results.json").read_text())
RESULTS["solvers"][4][1] = (
    True  # corrected: the release's `refine` gave up at its first setback, over 1% from the optimum
)
MODULES = sorted({path.split(":")[0] for path in NAMES})
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def stored(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def positional(arguments):
    return [name for name, kind, _ in arguments if kind == "POSITIONAL_OR_KEYWORD"]


@pytest.mark.parametrize("module", MODULES)
def test_every_name_keeps_its_path_and_its_arguments(module):
    for path, before in NAMES.items():
        if path.startswith(f"{module}:"):
            now = record.arguments(record.find(path))
            if before[:1] == [["self", "POSITIONAL_OR_KEYWORD", ""]]:  # which no caller names
                before, now = before[1:], now[1:]
            assert positional(now)[: len(positional(before))] == positional(before), path
            defaults = {name: default for name, _, default in now}
            for name, _, default in before:
                assert default in ("", defaults[name]) or (default == "..." and defaults[name]), (path, name)
            added = defaults.keys() - {name for name, _, _ in before}
            assert all(defaults[name] for name in added), f"{path} needs a new argument"


@pytest.mark.parametrize("module", MODULES)
def test_a_star_import_brings_every_name(module):
    imported = {}
    exec(f"from {module} import *", imported)
    assert {path.split(":")[1].split(".")[0] for path in NAMES if path.startswith(f"{module}:")} <= imported.keys()


@pytest.mark.parametrize(
    "code",
    [
        "from metriclearn.metric.sdp import Bracket",
        "import metriclearn; metriclearn.metric.sdp.Bracket",
        f"import pickle; pickle.load(open({str(FOLDER / 'Sketch.pickle')!r}, 'rb'))",
    ],
    ids=["import", "attribute", "pickle"],
)
def test_an_old_path_works_first_thing_in_a_process(code):
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("name", RESULTS)
def test_a_program_gives_what_it_gave(name):
    np.testing.assert_allclose(programs.run(name), RESULTS[name], rtol=2e-4, atol=1e-5)  # solvers stop within 1e-4


@pytest.mark.parametrize("name", record.MODELS)
def test_a_pickled_estimator_answers_prints_clones_and_goes_on(name):
    content, expected = stored(name)
    model, (table, labels) = pickle.loads(content), record.table_for(name)
    rtol = 0.02 if name.endswith("not_decoded") else 1e-6  # decoding is in single precision, and differs by processor
    np.testing.assert_allclose(record.answers(name, model), expected, rtol=rtol, atol=1e-9)
    assert repr(model).startswith(type(model).__name__)
    assert model._repr_mimebundle_()["text/html"]
    assert clone(model).get_params() == model.get_params()
    for method in ("partial_fit", "fit"):
        if hasattr(model, method):
            assert np.isfinite(record.answers(name, getattr(model, method)(table, labels))).all()


def test_a_pickled_certificate_is_whole():
    proof = pickle.loads(stored("LMNN")[0]).certificate_
    assert proof.converged
    assert proof.history[-1].gap == proof.gap == pytest.approx(1 - proof.bound / proof.objective)
    assert len(proof.multipliers[0]) == len(proof.multipliers[1]) > 0


def test_a_pickled_distance_function():
    assert stored("distance")(X[0], X[1]) == pytest.approx(np.linalg.norm(np.tri(4) @ (X[0] - X[1])))


@pytest.mark.parametrize("name", [*record.SKETCHES, "Sketch"])
def test_a_stored_sketch_goes_on_and_adds_to_a_new_one(name):
    old = stored(name) if name == "Sketch" else Sketch.load(FOLDER / f"{name}.npz")
    new = record.SKETCHES["fixed" if name == "Sketch" else name]().update(FRAME[1::2])
    Z = X @ np.tri(4).T if name == "under_a_metric" else X
    for sketch in (old + new, old.update(FRAME[1::2])):
        assert (sketch.count, sketch.columns) == (len(X), tuple("abcd"))
        np.testing.assert_allclose(sketch.covariance, np.cov(Z.T, bias=True), atol=1e-9)
        np.testing.assert_allclose(sketch.values, np.exp(-1j * Z @ sketch.frequencies.T).mean(axis=0), atol=1e-5)

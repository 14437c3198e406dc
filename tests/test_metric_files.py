"""`save` and `load`. The files in `metric_files/` were written by the first release of their format: never write them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from learners import FRAME, LEARNERS, X, y
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import StandardScaler
from tables import embeddings, flats

import metriclearn as ml
from metriclearn.metric.learner import Learner

TABLE, KIND, PRICE = flats()
E, TOPICS = embeddings()
FILES = Path(__file__).with_name("metric_files")
CASES = {
    **{kind.__name__: (kind(), FRAME, y) for kind in LEARNERS},
    "whitening": (ml.Mahalanobis(), X, y),
    "given matrix": (ml.Mahalanobis(np.diag(np.arange(1.0, 14))), X, y),
    "sampled": (ml.LMNN(max_rows=99, n_components=2, random_state=np.int64(1)), X, y),
    "adapter": (ml.CosineAdapter(8), E, TOPICS),
    "raw table": (ml.AutoMetric(), TABLE.rename(columns={"town": "städt\0"}), KIND),
    "numbered columns": (ml.AutoMetric(), TABLE.set_axis(range(10), axis=1), PRICE),
    "vectors": (ml.AutoMetric("search"), pd.DataFrame({"text": list(E)}), TOPICS),
    "baseline": (ml.AutoMetric(), X, np.arange(len(X)) % 2),
    **{rule: (ml.MetricClassifier(rule=rule), TABLE, KIND) for rule in ("vote", "energy", "kernel")},
    "own metric": (ml.MetricClassifier(ml.RCA(2)), X, y == 1),
    "regressor": (ml.MetricRegressor(), TABLE, PRICE),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "metric.npz"


@pytest.mark.filterwarnings("ignore:On held-out rows", "ignore:No threshold")
@pytest.mark.parametrize("case", CASES)
def test_what_is_loaded_is_what_was_saved(case, path):
    model, table, target = CASES[case]
    model = clone(model).fit(table, target)
    if hasattr(model, "calibrate_threshold"):
        model.calibrate_threshold(table, target > 90 if target is PRICE else y if case == "baseline" else target)
    model.save(path)
    with np.load(path, allow_pickle=False) as archive:
        assert all(archive[name].dtype != object for name in archive)
    loaded = ml.load(path)
    assert type(loaded) is type(model)
    assert repr(loaded) == repr(model).replace("np.int64(1)", "1")
    for method in ("transform", "predict", "predict_proba"):
        if hasattr(model, method):
            np.testing.assert_array_equal(getattr(loaded, method)(table), getattr(model, method)(table), strict=True)
    for name in (
        "threshold_",
        "n_iter_",
        "target_",
        "rule_",
        "dropped_",
        "cleaned_",
        "feature_names_in_",
        "sample_indices_",
    ):
        np.testing.assert_equal(getattr(loaded, name, None), getattr(model, name, None))
    if hasattr(model, "report_"):
        pd.testing.assert_frame_equal(loaded.report_, model.report_)
    if hasattr(model, "certificate_"):
        assert vars(loaded.certificate_) == vars(model.certificate_)
    loaded.save(path)
    assert ml.load(path)._repr_mimebundle_()
    loaded.fit(table, target)


@pytest.mark.parametrize("name", ["lmnn", "adapter", "auto", "vote", "energy", "regressor"])
def test_files_of_version_1_give_the_answers_that_they_gave(name):
    expected = json.loads((FILES / "answers.json").read_text())[name]
    rows = expected.get("rows") or pd.DataFrame(json.loads((FILES / "rows.json").read_text()))
    model = ml.load(FILES / f"{name}.npz")
    np.testing.assert_allclose(getattr(model, expected["method"])(rows), expected["answer"], rtol=1e-7, atol=1e-9)
    assert getattr(model, "threshold_", None) == expected["threshold"]


def test_the_documented_formulas_need_only_numpy(path):
    adapter = ml.CosineAdapter(8).fit(E, TOPICS)
    adapter.save(path)
    with np.load(path) as file:
        z = file["components"] @ (E[0] / np.linalg.norm(E[0]) - file["mean"])
    np.testing.assert_allclose(z / np.linalg.norm(z), adapter.transform(E)[0], atol=1e-6)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    ml.RCA().fit(X, y).save(path)
    before = path.read_bytes()
    with pytest.raises(NotFittedError):
        ml.LMNN().save(path)
    with pytest.raises(ValueError, match="cannot hold a StandardScaler"):
        ml.MetricClassifier(StandardScaler()).fit(X, y).save(path)

    def half_written(file, **_):
        file.write(b"PK")
        raise OSError("the disk is full")

    monkeypatch.setattr(np, "savez", half_written)
    with pytest.raises(OSError, match="full"):
        ml.RCA(1).fit(X, y).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "Upgrade metriclearn"),
        ({"estimator": "Path"}, "has no Path"),
        ({"components": np.ones((2, 5))}, "'components' does not fit"),
        ({"components": np.full((2, 13), np.nan)}, "'components' does not fit"),
        ({"parameters": "{"}, "damaged"),
        ({"format": "other"}, "not one that"),
        ({"components": np.array([{}], dtype=object)}, "damaged"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(path, change, message):
    ml.RCA().fit(X, y).save(path)
    with np.load(path) as file:
        entries = {**file, **change}
    np.savez(path, **entries)
    with pytest.raises(ValueError, match=message):
        ml.load(path)


def test_a_setting_from_a_later_release_is_passed_over(path):
    ml.RCA(2).fit(X, y).save(path)
    with np.load(path) as file:
        entries = {**file, "parameters": '{"n_components": 2, "added_later": 1}'}
    np.savez(path, **entries)
    assert repr(ml.load(path)) == "RCA(n_components=2)"


def test_a_file_that_is_cut_short_is_named(path):
    ml.RCA().fit(X, y).save(path)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match=r"metric\.npz is cut short"):
        ml.load(path)


def test_a_learner_of_ones_own_is_saved_as_a_plain_metric(path):
    class Mine(Learner):
        def __init__(self, weight=2.0):
            self.weight = weight

        def fit(self, X, y):
            with self._learning(X, y):
                self.components_ = self.weight * np.eye(13)
            return self

    Mine().fit(X, y).save(path)
    assert type(ml.load(path)) is ml.Mahalanobis
    np.testing.assert_array_equal(ml.load(path).transform(X), 2 * X)


def test_a_loaded_pola_does_not_silently_start_again(path):
    ml.POLA().fit(X, y).save(path)
    with pytest.raises(ValueError, match="pickle"):
        ml.load(path).partial_fit(X, y)

"""`AutoMetric` on tables as they come."""

import decimal
import warnings

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from learners import BAD_SETTINGS, DISSIMILAR, SIMILAR, X, accuracy, y
from scipy.spatial.distance import cdist, pdist
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator
from tables import embeddings, flats

from metriclearn import LMNN, AutoMetric, CosineAdapter, DataWarning, MetricClassifier, MetricRegressor, Sketch
from metriclearn.core.tables import open_table
from metriclearn.preprocessing.encoder import Encoder

pytestmark = pytest.mark.filterwarnings("error::metriclearn.DataWarning")
TABLE, KIND, PRICE = flats()
NEW, NEW_KIND, _ = flats(seed=1)
ESTIMATORS = [AutoMetric(), CosineAdapter(), MetricClassifier(), MetricRegressor()]


@pytest.fixture(scope="module")
def fitted():
    return AutoMetric().fit(TABLE, KIND)


def encoded(table):
    opened = open_table(table)
    encoder = Encoder.of(opened)
    return encoder.encode(opened) * encoder.weights


def vote_error(Z, Z_new):
    return 1 - KNeighborsClassifier(3).fit(Z, KIND).score(Z_new, NEW_KIND)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learn_checks(estimator):
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # its toy tables leak, and have few labels
        waived = {f"check_sample_weight_equivalence_on_{kind}_data": "random batches" for kind in ("dense", "sparse")}
        assert not [
            check for check in check_estimator(estimator, expected_failed_checks=waived) if check["status"] == "failed"
        ]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_every_parameter_refuses_bad_values_by_name(estimator):
    bad = BAD_SETTINGS | {"goal": ["fun"], "new_classes": ["yes"], "rule": ["mean"], "metric": ["cosine", LMNN]}
    for name in estimator.get_params():
        for value in bad[name]:
            with pytest.raises(ValueError, match=name):
                clone(estimator).set_params(**{name: value}).fit(X, y)


def test_it_beats_the_baseline_on_new_rows_and_says_what_it_left_out(fitted):
    learned = vote_error(fitted.transform(TABLE), fitted.transform(NEW))
    assert learned < vote_error(fitted.encode(TABLE), fitted.encode(NEW)) / 2
    reasons = {"listing": "an id", "country": "constant", "agent": "an id", "notes": "free text"}
    assert fitted.dropped_.keys() == reasons.keys()
    assert all(reason in fitted.dropped_[column] for column, reason in reasons.items())
    assert fitted.report_["chosen"].sum() == 1
    assert fitted.report_["chosen"].idxmax() == type(fitted.learner_).__name__


SAME_TABLE = {
    "polars": pl.from_pandas(TABLE),
    "arrow": pa.Table.from_pandas(TABLE),
    "nullable": TABLE.convert_dtypes(),
    "arrow in pandas": TABLE.convert_dtypes(dtype_backend="pyarrow"),
    "objects": TABLE.astype(object),
    "categorical": TABLE.astype({"town": "category", "agent": "category"}),
    "all text": TABLE.astype(str),
    "time zone": TABLE.assign(listed=TABLE["listed"].dt.tz_localize("Asia/Tokyo")),
    "days": TABLE.assign(listed=TABLE["listed"].dt.date),
    "day first": TABLE.assign(listed=TABLE["listed"].dt.strftime("%d.%m.%y")),
    "decimals": TABLE.assign(area=TABLE["area"].map(lambda value: decimal.Decimal(str(value)))),
    "units": TABLE.assign(area=TABLE["area"] * 1e-120, noise=TABLE["noise"] * 1e90),
    "spelling": TABLE.assign(town=TABLE["town"].where(np.arange(300) % 70 > 0, TABLE["town"].str.upper() + " ")),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_the_form_of_the_table_changes_no_distance(form):
    np.testing.assert_allclose(pdist(encoded(SAME_TABLE[form])), pdist(encoded(TABLE)), rtol=1e-6)


@pytest.mark.parametrize("form", ["polars", "arrow", "nullable", "objects", "categorical", "all text", "days"])
def test_new_rows_may_come_in_another_form(fitted, form):
    np.testing.assert_allclose(fitted.transform(SAME_TABLE[form]), fitted.transform(TABLE), atol=1e-9)


@pytest.mark.parametrize("share", [0.01, 0.4])
@pytest.mark.parametrize("fill", [-999, 99999, -1e30, "?", "n/a", None])
def test_a_fill_value_is_a_missing_value(fill, share):
    holes = np.arange(len(TABLE)) < share * len(TABLE)
    area = TABLE["area"].astype(object if isinstance(fill, str) else float)
    expected = encoded(TABLE.assign(area=TABLE["area"].mask(holes)))
    np.testing.assert_allclose(encoded(TABLE.assign(area=area.mask(holes, fill))), expected)


@pytest.mark.parametrize("outlying", [1e6, -1e300, np.inf])
def test_an_outlying_value_does_no_harm_and_is_reported(fitted, outlying):
    dirty = TABLE.copy()
    dirty.loc["f7", "area"] = dirty.loc["f8", "noise"] = outlying
    metric = AutoMetric().fit(dirty, KIND)
    assert set(metric.cleaned_) == {"area", "noise"}
    errors = [vote_error(each.transform(TABLE), each.transform(NEW)) for each in (metric, fitted)]
    assert errors[0] < errors[1] + 0.03
    with pytest.warns(DataWarning, match="'area' of X (lies far beyond|has an impossible value)"):
        assert np.isfinite(fitted.transform(dirty.assign(noise=0.0))).all()


CELLS = st.one_of(st.none(), st.floats(-1e100, 1e100), st.sampled_from([np.nan, np.inf, -999, 0, 1]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(CELLS, st.one_of(st.none(), st.text("ab 1?", max_size=2))), min_size=2, max_size=40))
def test_any_cells_give_finite_numbers_and_an_encoding_that_is_saved_exactly(cells):
    opened = open_table(pd.DataFrame(cells, columns=["a", "b"]).assign(c=np.linspace(0, 0.5, len(cells))))
    encoder = Encoder.of(opened)
    rows = encoder.encode(opened)
    assert np.isfinite(rows * encoder.weights).all()
    np.testing.assert_array_equal(Encoder.from_json(encoder.as_json()).encode(opened), rows)


def test_a_row_is_encoded_alike_alone_and_among_others():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "children": rng.choice(["0", "1", "2", "3+"], 300, p=[0.4, 0.3, 0.27, 0.03]),
            "level": np.where(rng.random(300) < 0.03, "<0.1", rng.random(300).round(3).astype(str)),
            "plan": [[] if row == 0 else [row % 7, 0.5] for row in range(300)],
        }
    )
    encoder = Encoder.of(open_table(table))
    assert {"children is 3+", "level", "plan[0]"} <= set(encoder.names)
    alone = [encoder.encode(open_table(table[row : row + 1]))[0] for row in range(300)]
    np.testing.assert_array_equal(alone, encoder.encode(open_table(table)))


def test_a_code_that_the_fit_never_met_is_treated_as_missing_with_a_warning(fitted):
    with pytest.warns(DataWarning, match="'area' of X has 999 in row 0"):
        Z = fitted.transform(NEW[:1].assign(area=999))
    np.testing.assert_array_equal(Z, fitted.transform(NEW[:1].assign(area=None)))


def test_an_outlying_value_in_y_is_named_and_does_not_decide_the_choice():
    with pytest.warns(DataWarning, match="y has -9999"):
        assert AutoMetric().fit(TABLE, PRICE.mask(PRICE.index == "f5", -9999)).report_["score"].max() > 0.8


def test_judgements_that_can_only_be_learned_by_heart_do_not_score():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(120, 60)), np.arange(120) % 3
    drawn = rng.integers(120, size=(8000, 3))
    triplets = drawn[(labels[drawn[:, 0]] == labels[drawn[:, 1]]) & (labels[drawn[:, 0]] != labels[drawn[:, 2]])]
    with pytest.warns(DataWarning, match="do not seem to match"):
        assert CosineAdapter().fit(noise, triplets=triplets).report_.loc["cosine", "chosen"]
    with pytest.warns(DataWarning, match="beats guessing"):
        assert AutoMetric().fit(noise, triplets=triplets).report_["score"].max() < 0.6


def test_new_rows_are_matched_by_name(fitted):
    expected = fitted.transform(NEW)
    used = NEW.drop(columns=list(fitted.dropped_))
    np.testing.assert_array_equal(fitted.transform(used[used.columns[::-1]].assign(extra="x")), expected)
    np.testing.assert_allclose(fitted.transform(NEW[3:4]), expected[3:4], atol=1e-12)
    assert np.isfinite(fitted.transform(NEW[:5].assign(town="Derry", area=None, listed=None, lift=np.nan))).all()
    np.testing.assert_allclose(fitted.transform(NEW.iloc[3]), expected[3:4], atol=1e-12)
    np.testing.assert_allclose(fitted.transform(NEW[3:4].astype({"lift": int})), expected[3:4], atol=1e-12)
    with pytest.warns(DataWarning, match="'area' of X is empty"):
        fitted.transform(NEW.assign(area=None))
    assert fitted.transform(NEW[:0]).shape == (0, expected.shape[1])
    with pytest.warns(DataWarning, match="'town' of X has categories that the fit did not know in 300"):
        fitted.transform(NEW.assign(town=NEW["town"].str[:2]))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (NEW.drop(columns="area"), "lacks the column 'area'"),
        (NEW.assign(area="71,5"), "'area' of X should hold numbers, but has '71,5' in row 0"),
        (NEW.assign(listed=45000), "'listed' of X should hold dates"),
        (NEW.assign(listed="31/12/2024"), "'listed' of X should hold dates"),
        (NEW.assign(area=NEW["listed"]), "'area' of X should hold numbers"),
        (NEW.assign(town=[[1, 2]] * 300), "'town' of X holds lists"),
        (pd.concat([NEW, NEW["area"]], axis=1), "several columns named 'area'"),
    ],
)
def test_new_rows_that_do_not_fit_are_refused_by_column(fitted, table, message):
    with pytest.raises(ValueError, match=message):
        fitted.transform(table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": TABLE[["notes", "country"]], "y": KIND}, "no usable column. 'notes': it is free text"),
        ({"X": TABLE, "y": KIND[1:]}, "299 labels but X has 300"),
        ({"X": TABLE, "y": ["a"] * 300}, "only one class"),
        ({"X": TABLE, "y": "town"}, "not the name 'town'"),
        ({"X": TABLE, "y": pd.to_timedelta(PRICE.mask(PRICE > 150), "D")}, "dates or durations"),
        ({"X": "flats.csv", "y": KIND}, "not the path"),
        ({"X": X, "dissimilar": DISSIMILAR}, "similar is missing"),
        ({"X": X, "similar": SIMILAR, "triplets": [(0, 1, 99)]}, "not both"),
        ({"X": X, "similar": [(0, 500)]}, r"similar\[0\] names row 500"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(fitted, arguments, message):
    before = dict(vars(fitted))
    with pytest.raises(ValueError, match=message):
        fitted.fit(**arguments)
    assert vars(fitted).keys() == before.keys()
    assert all(vars(fitted)[name] is value for name, value in before.items())


@pytest.mark.parametrize("labels", [KIND.where(np.arange(300) < 8), [None] * 300], ids=["eight", "none"])
def test_too_few_labels_keep_the_baseline(labels):
    with pytest.warns(DataWarning, match="too few labels"):
        metric = AutoMetric().fit(TABLE, labels)
    np.testing.assert_allclose(pdist(metric.transform(TABLE)), pdist(encoded(TABLE)))
    assert "too few labels" in metric._repr_mimebundle_()["text/html"]


def test_the_baseline_is_standardising_and_is_seldom_left_for_noise():
    rng = np.random.default_rng(0)
    with pytest.warns(DataWarning, match="beats guessing") as said:
        metrics = [AutoMetric().fit(X, rng.permutation(y)) for _ in range(10)]
    assert len(said) >= 7
    kept = [metric for metric in metrics if metric.report_["chosen"].iloc[0]]
    assert len(kept) >= 7
    np.testing.assert_allclose(kept[0].transform(X), scale(X), atol=1e-9)
    with pytest.warns(DataWarning, match="too few"):
        short = AutoMetric(n_components=2).fit(X, [None] * len(X))
    np.testing.assert_allclose(pdist(short.transform(X)), pdist(PCA(2).fit_transform(scale(X))))


def test_rows_without_a_label_inform_only_the_columns():
    metric = AutoMetric().fit(TABLE, KIND.where(np.arange(300) < 120))
    by_hand = clone(metric.learner_).fit(metric.encode(TABLE)[:120].to_numpy(), KIND[:120])
    np.testing.assert_allclose(
        pdist(metric.transform(TABLE)), pdist(by_hand.transform(metric.encode(TABLE).to_numpy()))
    )
    np.testing.assert_allclose(metric.encode(TABLE)["area"].std(ddof=0), 1)


@pytest.mark.parametrize(
    "leak",
    [KIND.str.upper(), (KIND == "dear") * 2.5, PRICE, TABLE["listed"].where(KIND == "dear")],
    ids=["a copy", "a flag", "its source", "a missing value"],
)
def test_a_leak_is_named(leak):
    with pytest.warns(DataWarning, match="Column 'later' gives y away"):
        AutoMetric().fit(TABLE.assign(later=leak), KIND)


@pytest.mark.parametrize("model", [AutoMetric(), MetricClassifier()], ids=repr)
def test_labels_in_another_order_are_noticed(model):
    with pytest.warns(DataWarning, match="different orders|beats guessing") as said:
        clone(model).fit(TABLE.sort_values("noise"), KIND)
    assert "different orders" in str(said[0].message)


def test_a_table_sorted_by_its_labels_is_no_leak():
    order = np.argsort(KIND.to_numpy(), kind="stable")
    assert AutoMetric().fit(TABLE.iloc[order], KIND.iloc[order]).target_ == "classes"


def test_numbers_are_inferred_or_declared():
    assert AutoMetric().fit(TABLE, PRICE.round()).target_ == "numbers"
    grades = (PRICE // 40).astype(int)
    assert AutoMetric().fit(TABLE, grades).target_ == "classes"
    assert AutoMetric(target="numbers").fit(TABLE, grades).target_ == "numbers"


NOISY = np.c_[X, np.random.default_rng(0).normal(size=(len(X), 12))]
SAME, DIFFERENT = (pairs[::8] for pairs in oracles.pairs_from(y))
JUDGEMENTS = {
    "pairs": {"similar": SAME, "dissimilar": DIFFERENT},
    "points": {"similar": NOISY[SAME], "dissimilar": NOISY[DIFFERENT]},
    "similar": {"similar": SAME},
    "triplets": {"triplets": np.array([(a, b, np.flatnonzero(y != y[a])[(a * b) % 100]) for a, b in SAME])},
}


@pytest.mark.parametrize("kind", JUDGEMENTS)
def test_judgements_teach_it(kind):
    metric = AutoMetric().fit(NOISY, **JUDGEMENTS[kind])
    assert metric.learner_ is not None
    assert accuracy(metric.transform(NOISY)) > accuracy(scale(NOISY))


def test_each_goal_is_served():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 8
    rows = np.c_[3 * rng.normal(size=(8, 3))[labels], np.zeros((400, 6))] + rng.normal(size=(400, 9)) * 0.7
    rows[:, 3:] += 5 * rng.integers(2, size=(400, 1))  # two groups that have nothing to do with the classes

    def agreement(Z):
        return adjusted_rand_score(labels, KMeans(8, n_init=5, random_state=0).fit_predict(Z))

    for options in ({"goal": "clusters"}, {"goal": "search"}, {"goal": "search", "new_classes": True}):
        assert agreement(AutoMetric(**options).fit_transform(rows, labels)) > agreement(scale(rows)) + 0.2


@pytest.mark.parametrize("form", ["array", "columns", "vectors", "polars"])
def test_an_embedding_is_recognised_and_judged_against_cosine(form):
    E, topics = embeddings()
    vectors = pd.DataFrame({"id": np.arange(len(E)), "text": list(E)})
    columns = pd.DataFrame(E).add_prefix("e").assign(id=np.arange(len(E)))
    table = {"array": E, "columns": columns, "vectors": vectors, "polars": pl.DataFrame({"text": E})}[form]
    metric = AutoMetric("search").fit(table, topics)
    assert metric.report_.index.tolist() == ["Cosine", "CosineAdapter"]
    Z = metric.transform(table)
    assert Z.dtype == np.float32
    np.testing.assert_allclose(Z, CosineAdapter().fit_transform(E, topics), atol=1e-3)


def test_a_vector_beside_other_columns_is_one_column():
    E, topics = embeddings()
    table = pd.DataFrame({"text": [None, *E[1:]], "noise": np.random.default_rng(0).normal(size=len(E))})
    metric = AutoMetric().fit(table, topics)
    shares = metric.explain(table[1:50], table[2:51])
    assert shares.columns.tolist() == ["text", "noise"]
    assert shares["text"].mean() > 0.9


def test_a_very_wide_baseline_keeps_the_distances_without_a_square_factor():
    wide = np.random.default_rng(0).normal(size=(8, 2100))
    with pytest.warns(DataWarning, match="too few"):
        metric = AutoMetric().fit(wide, np.arange(8) % 2)
    assert metric.components_.shape == (8, 2100)
    np.testing.assert_allclose(pdist(metric.transform(wide)), pdist(scale(wide)))


def test_pairs_of_a_raw_table_go_by_position(fitted):
    metric = clone(fitted).fit(TABLE, KIND).calibrate_threshold(NEW, NEW_KIND)
    pairs = np.random.default_rng(0).integers(300, size=(200, 2))
    Z = metric.transform(NEW)
    np.testing.assert_allclose(metric.pair_distance(pairs, NEW), cdist(Z, Z)[tuple(pairs.T)], atol=1e-9)
    same = np.equal(*NEW_KIND.to_numpy()[pairs.T])
    assert np.mean(metric.predict_same(pairs, NEW) == same) > 0.65
    assert not hasattr(metric.fit(TABLE, KIND), "threshold_")


def test_a_sketch_does_not_take_it_for_a_plain_factor(fitted):
    with pytest.raises(ValueError, match="metric"):
        Sketch(50, metric=fitted)


def test_jupyter_shows_the_choice_and_text_stays_text():
    metric = AutoMetric().fit(TABLE.rename(columns={"notes": "<b>notes</b>"}), KIND)
    html = metric._repr_mimebundle_()["text/html"]
    assert f"Chose {type(metric.learner_).__name__}" in html
    assert f"against {metric.report_['baseline'].iloc[0]:.3f} for Standardised" in html
    assert "<b>notes</b>" not in html


def test_threads_and_scikit_learns_settings_change_nothing(fitted):
    with config_context(transform_output="pandas"):
        Z = AutoMetric(n_jobs=3).fit_transform(TABLE, KIND)
    assert Z.index.equals(TABLE.index)
    np.testing.assert_array_equal(Z, fitted.transform(TABLE))

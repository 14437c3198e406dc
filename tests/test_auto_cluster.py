"""AutoCluster against k-means on all the standardised rows: from every kind of source, and on tables as people have them."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from metriclearn import LMNN, AutoCluster, AutoMetric, DataWarning, Sketch, load, plot_clusters

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
rng = np.random.default_rng(0)
GROUPS = rng.choice(3, 24_000, p=[0.5, 0.3, 0.2])
UNITS = np.array([1e-3, 1, 1e4])
CLEAN = pd.DataFrame(
    (7 * np.eye(3)[GROUPS] + rng.normal(size=(len(GROUPS), 3))) * UNITS + [0, 1e9, 0], columns=["a", "b", "c"]
)
TABLE = CLEAN.assign(b=CLEAN.b.where(CLEAN.index % 50 != 0))
COMPLETE = TABLE.b.notna().to_numpy()


def chunks(table, size=1500):
    return (table[start : start + size] for start in range(0, len(table), size))


def assert_finds_the_groups(model, table=TABLE):
    labels = model.predict(table)
    assert (labels == np.where(COMPLETE, GROUPS, -1)).mean() > 0.995
    assert model.n_skipped_ == np.sum(~COMPLETE)
    described = model.describe()
    assert described["count"].sum() == COMPLETE.sum()
    np.testing.assert_allclose(described["share"], [0.5, 0.3, 0.2], atol=0.02)
    assert np.abs((described[["a", "b", "c"]] - CLEAN.groupby(GROUPS).mean()) / UNITS).max(axis=None) < 0.2


@pytest.mark.parametrize("estimator", [AutoCluster(max_clusters=3), AutoCluster(2)], ids=repr)
def test_scikit_learn_checks(estimator):
    with warnings.catch_warnings(action="ignore"):
        checks = check_estimator(estimator, on_fail=None)
    assert not [(check["check_name"], check["exception"]) for check in checks if check["status"] == "failed"]


SOURCES = {
    "pandas": lambda: TABLE,
    "nullable": lambda: TABLE.convert_dtypes(),
    "polars": lambda: pl.from_pandas(TABLE),
    "arrow batches": lambda: iter(pa.Table.from_pandas(TABLE).to_batches(5000)),
    "list": lambda: [TABLE[:0], *chunks(TABLE)],
    "tiny first chunks": lambda: iter([TABLE[:1], TABLE[1:3], TABLE[3:]]),
    "reordered chunks": lambda: iter([TABLE[:900], TABLE[900:].iloc[:, ::-1].assign(note="new")]),
    "marks for missing values": lambda: chunks(TABLE.assign(b=TABLE.b.map(str).replace("nan", "?"))),
    "infinities": lambda: TABLE.fillna(np.inf),
    "dask": lambda: dd.from_pandas(TABLE, npartitions=9),
    "dask, small partitions": lambda: dd.from_pandas(TABLE, npartitions=60),
    "dask, mostly empty": lambda: dd.from_map(lambda n: TABLE[: len(TABLE) * (n == 4)], range(10)),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_groups(source):
    assert_finds_the_groups(AutoCluster(3).fit(SOURCES[source]()))


def test_the_number_is_chosen_and_reported():
    model = AutoCluster(max_clusters=6).fit(TABLE)
    assert_finds_the_groups(model)
    assert model.report_.index[model.report_.chosen].tolist() == [model.n_clusters_] == [3]
    assert model.report_.error[3] == pytest.approx(np.mean(UNITS**2 / CLEAN.var()), rel=0.1)
    assert model.describe()["count"].tolist() == np.bincount(model.labels_[COMPLETE]).tolist()
    np.testing.assert_allclose(model.scales_, TABLE.dropna().std(ddof=0), rtol=1e-6)


def test_a_far_group_does_not_hide_the_others_and_one_cloud_draws_a_warning():
    rows = np.r_[CLEAN.to_numpy()[:1500] / UNITS, [[1e5, 1e9, 0]]]
    assert AutoCluster(max_clusters=6, standardize=False).fit(rows).n_clusters_ == 4
    with pytest.warns(DataWarning, match="stands out"):
        AutoCluster(max_clusters=6).fit(np.random.default_rng(0).normal(size=(1500, 4)))


def test_each_partition_is_read_once_and_labels_are_lazy():
    reads = []

    def read(number):
        reads.append(number)
        return TABLE[2000 * number : 2000 * (number + 1)]

    frame = dd.from_map(read, range(12), meta=TABLE[:0])
    with dask.config.set(scheduler="threads"):
        model = AutoCluster(3).fit(frame)
        labels = model.predict(frame)
        assert sorted(reads) == list(range(12))
        np.testing.assert_array_equal(labels.compute(), np.concatenate(list(model.predict(chunks(TABLE)))))
    for data in (frame, chunks(TABLE), TABLE):
        np.testing.assert_allclose(model.shares(data), np.bincount(model.predict(TABLE)[COMPLETE]) / COMPLETE.sum())


def test_partial_fit_keeps_the_numbers_and_goes_on_from_a_file(tmp_path):
    model = AutoCluster(3)
    for part in np.split(np.arange(len(TABLE)), [60, 1000, 3000, 10_000]):
        model.partial_fit(TABLE.iloc[part]).save(tmp_path / "model.npz")
        loaded = load(tmp_path / "model.npz")
        np.testing.assert_array_equal(loaded.predict(TABLE), model.predict(TABLE))
        pd.testing.assert_frame_equal(loaded.describe(), model.describe())
        assert loaded.get_params() == model.get_params()
        model = loaded
    assert_finds_the_groups(pickle.loads(pickle.dumps(model)))


def test_threads_lose_no_rows():
    model = AutoCluster(3)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.partial_fit, chunks(TABLE, 500)))
    assert_finds_the_groups(model)


def test_a_reader_may_reuse_its_array():
    def reader():
        buffer = np.empty((500, 3))
        for part in chunks(CLEAN.to_numpy()[:1500], 500):
            buffer[:] = part
            yield buffer

    np.testing.assert_allclose(AutoCluster(1).fit(reader()).cluster_centers_[0], CLEAN[:1500].mean())


def test_a_bad_chunk_is_named_and_undoes_fit_but_not_partial_fit():
    model = AutoCluster(3).fit(TABLE[:100])
    for method, form, count in [(model.fit, iter, 98), (model.partial_fit, iter, 147), (model.partial_fit, list, 196)]:
        with pytest.raises(ValueError, match="'c' of chunk 1 should hold numbers, but has 'lots'"):
            method(form([TABLE[100:150], TABLE.assign(c="lots")]))
        assert model.describe()["count"].sum() == count
    with pytest.raises(ValueError, match="X lacks the column 'c'"):
        model.predict(TABLE[["a", "b"]])


def test_columns_that_cannot_be_used_are_named():
    raw = TABLE.assign(row=TABLE.index, town="Ayr", day=pd.Timestamp("2024-03-01"), blank=np.nan, one=1.0, count=True)
    with pytest.warns(
        DataWarning, match=r"'row': it is an id.*; 'town': it holds categories; 'day': it holds dates; 'blank'"
    ):
        model = AutoCluster(3).fit(raw)
    assert list(model.dropped_) == ["row", "town", "day", "blank"]
    assert model.describe().columns.tolist() == ["share", "cluster count", "a", "b", "c", "one", "count"]
    assert (model.describe()[["one", "count"]] == 1).all(axis=None)
    assert (model.predict(raw.drop(columns="town").assign(one=50.0)) == model.labels_).all()
    with pytest.raises(ValueError, match=r"no column to cluster by\. 'town'"):
        AutoCluster().fit(raw[["town"]])


def test_one_row_and_a_flag_are_no_ids():
    table = pd.DataFrame({"visits": GROUPS[:100] + 5, "is_valid_id": GROUPS[:100] % 2})
    assert not AutoCluster(2).partial_fit(table[:1]).partial_fit(table[1:]).dropped_


def test_shares_from_a_blurred_sketch_draw_a_warning():
    model = AutoCluster(3).fit(CLEAN.assign(late=0.0))
    for period, message in [
        (CLEAN.assign(late=0.0, a=CLEAN.a.where(CLEAN.index % 50 != 0, -9)), "heavy tails"),
        (CLEAN.assign(late=CLEAN.index % 100), "vary in other columns"),
    ]:
        with pytest.warns(UserWarning, match=message):
            model.shares(model.sketch(period))


def test_a_periods_outliers_are_few_and_in_the_tables_own_units():
    period = CLEAN.copy()
    period.loc[7, "a"] = 50
    kept = AutoCluster(3, outliers=5).fit(CLEAN[:500]).sketch(period).far_rows
    assert len(kept) == 5
    np.testing.assert_allclose(kept[0], period.loc[7])


def test_many_missing_values_name_their_column():
    with pytest.warns(DataWarning, match="50% of the rows were skipped.*'c'"):
        AutoCluster(3).fit(CLEAN[:1000].assign(c=CLEAN.c[:500]))
    with pytest.raises(ValueError, match="All 1,000 rows have a missing value, most often in column 'c'"):
        AutoCluster(3).fit(CLEAN[:1000].assign(c=CLEAN.c[:400], a=CLEAN.a[400:1000]))


def test_provisional_scales_that_were_off_are_named_and_the_advice_works():
    table = TABLE.assign(late=1e-3 * np.random.default_rng(1).normal(size=len(TABLE)))
    table.loc[22_000:, "late"] += 1.0
    with pytest.warns(DataWarning, match="provisional scales were too far off.*'late'"):
        first = AutoCluster(4).fit(chunks(table))
    expected = np.where(table.index < 22_000, GROUPS, 3)[COMPLETE]
    for model in (
        AutoCluster(4, standardize=first.scales_).fit(chunks(table)),
        AutoCluster(4).fit(list(chunks(table))),
    ):
        assert adjusted_rand_score(expected, model.predict(table)[COMPLETE]) > 0.98


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_column_that_starts_out_constant_is_scaled_when_it_varies(unit):
    table = CLEAN.assign(late=unit * (CLEAN.index >= 22_000))
    labels = AutoCluster(4).fit(chunks(table)).predict(table)
    assert adjusted_rand_score(np.where(table.late > 0, 3, GROUPS), labels) > 0.98


@pytest.mark.parametrize(
    ("step", "message"),
    [(5000, "'a' owes most of its spread to a few outliers, such as -999"), (40, "'a' often has the value -999")],
)
def test_fill_values_are_named(step, message):
    with pytest.warns(DataWarning, match=message):
        AutoCluster(3).fit(CLEAN.assign(a=CLEAN.a.where(CLEAN.index % step != 7, -999)))


def test_without_standardising_the_largest_column_rules():
    model = AutoCluster(2, standardize=False).fit(CLEAN)
    assert adjusted_rand_score(GROUPS == 2, model.labels_) > 0.99
    assert (model.scales_ == 1).all()


def embeddings(n=6000, d=150):
    rng = np.random.default_rng(0)
    rows = 0.6 * rng.normal(size=(3, d))[GROUPS[:n]] + rng.normal(size=(n, d))
    rows[:, 0] = 1e-9 * rng.normal(size=n)  # a dead entry
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda rows: pl.DataFrame({"text": rows})])
def test_wide_rows_have_centres_in_their_own_columns(form):
    rows = embeddings()
    model = AutoCluster(3).fit(form(rows))
    assert np.linalg.matrix_rank(model.sketch_.frequencies) == 24
    assert np.ptp(model.scales_) < 1e-12
    np.testing.assert_allclose(model.cluster_centers_, pd.DataFrame(rows).groupby(GROUPS[:6000]).mean(), atol=0.01)
    sketch = model.sketch_
    origin, scales = sketch._summary.recipe.units
    np.testing.assert_allclose(
        sketch.values, np.exp(-1j * (rows - origin) / scales @ sketch.frequencies.T).mean(axis=0), atol=1e-4
    )


def test_wide_rows_that_turn_away_from_the_first_draw_a_warning():
    rng = np.random.default_rng(0)
    first, later = (rng.normal(size=(3000, 100)) * np.repeat(widths, 50) for widths in ([1, 0.01], [0.01, 3]))
    with pytest.warns(DataWarning, match="later rows vary along others"):
        AutoCluster(2, standardize=np.ones(100)).partial_fit(first).partial_fit(later).describe()


@pytest.mark.parametrize("streamed", [False, True])
def test_under_an_auto_metric(streamed, tmp_path):
    noise = np.random.default_rng(1).normal(size=(len(TABLE), 6))
    raw = TABLE.join(pd.DataFrame(noise).add_prefix("noise")).assign(town=np.array(["Ayr", "Bath", "$C$"])[GROUPS])
    raw["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(100 * GROUPS + noise[:, 0], unit="D")
    with pytest.warns(DataWarning, match="gives y away"):
        metric = AutoMetric(goal="clusters").fit(raw[:150], GROUPS[:150])
    clone(AutoCluster(3, metric=FrozenEstimator(metric))).fit(chunks(raw) if streamed else raw).save(
        tmp_path / "model.npz"
    )
    model = load(tmp_path / "model.npz")
    assert np.mean(model.predict(raw) == GROUPS) > 0.99
    assert model.n_skipped_ == 0
    described = model.describe()
    np.testing.assert_allclose(described[["town is Ayr", "town is Bath", "town is $C$"]], np.eye(3), atol=0.05)
    np.testing.assert_allclose(described.c, [0, 0, 7e4], atol=3e3)
    assert (described.day - raw.day.groupby(GROUPS).mean()).abs().max() < pd.Timedelta(days=10)  # of 200
    assert not any(text.get_parse_math() for text in plot_clusters(model).get_yticklabels())


def test_under_a_learner_of_plain_numbers():
    table = TABLE.assign(noise=np.random.default_rng(1).normal(size=len(TABLE)))
    metric = LMNN(n_components=2).fit(table[1:50], GROUPS[1:50])
    raw = table.iloc[:, ::-1].assign(note="unused")
    assert_finds_the_groups(AutoCluster(3, metric=metric).fit(chunks(raw)), raw)
    with pytest.raises(ValueError, match="lacks the column 'noise', which metric"):
        AutoCluster(3, metric=metric).fit(TABLE)


def test_sketches_of_periods_show_drift_and_belong_to_their_fit(tmp_path):
    model = AutoCluster(3).fit(TABLE)
    model.sketch(TABLE[GROUPS > 0]).save(tmp_path / "later.npz")
    first, second, later = model.sketch(TABLE[:9000]), model.sketch(chunks(TABLE[9000:])), load(tmp_path / "later.npz")
    assert first.distance(later) > 0.1 > 0.02 > first.distance(second)
    assert (first + second).count == model.sketch_.count == COMPLETE.sum()
    np.testing.assert_allclose(model.shares(later), [0, 0.6, 0.4], atol=0.02)
    for foreign in (AutoCluster(3).partial_fit(2 * TABLE).sketch_, Sketch(200).update(CLEAN)):
        with pytest.raises(ValueError, match="differ in units"):
            model.shares(foreign)


@pytest.mark.parametrize("n_rows", [300, 5000])
def test_with_no_outliers_no_row_is_stored(n_rows, tmp_path):
    for outliers in (0, 200):
        AutoCluster(3, outliers=outliers).fit(CLEAN[:n_rows]).save(tmp_path / "model.npz")
        assert bool({"waiting", "sketch.far_rows"} & set(np.load(tmp_path / "model.npz"))) == bool(outliers)


def test_a_stored_model_opens_and_goes_on():
    """The file is `AutoCluster(max_clusters=4, outliers=5).fit(grid)`. Never write it again."""
    grid = pd.DataFrame({"x": np.arange(3000) % 7 + 100.0 * (np.arange(3000) % 3 == 0), "y": np.arange(3000) % 3 == 0})
    model = load(Path(__file__).with_name("files") / "auto_cluster.npz")
    for count in (1000, 2000):
        np.testing.assert_allclose(
            model.describe(), [[2 / 3, 2 * count, 3, 0], [1 / 3, count, 103, 1]], rtol=0.01, atol=0.1
        )
        np.testing.assert_array_equal(model.predict(grid), grid.y)
        model.partial_fit(grid)


def test_showing_a_model_decodes_nothing_and_escapes_names():
    model = AutoCluster(3).partial_fit(TABLE.rename(columns={"a": "<b>a</b>"}))
    assert "skipped for missing values" not in model._repr_mimebundle_()["text/html"]
    model.describe()
    assert "&lt;b&gt;a" in model._result_html()


def test_too_few_rows():
    for rows, message in [(CLEAN[:0], "no rows"), (iter([]), "no rows"), (CLEAN[:2], "n_clusters=3 is more")]:
        with pytest.raises(ValueError, match=message):
            AutoCluster(3).fit(rows)
    assert AutoCluster().fit(np.ones((5000, 2))).describe().to_numpy().tolist() == [[1, 5000, 1, 1]]
    with pytest.warns(UserWarning, match="only 2 distinct"):
        AutoCluster(3).fit([[0], [0], [1], [1]])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0),
        ("n_clusters", "many"),
        ("max_clusters", 1),
        ("standardize", "yes"),
        ("standardize", [1, 2]),
        ("standardize", [1, 0, 1]),
        ("metric", LMNN()),
        ("outliers", -1),
        ("n_jobs", 0),
        ("random_state", -1),
    ],
)
def test_bad_settings(name, value):
    with pytest.raises(ValueError, match=name):
        AutoCluster(**{name: value}).fit(CLEAN[:50])

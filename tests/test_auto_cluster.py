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
from sklearn.cluster import KMeans
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin_min
from sklearn.utils.estimator_checks import check_estimator

from metriclearn import (
    LMNN,
    RCA,
    AutoCluster,
    AutoMetric,
    CompressiveGaussianMixture,
    CompressiveKMeans,
    DataWarning,
    Sketch,
    load,
    plot_clusters,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
rng = np.random.default_rng(0)
GROUPS = rng.choice(3, 24_000, p=[0.5, 0.3, 0.2])
UNITS = np.array([1e-3, 1, 1e4])
CLEAN = pd.DataFrame(
    (7 * np.eye(3)[GROUPS] + rng.normal(size=(len(GROUPS), 3))) * UNITS + [0, 1e9, 0], columns=["a", "b", "c"]
)
TABLE = CLEAN.assign(b=CLEAN.b.where(CLEAN.index % 50 != 0))


def chunks(table, size=1500):
    return (table[start : start + size] for start in range(0, len(table), size))


def assert_finds_the_groups(model, table=TABLE):
    labels = model.predict(table)
    assert (labels == GROUPS).mean() > 0.995
    described = model.describe()
    assert described["count"].sum() == len(TABLE)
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
    assert model.describe()["count"].tolist() == np.bincount(model.labels_).tolist()
    np.testing.assert_allclose(model.scales_, TABLE.std(ddof=0), rtol=1e-6)


def test_a_far_group_does_not_hide_the_others_and_one_cloud_draws_a_warning():
    rows = np.r_[CLEAN.to_numpy()[:1500] / UNITS, [[1e5, 1e9, 0]]]
    assert AutoCluster(max_clusters=6, standardize=False).fit(rows).n_clusters_ == 4
    with pytest.warns(DataWarning, match="stands out"):
        AutoCluster(max_clusters=6).fit(np.random.default_rng(0).normal(size=(1500, 4)))


def test_labels_of_a_dask_frame_are_lazy():
    reads = []

    def read(number):
        reads.append(number)
        return TABLE[2000 * number : 2000 * (number + 1)]

    frame = dd.from_map(read, range(12), meta=TABLE[:0])
    with dask.config.set(scheduler="threads"):
        model = AutoCluster(3).fit(frame)
        assert np.bincount(reads).max() <= 3
        reads.clear()
        labels = model.predict(frame)
        assert not reads
        np.testing.assert_array_equal(labels.compute(), np.concatenate(list(model.predict(chunks(TABLE)))))
    for data in (frame, chunks(TABLE), TABLE):
        np.testing.assert_allclose(model.shares(data), np.bincount(model.predict(TABLE)) / len(TABLE))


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
    for method, form, count in [(model.fit, iter, 100), (model.partial_fit, iter, 150), (model.partial_fit, list, 200)]:
        with pytest.raises(ValueError, match="'c' of chunk 1 should hold numbers, but has 'lots'"):
            method(form([TABLE[100:150], TABLE.assign(c="lots")]))
        assert model.describe()["count"].sum() == count
    with pytest.raises(ValueError, match="X lacks the column 'c'"):
        model.predict(TABLE[["a", "b"]])


def test_columns_that_cannot_be_used_are_named():
    raw = TABLE.assign(row=TABLE.index, town="Ayr", day=pd.Timestamp("2024-03-01"), blank=np.nan, one=1.0, count=True)
    with pytest.warns(DataWarning, match=r"'row': it is an id.*; 'blank': it is empty"):
        model = AutoCluster(3).fit(raw)
    assert list(model.dropped_) == ["row", "blank"]
    described = model.describe()
    assert described.columns.tolist() == [
        "share",
        "cluster count",
        "a",
        "b",
        "c",
        "town",
        "town share",
        "day",
        "one",
        "count",
    ]
    assert described.iloc[0, 5:].tolist() == ["Ayr", 1, pd.Timestamp("2024-03-01"), 1, 1]
    assert (model.predict(raw.drop(columns="row").assign(one=50.0)) == model.labels_).all()
    for column in ("row", "blank"):
        with pytest.raises(ValueError, match=rf"no column to cluster by\. '{column}'"):
            model.fit(raw[[column]])
    assert model.n_clusters_ == 3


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


def test_a_row_is_judged_on_the_values_that_it_has():
    table = CLEAN[:3000].mask(np.random.default_rng(1).random((3000, 3)) < 0.3)
    model = AutoCluster(3).fit(table)
    steps = (table.to_numpy()[:, None] - model.cluster_centers_) / model.scales_
    has_any = table.notna().any(axis=1)
    np.testing.assert_array_equal(model.labels_[has_any], np.nansum(steps**2, axis=2).argmin(axis=1)[has_any])
    np.testing.assert_allclose(
        model.cluster_centers_ / UNITS, table.groupby(model.labels_).mean() / UNITS, rtol=0, atol=0.02
    )
    assert model.labels_.min() == 0


LONG_GROUPS = np.sort(np.tile(GROUPS, 3))
SORTED = pd.DataFrame(
    {
        "plan": np.array(["basic", "plus", "pro"])[LONG_GROUPS],
        "channel": np.where(np.arange(72_000) % 9, np.array(["shop", "web", "app"])[LONG_GROUPS], None),
        "hour": np.arange(72_000) % 2,
        "late": np.where(LONG_GROUPS > 0, LONG_GROUPS + 0.1 * rng.normal(size=72_000), np.nan),
        "reading": np.where(
            np.arange(72_000) % 20 + 20 * (LONG_GROUPS < 2), 20 + 3 * LONG_GROUPS + rng.normal(size=72_000), -200
        ),
    }
)
CUTS = {
    "table": lambda: SORTED,
    "list": lambda: list(chunks(SORTED, 7000)),
    "small chunks": lambda: chunks(SORTED, 300),
    "large chunks": lambda: chunks(SORTED, 30_000),
    "dask": lambda: dd.from_pandas(SORTED, npartitions=20),
}


@pytest.mark.parametrize("cut", CUTS)
def test_categories_values_and_fill_values_that_come_late_count_however_the_rows_are_cut(cut, tmp_path):
    AutoCluster(3, column_types={"hour": "drop"}).fit(CUTS[cut]()).save(tmp_path / "model.npz")
    model = load(tmp_path / "model.npz")
    assert np.mean(model.predict(SORTED) == LONG_GROUPS) > 0.999
    assert model.cleaned_ == {"reading": "-200 is treated as missing"}
    for _ in range(2):
        described = model.describe()
        assert described[["plan", "channel"]].to_numpy().tolist() == [
            ["basic", "shop"],
            ["plus", "web"],
            ["pro", "app"],
        ]
        assert described["channel share"].min() > 0.99
        np.testing.assert_allclose(described["reading"], [20, 23, 26], atol=0.1)
        model.partial_fit(SORTED[::10])


def test_a_stored_model_learns_of_late_columns_and_fill_values_and_one_row_moves_nothing():
    first = CLEAN[:9000].assign(kind=None, size=np.nan)
    later = CLEAN[9000:].assign(
        kind=np.array(["x", "y", "z"])[GROUPS[9000:]],
        size=100.0 + GROUPS[9000:],
        a=CLEAN.a.where(CLEAN.index % 9 > 0, -200),
    )
    with pytest.warns(DataWarning, match="it is empty"):
        model = pickle.loads(pickle.dumps(AutoCluster(3).fit(first)))
    before = model.cluster_centers_
    np.testing.assert_allclose(model.partial_fit(first[:1]).cluster_centers_ / UNITS, before / UNITS, rtol=0, atol=0.01)
    assert_finds_the_groups(model.partial_fit(later[:-1]), CLEAN.assign(kind=None, size=np.nan))
    assert model.describe()["kind"].tolist() == ["x", "y", "z"]


@pytest.mark.parametrize("seed", range(3))
def test_two_groups_are_found_among_far_more_columns_than_rows(seed):
    X = np.random.default_rng(seed).normal(size=(60, 3000))
    X[:30, :300] += 1
    assert adjusted_rand_score(np.arange(60) < 30, AutoCluster(2).fit_predict(X)) == 1


def test_a_day_of_hours_is_no_id_once_more_rows_have_come():
    table = pd.DataFrame({"slot": np.arange(240) % 24, "load": CLEAN.c[:240]})
    model = AutoCluster(2)
    for day in chunks(table, 24):
        model.partial_fit(day)
    assert model.columns_ == ["slot", "load"]


def test_a_real_cluster_of_workers_gives_the_same():
    from distributed import Client, LocalCluster

    with warnings.catch_warnings(action="ignore"):
        cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1")
    with cluster, Client(cluster):
        frame = dd.from_pandas(SORTED.drop(columns="hour"), npartitions=6)
        labels = AutoCluster(3).fit(frame).predict(frame).compute()
    assert np.mean(labels == LONG_GROUPS) > 0.999


def over_k_means(X, centres):
    return (
        np.sum(pairwise_distances_argmin_min(X, centres)[1] ** 2)
        / KMeans(len(centres), n_init=4, random_state=0).fit(X).inertia_
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tails", [2, 30])
def test_a_stream_is_clustered_as_well_as_by_k_means_on_all_its_rows(seed, tails):
    rng = np.random.default_rng(seed)
    X = 10 * rng.normal(size=(12, 3))[np.sort(rng.integers(12, size=60_000))] + rng.standard_t(tails, size=(60_000, 3))
    with warnings.catch_warnings(action="ignore"):
        assert over_k_means(X, AutoCluster(12, standardize=False).fit(chunks(X, 5000)).cluster_centers_) < 1.03


def test_a_stored_model_can_go_on_with_more_clusters():
    model = pickle.loads(pickle.dumps(AutoCluster(2).fit(TABLE[:-10])))
    assert adjusted_rand_score(GROUPS, model.set_params(n_clusters=3).partial_fit(TABLE[-10:]).predict(TABLE)) > 0.98


def test_a_short_wide_table_has_a_small_sketch_and_goes_on(tmp_path):
    rows = np.random.default_rng(0).normal(size=(120, 1500)) + GROUPS[:120, None]
    AutoCluster(3).fit(rows[:90]).save(tmp_path / "model.npz")
    model = load(tmp_path / "model.npz").partial_fit(rows[90:])
    assert model.sketch_.covariance.shape == (24, 24)
    assert adjusted_rand_score(GROUPS[:120], model.predict(rows)) == 1


@pytest.mark.parametrize("unit", [1e-9, 2e9])
def test_a_column_that_starts_out_constant_is_scaled_when_it_varies(unit):
    table = CLEAN.assign(late=unit * (CLEAN.index >= 22_000))
    labels = AutoCluster(4).fit(chunks(table)).predict(table)
    assert adjusted_rand_score(np.where(table.late > 0, 3, GROUPS), labels) > 0.98


@pytest.mark.parametrize("step", [5000, 40])
def test_fill_values_are_missing(step):
    assert_finds_the_groups(AutoCluster(3).fit(CLEAN.assign(a=CLEAN.a.where(CLEAN.index % step != 7, -999))))


def test_a_real_outlier_that_sets_a_scale_is_named():
    with pytest.warns(DataWarning, match="'a' owes most of its spread to a few outliers, such as 51.5"):
        AutoCluster(3).fit(CLEAN.assign(a=CLEAN.a.where(CLEAN.index != 7, 51.5)))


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
    described = model.describe()
    assert described["town"].tolist() == ["Ayr", "Bath", "$C$"]
    assert described["town share"].min() > 0.95
    np.testing.assert_allclose(described.c, [0, 0, 7e4], atol=3e3)
    assert (described.day - raw.day.groupby(GROUPS).mean()).abs().max() < pd.Timedelta(days=10)  # of 200
    assert not any(
        text.get_parse_math() for ax in [plot_clusters(model)] for text in [*ax.get_yticklabels(), *ax.texts]
    )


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
    assert (first + second).count == model.sketch_.count == len(TABLE)
    np.testing.assert_allclose(model.shares(later), [0, 0.6, 0.4], atol=0.02)
    for foreign in (AutoCluster(3).partial_fit(2 * TABLE).sketch_, Sketch(200).update(CLEAN)):
        with pytest.raises(ValueError, match="differ in units"):
            model.shares(foreign)


@pytest.mark.parametrize("n_rows", [120, 5000])
def test_no_row_is_stored_unless_outliers_are_asked_for(n_rows):
    rows = np.random.default_rng(0).standard_t(3, size=(n_rows, 3))
    for kind in (AutoCluster, CompressiveKMeans, CompressiveGaussianMixture):
        for settings in ({}, {"outliers": 50}):
            with warnings.catch_warnings(action="ignore"):
                model = kind(1, **settings).partial_fit(rows)
                again = pickle.loads(pickle.dumps(model))
            assert len(model.sketch_.far_rows) == len(again.sketch_.far_rows) == settings.get("outliers", 0)
            assert again.sketch_.count == n_rows
            n_found = sum(
                value.tobytes() in pickle.dumps(model) for value in rows[np.abs(rows).sum(axis=1).argsort()[-30:], 0]
            )
            assert n_found <= 3 or settings  # the box has a column's two extremes
            assert settings or not any(row.tobytes() in stored for stored in [pickle.dumps(model)] for row in rows)


def test_a_pickled_k_means_goes_on_past_a_fill_value():
    rows = CLEAN.to_numpy() / UNITS - [0, 1e9, 0]
    rows[[5, 9000], 0] = 1e9
    model = CompressiveKMeans(4).fit(rows[:20_000])
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(again.cluster_centers_, model.cluster_centers_)
    assert adjusted_rand_score(GROUPS, again.partial_fit(rows[20_000:]).predict(rows)) > 0.99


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
    assert "&lt;b&gt;a</th>" not in model._repr_mimebundle_()["text/html"]
    model.describe()
    assert "&lt;b&gt;a" in model._result_html()


def test_too_few_rows():
    for rows, message in [(CLEAN[:0], "no rows"), (iter([]), "no rows"), (CLEAN[:2], "n_clusters=3 is more")]:
        with pytest.raises(ValueError, match=message):
            AutoCluster(3).fit(rows)
    assert AutoCluster().fit(np.ones((5000, 2))).describe().to_numpy().tolist() == [[1, 5000, 1, 1]]
    with pytest.raises(ValueError, match="more than the 2 distinct"):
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


def test_under_a_metric_a_missing_vector_is_a_usual_one():
    rng = np.random.default_rng(0)
    side = np.arange(200) % 2
    vectors = 100 + rng.normal(size=(200, 3))
    frame = pd.DataFrame({"size": 20.0 * side + rng.normal(size=200), "vector": list(vectors)})
    metric = RCA().fit(frame, side)
    frame.loc[:9, "vector"] = None
    assert adjusted_rand_score(side, AutoCluster(2, metric=metric).fit_predict(frame)) == 1


@pytest.mark.parametrize("later", [False, True])
def test_a_category_that_fills_one_partition_of_many_is_found(later):
    regions = np.repeat([f"region {letter}{other}" for letter in "abcde" for other in "vwxyz"], 200)
    table = pd.DataFrame({"region": regions, "size": CLEAN.b[: len(regions)]})
    model = AutoCluster(2).partial_fit(table[:400]) if later else AutoCluster(2)
    model.partial_fit(dd.from_pandas(table, npartitions=25))
    assert set(model.columns_) == {"size", *(f"region is {name}" for name in regions)}
    shares = pd.Series(model.describe()["share"] @ model.cluster_centers_, model.columns_)
    assert shares["region is region cw"] == pytest.approx(200 / (5000 + 400 * later))

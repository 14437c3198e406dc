"""Rows from wherever they live give one sketch, and a bad chunk loses nothing before it."""

import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from metriclearn import Mahalanobis, Sketch

X = np.random.default_rng(0).normal(size=(3000, 3)) * [1, 2, 3] + [0, 5, -9]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
WEIGHTS = np.random.default_rng(1).integers(4, size=len(X))


def fixed(**options):
    return Sketch(60, scale=2.0, **options)


def assert_describes(sketch, rows, accuracy=1e-6):
    np.testing.assert_allclose(sketch.values, np.exp(-1j * rows @ sketch.frequencies.T).mean(axis=0), atol=accuracy)
    np.testing.assert_allclose(sketch.covariance, np.cov(rows.T, bias=True), rtol=1e-7, atol=1e-9)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    FRAME.to_csv(folder / "rows.csv", index=False)
    FRAME.to_parquet(folder / "rows.parquet", row_group_size=700)
    np.save(folder / "rows.npy", X)
    return folder


SOURCES = {
    "csv": lambda folder: pd.read_csv(folder / "rows.csv", chunksize=450),
    "arrow batches": lambda folder: pq.ParquetFile(folder / "rows.parquet").iter_batches(512),
    "arrow reader": lambda folder: pq.read_table(folder / "rows.parquet").to_reader(),
    "arrow table": lambda folder: pq.read_table(folder / "rows.parquet"),
    "polars": lambda folder: pl.read_parquet(folder / "rows.parquet"),
    "dask csv": lambda folder: dd.read_csv(folder / "rows.csv", blocksize=9_000),
    "dask parquet": lambda folder: dd.read_parquet(folder / "rows.parquet", split_row_groups=True),
    "list of frames": lambda folder: [FRAME[:9], FRAME[:0], FRAME[9:]],
    "unnamed dask array": lambda folder: da.from_array(X, chunks=(170, 2)),
    "unnamed memory map": lambda folder: np.load(folder / "rows.npy", mmap_mode="r"),
    "unnamed sparse": lambda folder: sparse.coo_array(X),
    "unnamed with empty chunks": lambda folder: iter([[], X[:1], np.empty((0, 0)), X[1:].tolist()]),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_sketch(source, folder):
    sketch = fixed().update(SOURCES[source](folder))
    assert_describes(sketch, X)
    assert sketch.count == len(X)
    assert sketch.columns == (None if "unnamed" in source else ("a", "b", "c"))


def test_on_a_cluster_of_worker_processes(folder):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        assert_describes(fixed().update(SOURCES["dask csv"](folder)), X)
        assert_describes(Sketch(60).update(da.from_array(X[np.argsort(X[:, 2])], chunks=(170, 3))), X, accuracy=1e-3)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        with pytest.raises(ValueError, match="partition 1 has NaN in row 0, column 'b'"):
            fixed().update(dd.from_pandas(FRAME.assign(b=FRAME.b.where(FRAME.index != 1500)), npartitions=2))


WEIGHTED = {
    "array": lambda: (X, WEIGHTS),
    "column": lambda: (pl.from_pandas(FRAME.assign(w=WEIGHTS)), "w"),
    "chunks": lambda: (iter(np.split(X, 3)), np.split(WEIGHTS, 3)),
    "column of chunks": lambda: (iter([FRAME.assign(w=WEIGHTS)]), "w"),
    "dask": lambda: (da.from_array(X, chunks=(500, 3)), da.from_array(WEIGHTS, chunks=500)),
    "dask column": lambda: (dd.from_pandas(FRAME.assign(w=WEIGHTS), npartitions=3), "w"),
}


@pytest.mark.parametrize("form", WEIGHTED)
def test_a_weight_is_a_number_of_copies(form):
    assert_describes(fixed().update(*WEIGHTED[form]()), np.repeat(X, WEIGHTS, axis=0))


BAD_CHUNKS = {
    "chunk 2 has NaN in row 0, column 'b'": FRAME.assign(b=np.nan),
    "Column 'c' of chunk 2 holds text, such as 'n/a'": FRAME[:2].assign(c=["7.1", "n/a"]),
    "chunk 2 lacks the column 'c'": FRAME.rename(columns={"c": "C"}),
    "chunk 2 has a column 'd'": FRAME.assign(d=1),
    "chunk 2 has its columns in another order: 'c'": FRAME[["c", "b", "a"]],
    "chunk 2 has 2 columns": X[:, :2],
    "chunk 2 has infinity in row 699000": np.r_[np.tile(X, (233, 1)), [[0, 0, np.inf]]],
}


@pytest.mark.parametrize("message", BAD_CHUNKS)
def test_work_goes_on_after_a_bad_chunk(message):
    sketch, chunks = fixed(), iter([FRAME[:1000], FRAME[1000:2000], BAD_CHUNKS[message], FRAME[2000:]])
    with pytest.raises(ValueError, match=message):
        sketch.update(chunks)
    assert_describes(sketch, X[:2000])
    assert_describes(sketch.update(chunks), X)


def test_an_interrupted_stream_keeps_its_whole_chunks():
    def chunks():
        yield X[:1000]
        raise KeyboardInterrupt

    sketch = fixed()
    with pytest.raises(KeyboardInterrupt):
        sketch.update(chunks())
    assert_describes(sketch, X[:1000])


def test_the_index_that_pandas_stores_in_parquet_is_no_column(tmp_path):
    FRAME.sample(frac=1, random_state=0).to_parquet(tmp_path / "shuffled.parquet")
    assert_describes(fixed().update(pq.ParquetFile(tmp_path / "shuffled.parquet").iter_batches(512)), X)


def test_a_path_is_not_rows(folder):
    with pytest.raises(ValueError, match="read_csv"):
        fixed().update(folder / "rows.csv")


def test_a_memory_map_is_never_held_whole(tmp_path):
    rows = np.lib.format.open_memmap(tmp_path / "big.npy", "w+", np.float32, (4_000_000, 10))
    sketch = Sketch(4).update(rows[:9])
    tracemalloc.start()
    sketch.update(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(st.integers(0, 999), st.lists(st.integers(1, 999), max_size=6), st.floats(-9, 9), st.booleans())
def test_the_scale_is_found_however_the_rows_are_cut(seed, cuts, exponent, apart):
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.normal(size=(1000, 2)), axis=0) * 10**exponent
    parts = np.split(rows, sorted([1, *cuts]))
    sketch = sum(Sketch(90).update(part) for part in parts) if apart else Sketch(90).update(iter(parts))
    np.testing.assert_allclose(sketch.values, np.exp(-1j * rows @ sketch.frequencies.T).mean(axis=0), atol=1e-2)
    assert 0.55 < np.linalg.norm(sketch.frequencies[0]) * np.sqrt(rows.var(axis=0).mean()) < 0.75


def test_sketches_that_follow_the_data_do_not_subtract():
    with pytest.raises(ValueError, match=r"follow the data.*same scale"):
        Sketch(60).update(X) - Sketch(60).update(X[:9])


def test_a_metric_maps_the_rows_and_must_match():
    metric = Mahalanobis().fit(FRAME)
    assert_describes(fixed(metric=metric).update(FRAME), metric.transform(FRAME))
    with pytest.raises(ValueError, match="another order"):
        fixed(metric=metric).update(FRAME[["b", "a", "c"]])
    with pytest.raises(ValueError, match="differ in metric"):
        fixed(metric=metric) + fixed()
    with pytest.raises(ValueError, match="metric must be a fitted"):
        fixed(metric=Mahalanobis())

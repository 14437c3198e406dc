"""Rows of a Dask frame stay whole, with their weights and labels, whatever was done to the frame."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from metriclearn import RCA, CompressiveKMeans, DataWarning, Mahalanobis, Sketch

pytestmark = pytest.mark.filterwarnings("error::metriclearn.DataWarning")
a, b = np.random.default_rng(0).normal(size=(2, 2000))
FRAME = pd.DataFrame({"key": np.arange(2000) % 97, "a": a, "b": a + 0.1 * b, "w": 1.0 * (a > 0)})
COLUMNS = ["a", "b"]
WEIGHTED_MEAN = FRAME[FRAME.w > 0][COLUMNS].mean()
LOOKUP = pd.DataFrame({"key": np.arange(97), "z": 1.0})
SHUFFLES = {
    "merge": lambda frame: frame.merge(dd.from_pandas(LOOKUP, npartitions=4), on="key"),
    "sort": lambda frame: frame.sort_values("key"),
    "shuffle": lambda frame: frame.shuffle("key"),
    "index": lambda frame: frame.set_index("key"),
}


@pytest.fixture(params=SHUFFLES)
def shuffled(request):
    return SHUFFLES[request.param](dd.from_pandas(FRAME, npartitions=6))


def test_weights_stay_with_their_rows(shuffled):
    np.testing.assert_allclose(Sketch(20).update(shuffled[COLUMNS], shuffled.w).mean, WEIGHTED_MEAN)
    np.testing.assert_allclose(Sketch(20).update(shuffled[[*COLUMNS, "w"]], "w").mean, WEIGHTED_MEAN)


def test_cells_and_labels_stay_with_their_rows(shuffled):
    M = Mahalanobis().fit(shuffled[COLUMNS]).get_mahalanobis_matrix()
    np.testing.assert_allclose(M, np.linalg.inv(FRAME[COLUMNS].cov()), rtol=1e-6)
    expected = RCA().fit(FRAME[COLUMNS], FRAME.w).get_mahalanobis_matrix()
    np.testing.assert_allclose(RCA().fit(shuffled[COLUMNS], shuffled.w).get_mahalanobis_matrix(), expected, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:Computing mixed collections")
def test_arrays_that_dask_shuffles_apart_draw_a_warning(shuffled):
    rows = shuffled[COLUMNS]
    for pair in [(rows.values, shuffled.w.values), (rows, shuffled.w.values), (rows.values, shuffled.w)]:
        with pytest.warns(DataWarning, match="may land on other rows"):
            Sketch(20).update(*pair)
        with pytest.warns(DataWarning, match="may land on other rows"):
            RCA().fit(*pair)


def test_labels_that_were_computed_earlier_draw_a_warning(shuffled):
    with pytest.warns(DataWarning, match="may land on other rows"):
        RCA().fit(shuffled[COLUMNS], shuffled.w.compute())
    RCA().fit(dd.from_pandas(FRAME, npartitions=6)[COLUMNS], FRAME.w)


def test_slices_of_one_array_share_its_shuffle(shuffled):
    array = shuffled[[*COLUMNS, "w"]].values
    np.testing.assert_allclose(Sketch(20).update(array[:, :2], array[:, 2]).mean, WEIGHTED_MEAN)


def test_weights_from_the_same_parquet_files(tmp_path):
    dd.from_pandas(FRAME, npartitions=6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    np.testing.assert_allclose(Sketch(20).update(frame[COLUMNS], frame.w).mean, WEIGHTED_MEAN)


@pytest.mark.parametrize(
    "job",
    [
        lambda frame: Sketch(20).update(frame[COLUMNS], frame.w),
        lambda frame: CompressiveKMeans(2).fit(frame[COLUMNS], sample_weight=frame.w),
        lambda frame: RCA().fit(frame[COLUMNS], frame.w),
        lambda frame: Mahalanobis().fit_transform(frame[COLUMNS]),
    ],
)
def test_the_source_is_computed_once(job):
    starts = []

    def read(start):
        starts.append(start)
        return FRAME[start : start + 1000]

    job(dd.from_delayed([dask.delayed(read)(start) for start in (0, 1000)], meta=FRAME[:0]))
    assert sorted(starts) == [0, 1000]

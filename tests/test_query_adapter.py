"""`QueryAdapter` on queries whose wording misleads cosine."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import normalize

from metriclearn import DataWarning, QueryAdapter, load
from metriclearn.geometry.retrieval import ranking_scores
from metriclearn.metric.query_adapter import _folds

pytestmark = pytest.mark.filterwarnings("error")


def search_task(answers, n_passages=1500, wording=0.8, noise=0.8, d=32):
    rng = np.random.default_rng(0)
    P = rng.normal(size=(n_passages, d))
    Q = P[answers] + wording * rng.normal(size=(len(answers), 4)) @ rng.normal(size=(4, d))
    Q += noise * rng.normal(size=Q.shape)
    return normalize(Q).astype("f4"), normalize(P).astype("f4"), np.c_[: len(answers), answers]


def ndcg(Z, P, pairs):
    return ndcg_score(np.eye(len(P))[pairs[:, 1]], Z[pairs[:, 0]] @ P.T, k=10)


Q, P, PAIRS = search_task(np.random.default_rng(1).permutation(1500)[:800])
KNOWN, NEW = PAIRS[:300], PAIRS[300:]
QUERIES = pd.DataFrame(Q, index=[f"q{row}" for row in range(len(Q))])
PASSAGES = pd.DataFrame(P, index=7 * np.arange(len(P))[::-1])
NAMED = pd.DataFrame({"query": QUERIES.index[KNOWN[:, 0]], "passage": PASSAGES.index[KNOWN[:, 1]]})


@pytest.fixture(scope="module")
def adapter():
    return QueryAdapter().fit(Q, passages=P, relevant=KNOWN)


def test_it_gains_on_new_queries_as_the_report_says(adapter):
    after = ndcg(adapter.transform(Q), P, NEW)
    assert after > ndcg(Q, P, NEW) + 0.2
    assert adapter.report_.query("chosen")["score"].item() == pytest.approx(after, abs=0.05)
    assert adapter.score(Q, passages=P, relevant=NEW) == pytest.approx(after)


def test_the_report_scores_cosine_over_the_whole_corpus(adapter):
    closeness = Q[:300] @ P.T
    ranks = (closeness >= np.take_along_axis(closeness, KNOWN[:, 1:], axis=1)).sum(axis=1)
    expected = [ndcg(Q, P, KNOWN), np.mean(ranks <= 10), np.mean((ranks <= 10) / ranks)]
    assert adapter.report_.loc["cosine", ["score", "recall", "mrr"]].tolist() == pytest.approx(expected)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 40))
def test_ndcg_is_scikit_learns(seed, n_passages):
    rng = np.random.default_rng(seed)
    grades = rng.integers(4, size=(5, n_passages)) * (rng.random((5, n_passages)) < rng.random())
    grades[:, 0] += 1
    closeness = rng.normal(size=grades.shape)
    scores = ranking_scores(np.argsort(-closeness), csr_array(grades))
    assert scores.ndcg.mean() == pytest.approx(ndcg_score(grades, closeness, k=10))


def test_cosine_is_kept_where_nothing_can_be_gained():
    Q, P, pairs = search_task(np.arange(300), wording=0, noise=1.3)
    np.testing.assert_array_equal(QueryAdapter().fit(Q, passages=P, relevant=pairs).components_, np.eye(32))


def test_a_network_whose_cosines_are_all_high_gains_too():
    narrow_Q, narrow_P = (normalize(np.c_[rows, np.full(len(rows), 2)]) for rows in (Q, P))
    adapter = QueryAdapter().fit(narrow_Q, passages=narrow_P, relevant=KNOWN)
    assert ndcg(adapter.transform(narrow_Q), narrow_P, NEW) > ndcg(Q, P, NEW) + 0.2


@pytest.mark.parametrize("siblings", ["written for a few passages", "copies"])
def test_siblings_of_a_held_out_query_do_not_flatter_the_report(siblings):
    Q, P, pairs = search_task(np.r_[np.arange(600) % 60, 60:760], wording=0, noise=2.2, d=64)
    if siblings == "copies":
        Q[:600] = Q[np.arange(600) % 60] + 1e-6 * np.random.default_rng(0).normal(size=(600, 64))
    adapter = QueryAdapter().fit(Q, passages=P, relevant=pairs[:600])
    assert ndcg(adapter.transform(Q), P, pairs[600:]) >= ndcg(Q, P, pairs[600:]) - 0.005
    assert adapter.report_["gain"].max() < 0.02
    at_random = QueryAdapter(new_passages=False).fit(Q, passages=P, relevant=pairs[:600])
    assert (at_random.report_["gain"].max() > 0.05) == (siblings != "copies")


@pytest.mark.parametrize("linked", [False, True])
def test_new_passages_holds_out_every_passage_of_a_query(linked):
    rng = np.random.default_rng(0)
    answers = np.arange(400)[:, None] % 40 * 8 + rng.permuted(np.tile(np.arange(8 + linked), (400, 1)), axis=1)[:, :4]
    grades = csr_array((np.ones(1600), (np.arange(400).repeat(4), answers.ravel())), (400, 1500))
    splits = _folds(Q[:400], grades, "auto", seed=0).splits
    assert len(splits) == 5
    assert not any(np.isin(answers[train], answers[held]).any() for train, held in splits)


def test_grades_say_which_passage_comes_first():
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(400, 16))
    P = np.r_[np.c_[topics, np.ones(400)], np.c_[topics, -np.ones(400)]]
    Q = np.c_[topics, np.zeros(400)] + 0.3 * rng.normal(size=(400, 17)) + np.r_[np.ones(16), 0] / 2
    for grades, first in [((3, 1), 0), ((1, 3), 400)]:
        relevant = {row: {row: grades[0], row + 400: grades[1]} for row in range(300)}
        found = QueryAdapter().fit(Q, passages=P, relevant=relevant).search(Q[300:], P, 1)["row"]
        assert np.mean(found == np.arange(300, 400) + first) > 0.8


IN_A_COLUMN = pl.DataFrame({"id": PASSAGES.index.to_numpy(), "text": ["…"] * len(P), "embedding": P})
FORMS = {
    "a list": (Q, P, KNOWN.tolist()),
    "floats, with grades of 0": (Q, P, np.r_[np.c_[KNOWN, np.ones(300)], [[700, 3, 0], [0, 5, -1]]]),
    "repeated and shuffled": (Q, P, np.r_[KNOWN[::-1], KNOWN[:40]]),
    "row numbers of frames": (QUERIES, PASSAGES, KNOWN),
    "ids": (QUERIES, PASSAGES, NAMED[["passage", "query"]].assign(judge="Ann")),
    "ids as text": (QUERIES, PASSAGES, NAMED.astype(str) + " "),
    "BEIR's columns": (QUERIES, PASSAGES, NAMED.assign(score=1).set_axis(["query-id", "corpus-id", "score"], axis=1)),
    "ids in the other order": (QUERIES, PASSAGES, NAMED.add_suffix("_id").iloc[:, ::-1]),
    "TREC's columns": (QUERIES, PASSAGES, [(query, 0, passage, 1) for query, passage in NAMED.to_numpy()]),
    "numbered columns": (QUERIES, PASSAGES.add_prefix("e").assign(ID=PASSAGES.index * 1.0, t=0.5).reset_index(), NAMED),
    "records": (QUERIES, PASSAGES, NAMED.to_dict("records")),
    "the query as the index": (QUERIES, PASSAGES, NAMED.assign(score=1).set_index("query")),
    "bare ids": (Q, PASSAGES, np.c_[KNOWN[:, 0], NAMED["passage"]]),
    "a mapping": (QUERIES, PASSAGES, {query: [passage] for query, passage in NAMED.to_numpy()}),
    "a series": (QUERIES, PASSAGES, NAMED.set_index("query")["passage"]),
    "Polars": (QUERIES, IN_A_COLUMN, pl.from_pandas(NAMED)),
    "any length": (4 * Q.astype(float), 8 * P, KNOWN),
    "Dask": (da.from_array(Q, 300), da.from_array(P, 300), KNOWN),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_input_gives_one_answer(form, adapter):
    queries, passages, relevant = FORMS[form]
    fitted = QueryAdapter().fit(queries, passages=passages, relevant=relevant)
    np.testing.assert_allclose(fitted.transform(Q), adapter.transform(Q), atol=1e-4)


def with_row(X, value):
    return np.where(np.arange(len(X))[:, None] == 7, value, X)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"relevant": NAMED.assign(query="q9999")}, "the query 'q9999'"),
        ({"relevant": NAMED.assign(passage=8)}, "the passage 8,"),
        ({"relevant": [(0, 1500)], "passages": P}, "1500, which is not a row number"),
        ({"relevant": [(0, 7)]}, "could be ids of passages, or its row numbers"),
        ({"relevant": [(-1, 0)]}, "query -1,"),
        ({"queries": Q}, r"'q0' \(and 299 more\), which is not a row number"),
        ({"passages": pd.concat([PASSAGES, PASSAGES])}, "Several rows of passages have the id"),
        ({"passages": PASSAGES.iloc[:, :20]}, "have 20 numbers, but those of queries have 32"),
        ({"passages": with_row(P, np.nan), "relevant": KNOWN}, "passages has NaN in row 7"),
        ({"passages": with_row(P, 0), "relevant": KNOWN}, "passages has only zeros in row 7"),
        ({"relevant": NAMED.assign(grade="good")}, "'good'"),
        ({"relevant": NAMED.assign(grade=0)}, "no passage with a grade above 0"),
        ({"relevant": NAMED.assign(rank=1)}, "has the columns 'query', 'passage', 'rank'"),
        ({"relevant": []}, "empty"),
        ({"relevant": "qrels.tsv"}, "qrels.tsv"),
    ],
)
def test_bad_input_is_quoted_and_loses_nothing(changes, message, adapter):
    before = adapter.components_
    with pytest.raises(ValueError, match=message):
        adapter.fit(**{"queries": QUERIES, "passages": PASSAGES, "relevant": NAMED, **changes})
    assert adapter.components_ is before


@pytest.mark.parametrize(
    ("relevant", "message"),
    [
        (KNOWN[:5], "too few judgements"),
        (np.c_[KNOWN[:, 0], np.sort(KNOWN[:, 1])], "taken at random"),
        (KNOWN[KNOWN[:, 1] < 1499] + 1, "1 less in both"),
    ],
)
def test_what_cannot_be_learned_from_keeps_cosine(relevant, message):
    with pytest.warns(DataWarning, match=message):
        adapter = QueryAdapter().fit(Q, passages=P, relevant=relevant)
    np.testing.assert_array_equal(adapter.components_, np.eye(32))


@pytest.mark.parametrize(("given", "kept"), [("f2", "f2"), ("f4", "f4"), ("f8", "f8"), ("i1", "f8")])
def test_queries_come_out_at_length_one_in_their_own_precision(given, kept, adapter):
    rows = (100 * Q).astype(given)
    for table in (rows, pd.DataFrame(rows), pd.Series(list(rows)), da.from_array(rows, 300)):
        Z = np.asarray(adapter.transform(table))
        assert Z.dtype == kept
        np.testing.assert_allclose(np.linalg.norm(Z.astype(float), axis=1), 1, rtol=4 * np.finfo(kept).eps)
    np.testing.assert_allclose(adapter.transform(rows[3]), Z[3], atol=4 * np.finfo(kept).eps)


def test_a_search_is_by_cosine_to_the_passages_as_they_are(adapter):
    passages = PASSAGES.assign(shelf=np.arange(len(P)) % 2)
    closeness = adapter.transform(Q[:9]) @ P.T
    for found in (adapter.search(QUERIES[:9], passages, 1), adapter.index(passages).search(QUERIES[:9], 1)):
        assert found["row"].tolist() == PASSAGES.index[closeness.argmax(axis=1)].tolist()
        np.testing.assert_allclose(1 - found["distance"] ** 2 / 2, closeness.max(axis=1), atol=1e-6)
    found = adapter.index(passages).search(QUERIES[:9].assign(shelf=1), 1, same="shelf")
    assert found["row"].tolist() == PASSAGES.index[1::2][closeness[:, 1::2].argmax(axis=1)].tolist()
    found = adapter.index(IN_A_COLUMN).search(pl.DataFrame({"query_id": ["why"], "embedding": Q[:1]}), 1)
    assert found[["query", "row"]].to_numpy().tolist() == [["why", PASSAGES.index[closeness[0].argmax()]]]
    with pytest.raises(ValueError, match="have 5 numbers, but those of the fit have 32"):
        adapter.transform(Q[:, :5])


def test_it_is_stored_whole(adapter, tmp_path):
    adapter.save(tmp_path / "adapter.npz")
    for copy in (load(tmp_path / "adapter.npz"), pickle.loads(pickle.dumps(adapter))):
        np.testing.assert_array_equal(copy.transform(Q), adapter.transform(Q))
        pd.testing.assert_frame_equal(copy.report_, adapter.report_)
        assert copy.get_params() == adapter.get_params()
    with pytest.raises(NotFittedError):
        clone(adapter).transform(Q)


def test_threads_do_not_change_the_answer():
    fits = (QueryAdapter(n_jobs=n).fit(Q, passages=P, relevant=KNOWN) for n in (1, 3))
    np.testing.assert_array_equal(*(fit.components_ for fit in fits))

"""A reference implementation of BM25 in float64, over corymb's terms without derived words."""

from array import array
from collections.abc import Callable
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

import corymb as cb
from bench.datasets.corpus import Corpus
from bench.engines.base import Ids
from bench.engines.corymb import CorymbText
from bench.engines.text_base import K1, B
from bench.harness.artifact_store import Arrays, ArtifactStore
from bench.harness.recall import Scores, compute_recall

TOLERANCE = 1e-5


class Bm25Oracle:
    """Scores every document exhaustively. Only the terms that occur in `queries` are indexed."""

    def __init__(self, store: ArtifactStore, corpus: Corpus, engine: CorymbText, queries: list[str]) -> None:
        self.analyze = cb.Index({"text": cb.Text(**engine.options)}).analyze
        words = sorted({word for query in queries for word in self.analyze(query)})
        self._term_ids = {word: term_id for term_id, word in enumerate(words)}
        # The cache key includes sample analyzer output, so that an analyzer change invalidates the cached
        # postings.
        sample = [self.analyze(text) for text in corpus.texts[:: 1 + len(corpus.texts) // 5000]]
        key = corpus.fingerprint, words, sample
        self._postings = store.load_or_compute("postings", key, lambda: self._build_postings(corpus.texts))
        lengths = self._postings["lengths"]
        self._norms = K1 * (1 - B + B * lengths / lengths.mean())

    def _build_postings(self, texts: list[str]) -> Arrays:
        term_ids, lengths = array("i"), np.empty(len(texts), np.int64)
        for row, text in enumerate(texts):
            words = self.analyze(text)
            lengths[row] = len(words)
            term_ids.extend(map(self._term_ids.get, words, repeat(-1)))
        pairs = np.array(term_ids, np.int64) * len(texts) + np.repeat(np.arange(len(texts)), lengths)
        pairs, counts = np.unique(pairs[pairs >= 0], return_counts=True)
        return {
            "starts": np.searchsorted(pairs, np.arange(len(self._term_ids) + 1) * len(texts)),
            "docs": (pairs % len(texts)).astype(np.int32),
            "counts": counts.astype(np.int32),
            "lengths": lengths,
        }

    def compute_scores(self, query: str) -> Scores:
        scores = np.zeros(len(self._norms))
        for word in self.analyze(query):
            start, end = self._postings["starts"][self._term_ids[word] :][:2]
            docs, counts = self._postings["docs"][start:end], self._postings["counts"][start:end]
            idf = np.log1p((len(scores) - len(docs) + 0.5) / (len(docs) + 0.5))
            scores[docs] += idf * counts / (counts + self._norms[docs])
        return scores


class ExpectedResults:
    """The top documents and scores under `compute_scores` for one query set, for any k up to `depth`."""

    def __init__(self, compute_scores: Callable[[str], Scores], queries: list[str], depth: int) -> None:
        self.queries = queries
        self._ids: list[Ids] = []
        self._scores: list[Scores] = []
        for query in queries:
            scores = compute_scores(query)
            matches = np.flatnonzero(scores)
            if len(matches) > depth:
                kth_score = np.partition(scores[matches], -depth)[-depth]
                matches = matches[scores[matches] >= kth_score * (1 - 2 * TOLERANCE)]
            self._ids.append(matches)
            self._scores.append(scores[matches])
        self._expected_scores = [-np.sort(-scores) for scores in self._scores]

    def _get_scores(self, query_index: int, ids: Ids) -> Scores:
        """Returns the exact scores of `ids`, with -inf for documents outside the top `depth` and its ties."""
        candidate_ids = self._ids[query_index]
        scores = np.append(self._scores[query_index], np.float32(-np.inf))
        return scores[np.where(np.isin(ids, candidate_ids), np.searchsorted(candidate_ids, ids), -1)]

    def compute_agreement(self, result_ids: Ids) -> float:
        return compute_recall(result_ids[: len(self.queries)], self._expected_scores, self._get_scores)

    def find_mismatches(self, result_ids: Ids, scores: NDArray[np.float32]) -> list[str]:
        """Returns the queries whose hits differ from the exact top k in ids, order or scores."""
        mismatches = []
        for query_index, text in enumerate(self.queries):
            is_hit = result_ids[query_index] >= 0
            ids, actual, expected = (
                result_ids[query_index][is_hit],
                scores[query_index][is_hit],
                self._expected_scores[query_index][: len(is_hit)],
            )
            if not (
                len(np.unique(ids)) == len(ids) == len(expected)
                and np.allclose(actual, expected, rtol=TOLERANCE, atol=0)
                and np.allclose(actual, self._get_scores(query_index, ids), rtol=TOLERANCE, atol=0)
            ):
                mismatches.append(text)
        return mismatches

"""Computes the recall of vector search results against the exact nearest neighbors."""

import hashlib

import numpy as np

from bench.datasets.embeddings import Embeddings, Floats
from bench.engines.base import Ids, Mask
from bench.engines.brute_force import compute_score_offsets, search_brute_force
from bench.harness.artifact_store import Arrays, ArtifactStore
from bench.harness.recall import Scores, compute_recall, count_correct_hits

_MIN_DEPTH = 100
"""The minimum number of neighbors to compute, so that one cache entry serves all common values of k."""


class GroundTruth:
    """Computes recall for `queries` among the documents that `allow` accepts, for any k up to `depth`."""

    def __init__(
        self, store: ArtifactStore, data: Embeddings, queries: Floats, depth: int, allow: Mask | None = None
    ) -> None:
        self.queries, self.allow, self._data = queries, allow, data
        rows = np.arange(len(data.docs)) if allow is None else np.flatnonzero(allow)
        depth = min(max(depth, _MIN_DEPTH), len(rows))

        def compute_neighbors() -> Arrays:
            docs = data.docs if allow is None else data.docs[rows]
            return {
                "ids": rows[
                    search_brute_force(docs, compute_score_offsets(docs, data.metric), queries, depth)
                ]
            }

        key = data.fingerprint, hashlib.sha256(queries.tobytes() + rows.tobytes()).hexdigest(), depth
        neighbor_ids = store.load_or_compute("neighbors", key, compute_neighbors)["ids"]
        self._expected_scores = [
            -np.sort(-self._compute_scores(query_index, ids)) for query_index, ids in enumerate(neighbor_ids)
        ]

    def compute_recall(self, result_ids: Ids) -> float:
        return compute_recall(result_ids, self._expected_scores, self._compute_scores)

    def compute_query_recalls(self, result_ids: Ids) -> Scores:
        correct_counts, expected_counts = count_correct_hits(
            result_ids, self._expected_scores, self._compute_scores
        )
        return correct_counts / expected_counts

    def _compute_scores(self, query_index: int, ids: Ids) -> Scores:
        docs, vector = self._data.docs[ids].astype(np.float64), self.queries[query_index].astype(np.float64)
        scores: Scores
        scores = -np.linalg.norm(docs - vector, axis=1) if self._data.metric == "euclidean" else docs @ vector
        return scores if self.allow is None else np.where(self.allow[ids], scores, -np.inf)

"""Recall that is independent of how an engine breaks ties."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bench.engines.base import Ids

type Scores = NDArray[np.float64]

TIE_TOLERANCE = 1e-6
"""Scores within this relative difference are treated as equal, to allow for float32 rounding."""


def compute_recall(
    result_ids: Ids, expected_scores: list[Scores], compute_scores: Callable[[int, Ids], Scores]
) -> float:
    """Returns recall@k over all queries. The arguments are those of `count_correct_hits`."""
    correct_counts, expected_counts = count_correct_hits(result_ids, expected_scores, compute_scores)
    return float(correct_counts.sum() / expected_counts.sum()) if expected_counts.any() else 1.0


def count_correct_hits(
    result_ids: Ids, expected_scores: list[Scores], compute_scores: Callable[[int, Ids], Scores]
) -> tuple[Ids, Ids]:
    """Returns each query's numbers of correct and of expected hits.

    A hit is correct if its exact score is at least the exact k-th best score.
    `expected_scores[q]` contains the exact top scores of query q in descending order, and has fewer than k
    entries if fewer documents match. `compute_scores(q, ids)` returns the exact scores of `ids`, with -inf
    for a document that must not be returned.
    """
    correct_counts, expected_counts = np.zeros((2, len(result_ids)), np.int64)
    for query_index, (ids, scores) in enumerate(zip(result_ids, expected_scores, strict=True)):
        top_scores = scores[: result_ids.shape[1]]
        if len(top_scores):
            threshold = top_scores[-1] - TIE_TOLERANCE * max(1.0, abs(top_scores[-1]))
            correct_counts[query_index] = (
                compute_scores(query_index, np.unique(ids[ids >= 0])) >= threshold
            ).sum()
            expected_counts[query_index] = len(top_scores)
    return np.minimum(correct_counts, expected_counts), expected_counts

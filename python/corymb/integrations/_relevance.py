"""Relevance scores: values from 0 to 1 that are comparable across queries."""

import dataclasses
import math

import corymb as cb

#: Up to this value, relevance equals the dot product, so unit vectors score as with the cosine metric.
_MAX_LINEAR_DOT_PRODUCT = 0.8


def normalize_similarity(score: float, metric: str) -> float:
    """Maps the score of a `Near` query to its relevance. The mapping preserves order."""
    if metric not in ("cosine", "dot"):
        return 1 / (1 - score)
    if metric == "dot" and score > _MAX_LINEAR_DOT_PRODUCT:
        # This hyperbola has slope 1 at _MAX_LINEAR_DOT_PRODUCT, and converges to 1.
        headroom = 1 - _MAX_LINEAR_DOT_PRODUCT
        return 1 - headroom**2 / (score - _MAX_LINEAR_DOT_PRODUCT + headroom)
    return min(max(score, 0.0), 1.0)


def estimate_max_score(index: cb.Index, query: cb.Match) -> float:
    """Estimates the score of a document that is the best match for every word of `query`.

    Words that no document contains add to the estimate in proportion to their IDF.
    """
    words = query.text.split()
    score_sum = matched_idf = total_idf = 0.0
    has_only_stop_words = not index.analyze(query.text)
    for position, word in enumerate(words, 1):
        is_prefix = query.prefix and position == len(words)
        is_stop_word = not index.analyze(word)
        # Searched for by itself, a stop word matches, although it does not in the whole query.
        if is_stop_word and not (is_prefix or has_only_stop_words):
            continue
        hits = index.search(dataclasses.replace(query, text=word, require="any", prefix=is_prefix), 1)
        if is_stop_word and not hits:
            continue
        idf = math.log((len(index) + 1) / (hits.total + 0.5))
        total_idf += idf
        if hits:
            score_sum += hits[0].score
            matched_idf += idf
    return score_sum * total_idf / matched_idf if matched_idf else 0.0


def compute_relevance(index: cb.Index, query: cb.Query, hits: cb.Hits) -> list[float]:
    """Returns the relevance of each hit of a `Match`, a `Near` or a `Hybrid` of those two query types."""
    if not hits:
        return []
    if not isinstance(query, cb.Hybrid):
        return _normalize_scores(index, query, hits)
    # A fused score depends on the other candidates, so each subquery scores the hits again.
    relevance = dict.fromkeys(hits.ids, 0.0)
    is_hit = cb.F(index.id_field).isin(hits.ids)
    for subquery, weight in zip(query.queries, query.weights, strict=True):
        rescored = index.search(subquery, len(hits), where=is_hit)
        for id, score in zip(rescored.ids, _normalize_scores(index, subquery, rescored), strict=True):
            relevance[id] += score * weight / sum(query.weights)
    return [min(score, 1.0) for score in relevance.values()]


def _normalize_scores(index: cb.Index, query: cb.Query | str, hits: cb.Hits) -> list[float]:
    scores: list[float] = hits.scores.tolist()
    if not scores:
        return []
    if isinstance(query, cb.Match):
        max_score = max(estimate_max_score(index, query), *scores)
        return [score / max_score if score > 0 else 0.0 for score in scores]
    assert isinstance(query, cb.Near)
    metric = get_metric(index, query)
    return [normalize_similarity(score, metric) for score in scores]


def get_metric(index: cb.Index, query: cb.Near) -> str:
    field = index.schema[query.field or ""]
    assert isinstance(field, cb.Vector)
    return field.metric

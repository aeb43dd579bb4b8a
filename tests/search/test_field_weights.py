"""`fields={name: weight}` gives the same scores as an index whose schema has those weights."""

import dataclasses
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from generators import CatalogGenerator
from search_assertions import ALL_HITS, assert_exact_top_k, get_scored_ids, get_segment_sizes
from weighted_fields import (
    FIELD_WEIGHTS,
    WeightedModel,
    WeightedTextGenerator,
    build_with_deletes,
    replace_weights,
)

import corymb as cb

SCHEMAS = {
    scoring: {
        name: cb.Text(weight, scoring=scoring) for name, weight in [("title", 2), ("body", 1), ("notes", 0.5)]
    }
    for scoring in ["bm25", "robertson", "atire", "bm25l", "bm25+", "tfidf"]
} | {
    "groups": {"title": cb.Text(2, language=None), "body": cb.Text(), "notes": cb.Text(3)},
    "tokenizer": {"title": cb.Text(), "body": cb.Text(), "notes": cb.Text(tokenizer=str.split)},
}


def generate_queries(fields, count):
    """Returns `count` (query, filter) pairs that depend on `fields` only in that argument."""
    generator = WeightedTextGenerator(1)
    generator.field_choices = [fields]
    return [(generator.generate_query(), generator.generate_filter()) for _ in range(count)]


@pytest.fixture(scope="module")
def index():
    return build_with_deletes(cb.Index, SCHEMAS["bm25"])


@pytest.mark.parametrize("name", SCHEMAS)
def test_scores_match_schema_with_same_weights(name):
    index = build_with_deletes(cb.Index, SCHEMAS[name])
    assert len(get_segment_sizes(index)) > 1
    for weights in FIELD_WEIGHTS:
        reference = build_with_deletes(cb.Index, replace_weights(SCHEMAS[name], weights))
        cases = zip(generate_queries(weights, 30), generate_queries(list(weights), 30), strict=True)
        for (weighted, where), (unweighted, _) in cases:
            expected = get_scored_ids(reference.search(unweighted, ALL_HITS, where=where))
            for k in (1, 10, ALL_HITS):
                assert get_scored_ids(index.search(weighted, k, where=where)) == expected[:k]
            for id, score in expected[:2]:
                explanation = index.explain(weighted, id, where)
                assert explanation.score == score
                expected_parts = reference.explain(unweighted, id, where).parts
                assert [part.score for part in explanation.parts] == [part.score for part in expected_parts]


@pytest.mark.parametrize("name", ["bm25", "tfidf", "groups"])
def test_random_queries_match_oracle_at_each_simd_level(name):
    index, model = (build_with_deletes(factory, SCHEMAS[name]) for factory in (cb.Index, WeightedModel))
    generator = WeightedTextGenerator(name)
    results = [
        assert_exact_top_k(index, model, generator.generate_query(), generator.generate_filter())
        for _ in range(60)
    ]
    assert sum(map(bool, results)) > 20


@pytest.mark.parametrize("scoring", ["bm25", "tfidf"])
def test_block_max_search_is_exact_when_average_lengths_differ_between_segments(scoring):
    generator = CatalogGenerator(0)
    index, model = cb.Index(SCHEMAS[scoring]), WeightedModel(SCHEMAS[scoring])
    for rows in (
        generator.generate_rows(range(12_000), mean_length=2),
        generator.generate_rows(range(12_000, 12_400), mean_length=150),
    ):
        assert index.upsert(rows) == model.upsert(rows)
    assert len(get_segment_sizes(index)) == 2
    for weights in FIELD_WEIGHTS[:4]:
        for word_count in (1, 2, 4, 12):
            query = cb.Match(generator.generate_words(word_count), fields=weights)
            assert_exact_top_k(index, model, query, generator.generate_filter(), k_values=(1, 2, 10))


def test_multi_word_synonyms_without_positions_use_the_weights():
    schema = dict.fromkeys(["title", "body", "notes"], cb.Text(positions=False))
    index, model = (
        build_with_deletes(factory, schema, doc_count=300) for factory in (cb.Index, WeightedModel)
    )
    generator = WeightedTextGenerator(2)
    for weights in FIELD_WEIGHTS * 4:
        assert_exact_top_k(
            index,
            model,
            cb.Match(
                generator.generate_text_with_typos(), fields=weights, synonyms=generator.generate_synonyms()
            ),
        )


@pytest.mark.parametrize("fuzzy", [False, True])
def test_sum_does_not_merge_equal_terms_with_different_field_weights(index, fuzzy):
    first, second = (
        cb.Match("cart", fields={"title": weight, "body": 1}, fuzzy=fuzzy) for weight in (9, 0.1)
    )
    first_scores, second_scores, sums = (
        dict(get_scored_ids(index.search(query, ALL_HITS))) for query in (first, second, first + second)
    )
    assert sums == pytest.approx({id: first_scores[id] + second_scores[id] for id in first_scores})


def test_concurrent_searches_are_correct_when_weight_cache_overflows(index):
    queries = [cb.Match("cart horse", fields={"title": weight, "body": 1}) for weight in range(1, 41)]
    queries.append(sum(queries))
    expected = [get_scored_ids(index.search(query)) for query in queries]
    assert len(set(map(tuple, expected))) == len(queries)
    assert list(map(get_scored_ids, index.search_batch(queries * 10, threads=4))) == expected * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(map(get_scored_ids, pool.map(index.search, queries * 10))) == expected * 10


def test_hybrids_classification_reranking_and_sorting_use_the_weights(index):
    weights = {"title": 300, "body": 1}
    reference = build_with_deletes(cb.Index, replace_weights(SCHEMAS["bm25"], weights))
    weighted, unweighted = (cb.Match("cart horse", fields=fields) for fields in (weights, list(weights)))
    assert index.classify(weighted) == reference.classify(unweighted) != index.classify(unweighted)
    for options in (
        {"classify": True},
        {"rerank": lambda query, texts: list(map(len, texts)), "rerank_depth": 10},
        {"sort": "price"},
        {"group_by": "price"},
    ):
        assert get_scored_ids(index.search(weighted, **options)) == get_scored_ids(
            reference.search(unweighted, **options)
        )
    expected = get_scored_ids(reference.search(cb.Hybrid(unweighted, cb.Category("a/b"))))
    assert get_scored_ids(index.search(cb.Hybrid(weighted, cb.Category("a/b")))) == expected


def test_only_named_fields_are_filtered_highlighted_and_explained():
    index = cb.Index({"title": cb.Text(), "body": cb.Text()})
    index.upsert({"id": [1, 2], "title": ["oak table", "pine table"], "body": ["oak legs", "oak legs"]})
    query = cb.Match("oak", fields={"title": 3})
    (hit,) = index.search(query)
    assert (hit.highlight("title"), hit.highlight("body")) == ("<mark>oak</mark> table", "oak legs")
    assert "in title (weight 3)" in str(index.explain(query, 1))
    assert index.delete(where=query) == 1 and 2 in index


@pytest.mark.parametrize("query_type", [cb.Match, cb.Phrase])
def test_weighted_queries_are_immutable_hashable_and_picklable(index, query_type):
    weights = {"title": np.float32(3), "body": 1}
    query = query_type("cart", fields=weights)
    weights["title"] = 5
    assert query.fields == {"title": 3, "body": 1} and "{'title': 3.0, 'body': 1.0}" in repr(query)
    with pytest.raises(TypeError):
        query.fields["title"] = 5
    copies = [
        pickle.loads(pickle.dumps(query)),
        dataclasses.replace(query),
        query_type("cart", fields={"body": 1, "title": 3}),
    ]
    assert len({query, *copies}) == 1
    assert all(get_scored_ids(index.search(copy)) == get_scored_ids(index.search(query)) for copy in copies)
    assert len({query, query_type("cart", fields=weights), query_type("cart", fields=list(weights))}) == 3


@pytest.mark.parametrize("query_type", [cb.Match, cb.Phrase])
@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        *(
            ({"title": weight}, ValueError, "field 'title' must be between")
            for weight in (0, -1, 1e7, math.nan)
        ),
        *(({"title": weight}, TypeError, "field 'title' must be a number") for weight in ("3", None, True)),
        ({}, ValueError, "at least one field"),
        ({1: 2}, TypeError, "each of fields"),
        ({"titel": 2}, ValueError, "'titel' is not a Text field"),
        ({"category": 2}, ValueError, "'category' is not a Text field"),
    ],
)
def test_invalid_field_weights_raise(index, query_type, fields, error, message):
    with pytest.raises(error, match=message):
        index.search(query_type("cart", fields=fields))


def test_sum_with_too_many_distinct_field_weights_raises(index):
    queries = [cb.Match("cart", fields={"title": weight}) for weight in range(3, 260)]
    assert index.search(sum(queries[:256] * 2))
    with pytest.raises(ValueError, match="at most 256 distinct sets of field weights"):
        index.search(sum(queries))

"""Query expansion on shards depends on the words of all shards."""

import pytest
from generators import CompoundGenerator
from search_assertions import get_scored_ids

import corymb as cb

sharded = pytest.importorskip("corymb.sharded")

SCHEMA = {
    "title": cb.Text(language="german"),
    "body": cb.Text(),
    "notes": cb.Text(),
    "category": cb.Taxonomy(),
}


def test_compound_queries_filters_and_suggestions_match_single_index(tmp_path):
    generator, single_index = CompoundGenerator(0), cb.Index(SCHEMA)
    rows = generator.generate_rows(range(40), mean_length=4)
    with sharded.ShardedIndex(SCHEMA, path=tmp_path, shards=3) as sharded_index:
        for index in (single_index, sharded_index):
            index.upsert(rows)
            index.delete(range(0, 40, 9))
        for _ in range(60):
            query, where, text = (
                generator.generate_query(),
                generator.generate_filter(),
                generator.generate_text_with_typos(),
            )
            hits, expected = (index.search(query, where=where) for index in (sharded_index, single_index))
            assert get_scored_ids(hits) == get_scored_ids(expected)
            for hit, expected_hit in zip(hits[:1], expected[:1], strict=True):
                assert hit.highlight("body") == expected_hit.highlight("body")
            assert sharded_index.count(cb.Match(text, require="all")) == single_index.count(
                cb.Match(text, require="all")
            )
            assert sharded_index.suggest(text) == single_index.suggest(text)

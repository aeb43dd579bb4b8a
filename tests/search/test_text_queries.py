"""Phrase, minimum-should-match, fuzzy, prefix and synonym queries compared with the oracle."""

import pytest
from generators import CompoundGenerator, TextGenerator
from search_assertions import (
    assert_exact_top_k,
    get_scored_ids,
    get_segment_sizes,
    make_index_and_model,
    make_title_index,
)

import corymb as cb

SCHEMAS = {
    "one group": {"title": cb.Text(2), "body": cb.Text(), "notes": cb.Text(0.5)},
    "groups": {"title": cb.Text(2, language=None), "body": cb.Text(), "notes": cb.Text(scoring="tfidf")},
    "own tokenizer": {"title": cb.Text(tokenizer=str.split), "body": cb.Text(), "notes": cb.Text(3)},
}


def make_index_with_deletes(schema, generator, sizes):
    id_ranges = [range(sizes[0]), range(sizes[0] - 20, sum(sizes[:2])), range(sum(sizes[:2]), sum(sizes))]
    index, model = make_index_and_model(
        schema | {"category": cb.Taxonomy()}, *map(generator.generate_rows, id_ranges)
    )
    deleted_ids = generator.random.sample(range(sum(sizes)), sum(sizes) // 15)
    assert index.delete(deleted_ids) == model.delete(deleted_ids)
    return index, model


@pytest.mark.parametrize("name", SCHEMAS)
@pytest.mark.parametrize("sizes", [(40, 5, 1), (1500, 250, 30)], ids=["small", "large"])
def test_random_queries_match_oracle(name, sizes):
    generator = TextGenerator(f"{name} {sizes}")
    index, model = make_index_with_deletes(SCHEMAS[name], generator, sizes)
    assert len(get_segment_sizes(index)) > 1
    hit_counts = [
        len(
            assert_exact_top_k(
                index, model, generator.generate_query(), generator.generate_filter(), k_values=(1, 4, 30)
            )
        )
        for _ in range(90)
    ]
    assert sum(map(bool, hit_counts)) > 30


COMPOUND_SCHEMAS = {
    "one group": SCHEMAS["one group"],
    "groups": {
        "title": cb.Text(2, language="german", stopwords=["a"]),
        "body": cb.Text(),
        "notes": cb.Text(scoring="tfidf"),
    },
}


@pytest.mark.parametrize("name", COMPOUND_SCHEMAS)
@pytest.mark.parametrize("sizes", [(25, 5, 1), (600, 100, 10)], ids=["small", "large"])
def test_random_queries_on_compounds_match_oracle(name, sizes):
    generator = CompoundGenerator(f"{name} {sizes}")
    index, model = make_index_with_deletes(COMPOUND_SCHEMAS[name], generator, sizes)
    queries = [generator.generate_query() for _ in range(80)]
    all_hits = [assert_exact_top_k(index, model, query, k_values=(1, 10)) for query in queries]
    assert sum(map(bool, all_hits)) > 40
    for query, hits in zip(queries, all_hits, strict=True):
        assert all(index.explain(query, hit.id).score == hit.score for hit in hits[:2])
    index.optimize()
    for query, hits in zip(queries, all_hits, strict=True):
        assert get_scored_ids(index.search(query, len(hits) + 1)) == get_scored_ids(hits)


def test_compounds_without_positions_match_oracle():
    generator = CompoundGenerator(0)
    schema = dict.fromkeys(["title", "body", "notes"], cb.Text(positions=False))
    index, model = make_index_with_deletes(schema, generator, (60, 25, 5))
    for _ in range(60):
        assert_exact_top_k(index, model, generator.generate_match(), k_values=(1, 10))


def test_block_max_search_on_large_segment_matches_oracle():
    generator = TextGenerator(0)
    rows = generator.generate_rows(range(12_000), mean_length=4)
    index, model = make_index_and_model(SCHEMAS["one group"] | {"category": cb.Taxonomy()}, rows)
    for _ in range(40):
        assert_exact_top_k(
            index, model, generator.generate_query(), generator.generate_filter(), k_values=(1, 2, 10)
        )


def test_multi_word_synonym_without_positions_requires_all_terms():
    generator = TextGenerator(1)
    index, model = make_index_with_deletes(
        dict.fromkeys(["title", "body"], cb.Text(positions=False)), generator, (300, 40, 5)
    )
    for _ in range(30):
        assert_exact_top_k(
            index,
            model,
            cb.Match(generator.generate_text_with_typos(), synonyms=generator.generate_synonyms()),
        )
    with pytest.raises(ValueError, match="positions=True"):
        index.search(cb.Phrase("cart card"))


def test_results_are_unchanged_by_merge_and_reopen(tmp_path):
    generator = TextGenerator(2)
    index, _ = make_index_with_deletes(SCHEMAS["groups"], generator, (400, 70, 9))
    queries, texts = (
        [generator.generate_query() for _ in range(80)],
        [generator.generate_text_with_typos() for _ in range(40)],
    )

    def collect_results(searched_index):
        return list(map(get_scored_ids, searched_index.search_batch(queries, 20, threads=2))), list(
            map(searched_index.suggest, texts)
        )

    expected = collect_results(index)
    index.save(tmp_path / "before")
    index.optimize()
    assert collect_results(index) == collect_results(cb.open(tmp_path / "before")) == expected


def test_phrase_matches_its_stop_words():
    index = make_title_index("the king of Spain", "king Spain", "Spain of king", "king in Spain")
    assert index.search(cb.Phrase("king of spain")).ids == ["the king of Spain"]
    assert index.search(cb.Phrase("king spain")).ids == ["king Spain"]
    assert index.search(cb.Phrase("king spain", slop=1)).ids == [
        "king Spain",
        "the king of Spain",
        "king in Spain",
    ]
    assert index.search(cb.Phrase("of the")).ids == []
    assert index.search(cb.Phrase("of")).total == 2


@pytest.mark.parametrize("slop", [0, 100])
def test_phrase_does_not_match_across_values_or_fields(slop):
    index = cb.Index({"title": cb.Text(), "body": cb.Text()})
    index.upsert(
        [
            {"id": "values", "title": ["old king", "of spain"]},
            {"id": "fields", "title": "king of", "body": "spain"},
            {"id": "same positions", "title": "king of france", "body": "south of spain"},
            {"id": "whole", "body": ["queen", "king of spain"]},
        ]
    )
    assert index.search(cb.Phrase("king of spain", slop=slop)).ids == ["whole"]


def test_require_counts_distinct_non_stop_terms_across_fields():
    index = cb.Index({"title": cb.Text(), "brand": cb.Text(language=None)})
    index.upsert(
        {"id": [1, 2, 3], "title": ["oak beds", "oak bed", "pine bed"], "brand": ["Acme", "Zed", "Zed"]}
    )

    def search_ids(text, require):
        return sorted(index.search(cb.Match(text, require=require)).ids)

    assert (
        search_ids("the acme oak bed", "all")
        == search_ids("acme oak oak bed", 3)
        == search_ids("acme oak", 5)
        == [1]
    )
    assert search_ids("the acme oak bed", 2) == [1, 2]
    assert search_ids("oak unknown", "all") == []


def test_prefix_query_expands_last_token():
    index = make_title_index("rocking horse", "rock", "rocket", "theory of rocks")
    assert index.search(cb.Match("rockin", prefix=True)).ids == ["rock", "rocking horse", "theory of rocks"]
    assert index.search(cb.Match("rock", prefix=True)).ids[-1] == "rocket"
    assert index.search(cb.Match("rocking ho", prefix=True, require="all")).ids == ["rocking horse"]
    assert index.search(cb.Match("the", prefix=True)).ids == ["theory of rocks"]
    assert index.search(cb.Match("roc ", prefix=True)).ids == []
    assert index.search(cb.Match("thoer", prefix=True, fuzzy=True)).ids == ["theory of rocks"]

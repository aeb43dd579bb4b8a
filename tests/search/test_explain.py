"""Explanations reproduce hit scores exactly, and state why a document does not match."""

import math

import numpy as np
import pytest
from generators import TextGenerator
from search_assertions import ALL_HITS, get_scored_ids, make_title_index

import corymb as cb

SCHEMA = {
    "title": cb.Text(2),
    "body": cb.Text(),
    "notes": cb.Text(scoring="tfidf"),
    "category": cb.Taxonomy(),
    "vector": cb.Vector(),
}
VECTORS = np.random.default_rng(0).normal(size=(500, 6))


@pytest.fixture(scope="module")
def product_index():
    index = cb.Index(SCHEMA)
    for ids in (range(400), range(390, 470), range(470, 480)):
        rows = TextGenerator(0).generate_rows(ids)
        index.upsert(row | {"vector": VECTORS[row["id"]] if row["id"] % 9 else None} for row in rows)
    index.delete(range(0, 480, 18))
    return index


def generate_query(generator, max_depth=2):
    choose = generator.random.choice
    kind = choose(["sum", "sum", "near", "like", *["hybrid"] * max_depth])
    if kind == "near":
        return cb.Near(choose(VECTORS), min_score=choose([None, 0.2]))
    if kind == "like":
        return cb.Like([choose([1, 2, 3]), choose(VECTORS)], choose([(), [4], [choose(VECTORS), 5]]))
    if kind == "sum":
        return choose([generator.generate_query, generator.generate_category_query])()
    subqueries = [generate_query(generator, max_depth - 1) for _ in range(generator.random.randint(1, 3))]
    weights = [choose([1, 0.4, 3]) for _ in subqueries]
    return cb.Hybrid(
        *subqueries, weights=weights, fusion=choose(["blend", "rrf"]), depth=choose([3, 20, 100])
    )


def assert_score_equals_combined_parts(node):
    scores = [part.score for part in node.parts if part.matched]
    if node.matched and node.description.endswith("sum of"):
        assert node.score == pytest.approx(sum(scores), rel=1e-4, abs=1e-5), node
    elif node.matched and node.description.endswith("product of"):
        assert node.score == pytest.approx(math.prod(scores), rel=1e-4), node
    elif node.matched and node.description.endswith("difference of"):
        assert node.score == pytest.approx(scores[0] - scores[1], abs=1e-6), node
    for part in node.parts:
        assert_score_equals_combined_parts(part)


def test_explanation_score_equals_hit_score_for_random_queries(product_index):
    generator = TextGenerator(1)
    for _ in range(250):
        query, where = generate_query(generator), generator.generate_filter()
        scores = dict(get_scored_ids(product_index.search(query, ALL_HITS, where=where)))
        top_hits = get_scored_ids(product_index.search(query, 3, where=where))
        for id, score in [
            *top_hits,
            *((id, scores.get(id)) for id in generator.random.sample(range(480), 5)),
        ]:
            explanation = product_index.explain(query, id, where=where)
            assert explanation.score == score, (query, where, id)
            assert_score_equals_combined_parts(explanation)


def test_hybrid_explanation_lists_all_score_components():
    index = cb.Index(SCHEMA)
    index.upsert([{"id": "a", "title": "Walnut couch", "category": "Home / Seats / Sofas", "vector": [3, 4]}])
    text_query = cb.Match("walnot sofa legs", fuzzy=True, synonyms=[["sofa", "couch"]])
    text = repr(index.explain(cb.Hybrid(text_query, cb.Category("home/seats/stools"), cb.Near([1, 0])), "a"))
    for part in ["blend", "to 'walnut'", "synonym 'couch'", "'legs' is not in", "'Seats'", "0.6  cosine"]:
        assert part in text
    assert "'Sofas'" not in text


@pytest.mark.parametrize(
    ("query", "id", "where", "reason"),
    [
        ("oak", "b", None, "no document has the id 'b'"),
        ("pine", "a", None, "'pine' is not in title"),
        ("?!", "a", None, "no searchable words"),
        (cb.Match("oak pine", require="all"), "a", None, "fewer than the 2 of 2 words"),
        (cb.Phrase("bed oak"), "a", None, "phrase 'bed oak' is not in"),
        (cb.Category("home/seats", widen=0), "a", None, "shares 1 of its levels, and needs 2"),
        (cb.Near([1, 0], min_score=0.9), "a", None, "below min_score"),
        (cb.Near([1, 0]), "no_vector", None, "has no vector"),
        (cb.Like("a"), "a", None, "one of the examples"),
        (cb.Like([[1.0, 0.0]], [[0.0, 1.0]]), "a", None, "no closer to the likes"),
        ("oak", "a", (cb.F("price") > 1) & (cb.F("price") < 5), "fails the filter F('price') < 5"),
    ],
)
def test_non_matching_document_explanation_states_reason(query, id, where, reason):
    index = cb.Index(SCHEMA)
    index.upsert(
        [
            {"id": "a", "title": "oak bed", "category": "home/beds", "vector": [3, 4], "price": 9},
            {"id": "no_vector"},
        ]
    )
    explanation = index.explain(query, id, where)
    assert explanation.score is None
    assert not explanation.matched
    assert reason in repr(explanation)


def test_repr_preserves_zero_width_characters_and_column_alignment():
    persian, thai = "می\u200cخواهم", "กิน"
    index = cb.Index({"title": cb.Text()})
    index.upsert({"id": [persian, thai, "1234567"]})
    assert repr(index.search(None)).splitlines()[2:] == [f"{persian}  0", f"{thai}       0", "1234567  0"]


def test_repr_escapes_html_and_terminal_control_characters():
    title = "<script>alert(1)</script> \x1b[2J oak\nbed"
    index = make_title_index(title)
    hits, explanation = index.search("oak"), index.explain(cb.Phrase(title), title)
    for result in (hits, hits[0], explanation):
        assert "<script>" not in result._repr_html_()
        assert "&lt;script&gt;" in result._repr_html_()
        assert "\x1b" not in repr(result)
    assert repr(hits).splitlines()[0] == "1 hit"
    assert len(repr(hits).splitlines()) == 3

"""Every documented limit accepts an input of that size, and rejects `limit + 1` and `100 * limit`."""

import functools
import itertools
import operator
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import corymb as cb

SCHEMA = {"text": cb.Text(), "category": cb.Taxonomy(), "vector": cb.Vector()}
LIMIT_ERROR_PATTERN = r"(at most|between|1 to|fit in) .*got "


def make_index(field, value):
    index = cb.Index(SCHEMA)
    try:
        index.upsert([{"id": 0, field: value}])
    except ValueError:
        assert len(index) == 0
        raise
    index.verify()
    return index


def matches_document(query=None, where=None):
    index = cb.Index(SCHEMA)
    index.upsert([{"id": 0, "text": "word", "category": "a", "n": 1}])
    return index.search(query, where=where).ids == [0]


def make_nested(depth, wrap, innermost):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), innermost)


def make_balanced_tree(combine, leaves):
    half = len(leaves) // 2
    return (
        combine(make_balanced_tree(combine, leaves[:half]), make_balanced_tree(combine, leaves[half:]))
        if half
        else leaves[0]
    )


def survives_round_trip(value):
    index = make_index("extra", value)
    return index.get([0])[0]["extra"] == value and index.count(cb.F("extra") == value) == 1


def can_search_last_field(count, field):
    index = cb.Index({f"f{field_index}": field for field_index in range(count)})
    index.upsert([{"id": 0, f"f{count - 1}": "word"}])
    last_field = f"f{count - 1}"
    query = (
        cb.Match("word", fields=last_field)
        if isinstance(field, cb.Text)
        else cb.Category("word", field=last_field)
    )
    return index.search(query).ids == [0]


def make_vector_index(dimension):
    index = cb.VectorIndex()
    index.add(np.ones((1, dimension)))
    return index


def make_text_index():
    index = cb.TextIndex()
    index.add(["word"])
    return index


def make_category_query(count):
    return cb.Category(["a"] * count)


#: Maps a name to (limit, check). `check(n)` returns a true value if an input of size `n` works.
LIMITS = {
    "dimension": (16384, lambda n: make_index("vector", np.ones(n)).search(cb.Near(np.ones(n))).ids == [0]),
    "VectorIndex dimension": (16384, lambda n: make_vector_index(n).search(np.ones(n))[0][0] == 0),
    "path depth": (256, lambda n: make_index("category", ("a",) * n).count(cb.Category("a/" * n)) == 1),
    "path depth in a query": (256, lambda n: matches_document(cb.Category("a/" * n))),
    "path depth in a filter": (256, lambda n: matches_document(where=~cb.F("category").under(("a",) * n))),
    "path depth to tokenize": (256, lambda n: len(cb.hierarchical_tokenizer("a/" * n)) == n),
    "path depth to classify": (256, lambda n: cb.Classifier(["b/" * n])("b")),
    "path bytes": (65536, lambda n: make_index("category", "a" * n).count(cb.Category("A" * n)) == 1),
    "path weight": (10**6, lambda n: make_index("category", {"a": n}).count(cb.Category("a")) == 1),
    "metadata nesting": (63, lambda n: survives_round_trip(make_nested(n, lambda inner: [inner], 1))),
    "int bits": (8191, lambda n: survives_round_trip(2**n - 1) and survives_round_trip(1 - 2**n)),
    "int bits in a filter": (8191, lambda n: matches_document(where=cb.F("n") < 2**n - 1)),
    "id bits": (
        63,
        lambda n: 2**n - 1 in make_index("id", 2**n - 1) and -(2**n) in make_index("id", -(2**n)),
    ),
    "fields": (256, lambda n: can_search_last_field(n, cb.Taxonomy())),
    "text fields": (64, lambda n: can_search_last_field(n, cb.Text())),
    "query bytes": (2**20, lambda n: matches_document("word".ljust(n))),
    "TextIndex query bytes": (2**20, lambda n: make_text_index().search("word".ljust(n))[0][0] == 0),
    "bytes to correct": (2**20, lambda n: make_index("text", "word").suggest(" " * n)),
    "phrase words": (1024, lambda n: not matches_document(cb.Phrase("word " * n))),
    "fuzzy words": (1024, lambda n: matches_document(cb.Match("ward " * n, fuzzy=True))),
    "words to correct": (1024, lambda n: make_index("text", "word").suggest("ward " * n) == "word " * n),
    "slop": (100, lambda n: matches_document(cb.Phrase("word", slop=n))),
    "synonym words": (32, lambda n: matches_document(cb.Match("x " * n, synonyms={"x " * n: "word"}))),
    "clauses": (10_000, lambda n: matches_document(make_balanced_tree(operator.add, [cb.Match("word")] * n))),
    "paths": (10_000, lambda n: matches_document(make_category_query(n))),
    "paths in a sum": (
        10_000,
        lambda n: matches_document(
            sum([make_category_query(5000)] * (n // 5000 - 1), make_category_query(5000 + n % 5000))
        ),
    ),
    "query weight": (10**9, lambda n: matches_document(n * cb.Match("word"))),
    "field weight": (10**6, lambda n: can_search_last_field(1, cb.Text(n))),
    "TextIndex k": (2**24, lambda n: cb.TextIndex().search([], k=n)[0].shape == (0, n)),
    "k": (2**62, lambda n: make_index("text", "word").search("word", k=n).ids == [0]),
    "offset": (2**62, lambda n: not make_index("vector", [1]).search(cb.Hybrid(cb.Near([1])), k=n, offset=n)),
    "threads": (2**62, lambda n: make_text_index().search(["word"] * 2, threads=n)[0][1, 0] == 0),
    "ef": (2**24, lambda n: make_index("vector", [1]).search(cb.Near([1], ef=n)).ids == [0]),
    "depth": (2**32, lambda n: matches_document(cb.Hybrid("word", depth=n))),
    "k1": (1000, lambda n: can_search_last_field(1, cb.Text(k1=n))),
    "nested subqueries": (
        256,
        lambda n: matches_document(cb.Hybrid(*[cb.Hybrid(*["word"] * 16)] * (n // 16), *["word"] * (n % 16))),
    ),
    "subqueries": (256, lambda n: matches_document(cb.Hybrid(*["word"] * n))),
    "hybrid nesting": (4, lambda n: matches_document(make_nested(n, cb.Hybrid, "word"))),
    "filter nesting": (
        128,
        lambda n: matches_document(where=make_nested(n - 1, operator.invert, cb.F("n") == 2)),
    ),
    "conditions": (
        10_000,
        lambda n: matches_document(where=make_balanced_tree(operator.or_, [cb.F("n") == 1] * n)),
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_limit_is_inclusive_and_enforced(name):
    limit, check_size = LIMITS[name]
    assert check_size(limit)
    with pytest.raises(ValueError, match=LIMIT_ERROR_PATTERN):
        check_size(limit + 1)


def make_cyclic_list():
    items = []
    items += [items, items]
    return items


#: Without a limit check, each call would use excessive or unbounded time or memory.
UNBOUNDED_CALLS = [
    lambda: make_index("extra", make_cyclic_list()),
    lambda: make_index("vector", make_cyclic_list()),
    lambda: matches_document(cb.Near(make_cyclic_list())),
    lambda: matches_document(cb.Like([make_cyclic_list()])),
    lambda: matches_document(where=cb.F("n").isin(make_cyclic_list())),
    lambda: make_vector_index(2).search(make_cyclic_list()),
    lambda: cb.Hybrid("word", weights=itertools.repeat(1)),
    lambda: cb.Hybrid(*[cb.Hybrid(*["word"] * 256)] * 10**6),
    lambda: sum(itertools.repeat(make_category_query(100))),
    lambda: cb.TextIndex().add(itertools.repeat("word"), ids=[1]),
    lambda: cb.Index({f"f{n}": cb.Text(k1=n / 100) for n in range(25_600)}),
]


def assert_oversized_inputs_are_rejected():
    import resource

    address_space_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (address_space_bytes + 2**30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    for name, (limit, check_size) in LIMITS.items():
        print(name, flush=True)
        with pytest.raises(ValueError, match=LIMIT_ERROR_PATTERN):
            check_size(100 * limit)
    for call in UNBOUNDED_CALLS:
        print("line", call.__code__.co_firstlineno, flush=True)
        with pytest.raises((TypeError, ValueError)):
            call()


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_oversized_inputs_are_rejected_within_a_memory_limit():
    subprocess.run([sys.executable, __file__], check=True)


def test_limit_error_reports_the_bit_length_of_a_huge_int():
    with pytest.raises(ValueError, match=r"k must be at most \d+, got an int of 16610 bits"):
        make_index("text", "word").search("word", k=10**5000)


@pytest.mark.parametrize("query", [cb.Hybrid(*["word"] * 256), make_nested(4, cb.Hybrid, "word")])
def test_string_subquery_counts_once_toward_hybrid_limits(query):
    index = cb.Index(
        {"text": cb.Text(), "vector": cb.Vector(embedder=lambda texts: np.ones((len(texts), 2)))}
    )
    index.upsert([{"id": 0, "text": "word"}])
    assert index.search(query).ids == index.search_batch([query])[0].ids == [0]


def test_sloppy_phrase_of_one_repeated_term_matches():
    assert make_index("text", "word " * 5000).search(cb.Phrase("word " * 1024, slop=100)).ids == [0]


def test_isin_has_no_value_count_limit():
    assert matches_document(where=cb.F("n").isin(range(100_000)))


@pytest.mark.parametrize("letter", ["x", "é", "𝐱"])
def test_long_token_is_truncated_identically_in_documents_and_queries(letter):
    assert make_index("text", letter * 100_000).search(letter * 100_000).ids == [0]


if __name__ == "__main__":
    assert_oversized_inputs_are_rejected()

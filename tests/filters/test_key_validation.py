"""Likely misspelled keys and wrong separators raise, while plausible ones are accepted."""

import sys

import pytest

import corymb as cb
from corymb import F

ROWS = [
    {"id": 1, "title": "oak", "price": 2, "size": {"height": 3}, "stock": None, "stocks": 1, "tenant": "a"}
]


def make_index(rows=ROWS, **options):
    index = cb.Index({"title": cb.Text(), "category": cb.Taxonomy(**options)})
    index.upsert(rows)
    return index


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"sort": "-pirce"}, "price"),
        ({"sort": ["price", "size.heigth"]}, "size.height"),
        ({"group_by": "PRICE"}, "price"),
        ({"facets": {"titel": 3}}, "title"),
        ({"where": F("tenent") != "a"}, "tenant"),
        ({"where": (F("price") > 1) | F("tenants").isin(["a"])}, "tenant"),
    ],
)
def test_misspelled_key_error_suggests_similar_key(options, expected):
    with pytest.raises(
        ValueError, match=f"{next(iter(options))}: no document has the key '.*' *, .* of '{expected}'"
    ):
        make_index().search("oak", **options)


@pytest.mark.parametrize(
    ("stored_key", "query_key", "is_misspelling"),
    [
        ("tenant_id", "tenantId", True),
        ("tenant_id", "tenant_di", True),
        ("tags", "tag", True),
        ("color", "colour", True),
        ("description", "descrpiton", True),
        ("цена", "цнеа", True),
        ("attr1", "attr2", False),
        ("price", "price2", False),
        ("price_2024", "price_2025", False),
        ("min_price", "max_price", False),
        ("title_en", "title_de", False),
        ("height", "weight", False),
        ("internal", "external", False),
        ("created_at", "updated_at", False),
        ("x", "y", False),
        ("score", "_score", False),
    ],
)
def test_misspelling_heuristic_separates_typos_from_distinct_keys(stored_key, query_key, is_misspelling):
    index = make_index([{"id": 1, "offers": [{stored_key: 1}], stored_key: 1}])
    for key in (query_key, f"offers.{query_key}")[: 1 if query_key.startswith("_") else 2]:
        assert index.count(F(key, optional=True) == 1) == index.count(F(key).exists()) == 0
        if is_misspelling:
            with pytest.raises(ValueError, match=stored_key):
                index.count(F(key) == 1)
        else:
            assert index.count(F(key) == 1) == 0


@pytest.mark.parametrize("name", ["rating", "stock", "category", "id", "size.height"])
def test_plausible_key_is_accepted(name):
    assert make_index().search("oak", sort=name, group_by=name, facets=name, where=F(name) != 7).ids == [1]


def test_key_validation_ignores_deleted_documents():
    index = make_index([])
    assert index.search("oak", sort="prices").ids == []
    index.upsert([{"id": id, "price": 1} for id in range(100)] + [{"id": 100, "prices": 1, "stock": 1}])
    assert index.search(None, 1, sort="prices").ids == [100]
    index.delete([100])
    assert index.count(F("stocks") == 1) == 0
    with pytest.raises(ValueError, match="'prices'"):
        index.search(None, 1, sort="prices")


@pytest.mark.parametrize(
    "where",
    [
        F("tenent") != "a",
        F("owner") != "a",
        ~F("owner").isin(["a"]) & (F("price") > 1),
        ~((F("owner") < 3) | (F("price") > 5)),
        ~cb.Match("?!"),
        ~cb.Phrase(""),
    ],
    ids=repr,
)
def test_write_with_vacuous_negation_filter_raises(where):
    index = make_index()
    with pytest.raises(ValueError, match="where: "):
        index.delete(where=where)
    with pytest.raises(ValueError, match="where: "):
        index.update({"price": 0}, where=where)
    assert list(index.scan()) == ROWS


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (F("tenent", optional=True) != "a", 1),
        (~F("owner").exists(), 1),
        (F("stock") != 1, 1),
        (~cb.Match("pine"), 1),
        (F("owner") == "a", 0),
        (~(F("owner") != "a"), 0),
        ((F("owner") != "a") & (F("price") > 5), 0),
        ((F("owner") != "a") | (F("price") < 5), 1),
    ],
    ids=repr,
)
def test_write_with_non_vacuous_filter_is_applied(where, expected):
    assert make_index().delete(where=where) == expected


def test_distinct_sort_keys_use_bounded_memory():
    index, block_counts = make_index(), []
    for iteration in range(3000):
        index.search(None, sort=str(iteration))
        if iteration in (999, 2999):
            block_counts.append(sys.getallocatedblocks())
    assert block_counts[1] - block_counts[0] < 1000


def test_first_write_with_only_misspelled_fields_raises():
    index = cb.Index({"title": cb.Text(), "vector": cb.Vector()})
    rows = [{"id": id, "Title": "oak", "embedding": [1, 0]} for id in range(50)]
    with pytest.raises(ValueError, match=r"'title', 'vector'.*'Title'.*'embedding'.*Nothing was written"):
        index.upsert(rows)
    assert len(index) == 0
    assert index.upsert([*rows, {"id": 50, "vector": [1, 0]}]) == 51
    assert cb.Index({"title": cb.Text()}).upsert([{"id": 1, "price": 2}]) == 1


def test_misspelled_vector_source_raises():
    vector_field = cb.Vector(source=["titel", "notes"], embedder=lambda texts: [[1]] * len(texts))
    with pytest.raises(ValueError, match=r"source: .*'titel'.*'title'"):
        cb.Index({"vector": vector_field}).upsert(ROWS)


def test_paths_with_wrong_separator_raise():
    columns = {"id": [1, 2, 3], "category": ["Phones > Cases", "TV > Audio/Video", "Gifts"]}
    index = make_index([])
    with pytest.raises(ValueError, match="field 'category': 'Phones > Cases' would be one label"):
        index.upsert(columns)
    assert len(index) == 0
    with pytest.raises(ValueError, match="pass separator='>'"):
        cb.Classifier(columns["category"])
    assert "Phones" in make_index(columns, separator=" > ").categories()


@pytest.mark.parametrize(
    "paths", [["TVs / Size > 50"], [("Size > 50",)], ["Age > 3", "Toys", "Games"], ["> 50 inch"], [None]]
)
def test_label_may_contain_another_separator_character(paths):
    assert len(make_index({"id": range(len(paths)), "category": paths})) == len(paths)

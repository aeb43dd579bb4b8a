"""Indexes in every released format version open, return correct results and accept writes."""

import datetime as dt
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from file_format import SectionFile
from formats import version1
from oracle import Model
from search_assertions import ALL_HITS, SIMD_LEVELS, assert_exact_top_k, get_segment_sizes, use_simd_level

import corymb as cb
from corymb import F

TEXT_QUERIES = [
    cb.Match("rocking oak horse w7"),
    cb.Match("w40 W3 RED"),
    cb.Match("table", fields=["title"]),
    cb.Match("oak horses", fields=["title", "body"], require="all"),
    cb.Match("rockng gar", fields=["title", "body"], fuzzy=True, prefix=True),
    cb.Match("the oak pine", fields=["brand"]),
    cb.Match("OAK W1", fields=["code"]),
    cb.Phrase("oak horses", fields=["title", "body"]),
    cb.Phrase("horses of oak", fields=["title", "body"], slop=2),
    cb.Category("a / b / c", field="category"),
    cb.Category("B>A", field="region", widen=0),
    cb.Match("pine") + 2 * cb.Category("C/A", field="category", widen=1),
]
FILTERS = [
    F("price") < 7,
    F("price") == 1000,
    F("unset").exists() | F("dict.inner.deep").exists(),
    *(F("mixed") == value for value in version1.MIXED_VALUES),
    F("mixed") > -3,
    F("mixed") < dt.datetime(2025, 1, 1),
    F("mixed").contains("a"),
    F("category").under("A/B"),
]
#: (field, query, expected id). Query analysis must keep producing the terms that the archive stores.
ANALYSIS_CASES = [
    ("french", "creme BRULEE", "french"),
    ("turkish", "ışık istanbul", "turkish"),
    ("script", "京都 カタカナ", "japanese"),
    ("script", "straße GRÖSSE fish", "german"),
    ("script", "भाषा हिन्दी", "hindi"),
    ("script", "schreibtisch", "invisible"),
    ("script", "women fi 5mm", "possessive"),
]
#: One name for each section type, with digits removed.
SECTIONS = """
    header schema segments live doc_count dimensions sequence.first sequence.distances ids.first ids.distances
    ids.slots documents.bytes columns.names.slots columns..keys.bytes columns..ranks text.word_counts
    text.runs text.positions tree.assignments vector.scales vector.shape vector.anchor.values
    vector.basis.values vector.copies vector.coarse vector.fine vector.links vector.entries vector.vantages
""".split()


@pytest.fixture(scope="module")
def archive_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("version1")
    with tarfile.open(Path(version1.__file__).with_suffix(".tar.xz")) as archive:
        for entry in archive:
            (directory / entry.name).parent.mkdir(exist_ok=True)
            (directory / entry.name).write_bytes(archive.extractfile(entry).read())
    return directory


@pytest.fixture(scope="module")
def index(archive_directory):
    with cb.open(archive_directory / "documents", **version1.CALLABLES) as index:
        yield index


def make_model():
    model = Model(version1.SCHEMA, analyzer_version=1)
    version1.write_documents(model)
    return model


@pytest.fixture(scope="module")
def model():
    return make_model()


def compute_exact_scores(metric, rows, queries):
    """Returns a score matrix with one row per query and one column per vector in `rows`."""
    rows, queries = np.array(rows, float), np.array(queries, float)
    products, row_squares, query_squares = queries @ rows.T, (rows**2).sum(1), (queries**2).sum(1)[:, None]
    squared_distances = row_squares + query_squares - 2 * products
    if metric == "poincare":
        return -np.arccosh(1 + 2 * squared_distances / ((1 - row_squares) * (1 - query_squares)))
    if metric == "cosine":
        return products / np.sqrt(row_squares * query_squares)
    return products if metric == "dot" else -np.sqrt(squared_distances)


def assert_scores_and_recall(index, model, field):
    """Asserts that the scores are exact, and that recall@10 is at least 0.9 (1.0 with `exact=True`)."""
    rows = {id: doc[field] for id, doc in model.docs.items() if field in doc}
    positions = {id: position for position, id in enumerate(rows)}
    queries = [version1.make_vector(field, seed) for seed in range(10_000, 10_030)]
    exact_score_matrix = compute_exact_scores(field, list(rows.values()), queries)
    for options, min_correct_count in [({}, 270), ({"ef": 40}, 270), ({"exact": True}, 300)]:
        correct_count = 0
        for query, exact_scores in zip(queries, exact_score_matrix, strict=True):
            hits = index.search(cb.Near(query, field=field, **options))
            expected_scores = exact_scores[[positions[id] for id in hits.ids]]
            np.testing.assert_allclose(hits.scores, expected_scores, rtol=1e-4, atol=1e-5)
            correct_count += np.count_nonzero(expected_scores >= np.sort(exact_scores)[-10] - 1e-9)
        assert correct_count >= min_correct_count, options


def assert_documents_equal(index, model):
    def make_comparable(doc):
        """Uses `repr`, which distinguishes True from 1, lists from tuples, and time zones."""
        fields = {key: value for key, value in doc.items() if key != "embedded"}
        return {
            key: value.tobytes() if key in version1.DIMENSIONS else repr(value)
            for key, value in fields.items()
        }

    assert list(map(make_comparable, index.scan())) == list(map(make_comparable, model.docs.values()))
    assert [doc["id"] for doc in index.get(list(model.docs))] == list(model.docs)


def test_archive_contains_every_section_type(archive_directory, index):
    files = [SectionFile.parse(file.read_bytes()) for file in archive_directory.glob("*/*")]
    assert {file.version for file in files} == {1}
    section_names = {
        re.sub(r"\d", "", name) for file in files for name, data in file.sections.items() if data
    }
    assert section_names >= set(SECTIONS)
    assert [live_count < stored_count for live_count, stored_count in get_segment_sizes(index)] == [
        True,
        True,
        True,
        False,
        False,
    ]


def test_checksums_verify_and_documents_are_unchanged(index, model):
    index.verify()
    assert_documents_equal(index, model)
    assert index.get([0, "s-3", "3"]) == [None, None, None]


@pytest.mark.parametrize("query", TEXT_QUERIES, ids=range(len(TEXT_QUERIES)))
def test_text_and_category_rankings_match_the_reference_model(index, model, query):
    assert len(assert_exact_top_k(index, model, query)) > 3
    assert_exact_top_k(index, model, query, F("price") < 20)


def test_filters_and_sorting_return_the_expected_ids(index, model):
    for where in FILTERS:
        matching_ids = model.filter_ids(where)
        assert (
            index.search(None, ALL_HITS, where=where).ids
            == [id for id in model.docs if id in matching_ids]
            != []
        )
    assert index.search(sort="-price", k=2).ids == [60, -5]


def test_query_analysis_is_compatible_with_the_stored_terms(index):
    for field, text, id in ANALYSIS_CASES:
        assert index.search(cb.Match(text, fields=[field], require="all")).ids == [id]
    assert index.suggest("rockng horss", field="title") == "rocking horses"
    hits = index.search(cb.Category(("STRASSE", "a/b"), field="category"), facets=["category", "region"])
    assert hits.facets == {
        "category": {"Straße": 1, ("Straße", "A/B"): 1},
        "region": {"ΕΛΛΑΣ": 1, "ΕΛΛΑΣ > Αθήνα": 1},
    }
    assert index.search(where=F("category").under("writing desks")).ids == ["invisible"]
    assert index.search(where=F("region").under("ελλας>ΑΘΉΝΑ")).ids == ["ünï"]


@pytest.mark.parametrize("level", SIMD_LEVELS)
@pytest.mark.parametrize("field", version1.DIMENSIONS)
def test_vector_search_has_exact_scores_and_sufficient_recall(index, model, field, level):
    with use_simd_level(level):
        assert_scores_and_recall(index, model, field)


def test_embedded_vectors_have_exact_scores(index, model):
    brands_by_id = {id: doc["brand"] for id, doc in model.docs.items() if "brand" in doc}
    (exact_scores,) = compute_exact_scores(
        "cosine", version1.embed(brands_by_id.values()), version1.embed(["a garden"])
    )
    hits = index.search(cb.Near("a garden", field="embedded"), ALL_HITS)
    expected = dict(zip(brands_by_id, exact_scores, strict=True))
    assert dict(zip(hits.ids, hits.scores, strict=True)) == pytest.approx(expected)


def test_text_index_and_vector_index_load_and_search(archive_directory):
    texts, vectors = (
        cb.TextIndex.load(archive_directory / "texts"),
        cb.VectorIndex.load(archive_directory / "vectors"),
    )
    assert texts.search("oak horse", k=4)[0].tolist() == [3, 5, 8, -1]
    ids, scores = vectors.search([0, 1], k=4)
    assert (ids.tolist(), scores.tolist()) == ([1, 2, 3, 0], pytest.approx([1, 0.8, 0.5**0.5, 0]))


def test_text_fields_keep_analyzer_version_1_until_they_are_indexed_again(archive_directory, tmp_path):
    copy = shutil.copytree(archive_directory / "documents", tmp_path / "copy")
    row = {"id": "new", "title": "OtterBox USB-C \U00010d70 the", "turkish": "tarihte"}
    texts = ["otter", "usbc", "\U00010d70", "the"]
    queries = [*(cb.Match(text, fields="title") for text in texts), cb.Match("tarih", fields="turkish")]
    with cb.open(copy, writable=True, **version1.CALLABLES) as old_index:
        old_index.upsert([row])
        assert not any(map(old_index.search, queries))
        assert old_index.search(cb.Phrase("otterbox of c", fields="title")).ids == ["new"]
        with pytest.raises(ValueError, match="consecutive stop words"):
            old_index.search(cb.Phrase("oak " + "the " * 128 + "oak"))
        new_index = cb.Index(old_index.schema, id_field=old_index.id_field)
        new_index.upsert(old_index.scan(where=F("id") == "new"))
    assert all(new_index.search(query).ids == ["new"] for query in queries)
    assert b"analyzer_version" not in (copy / "corymb.manifest").read_bytes()
    new_index.save(tmp_path / "new")
    assert b"analyzer_version" in (tmp_path / "new" / "corymb.manifest").read_bytes()


def test_copy_of_the_archive_accepts_writes_and_merges(archive_directory, tmp_path):
    model = make_model()
    copy = shutil.copytree(archive_directory / "documents", tmp_path / "copy")
    with cb.open(copy, writable=True, **version1.CALLABLES) as index:
        for target in (index, model):
            target.upsert([version1.make_row(id, 8000 + id) for id in range(900, 1100)])
            target.update({"title": "Oak horses"}, ids=[3000, "values"])
            target.delete(where=F("price") == 3)
        for step in (index.verify, index.optimize):
            step()
            with cb.open(copy, **version1.CALLABLES) as reader:
                assert_documents_equal(reader, model)
                for query in TEXT_QUERIES:
                    assert_exact_top_k(reader, model, query, k_values=[10])
                for field in version1.DIMENSIONS:
                    assert_scores_and_recall(reader, model, field)

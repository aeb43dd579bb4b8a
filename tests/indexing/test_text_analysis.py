"""Tokenization, normalization and stemming, and edge cases of keyword search."""

import math

import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from search_assertions import SIMD_LEVELS, get_scored_ids, use_simd_level

import corymb as cb


def make_index(*texts, **options):
    index = cb.Index({"text": cb.Text(**options)})
    index.upsert({"id": id, "text": text} for id, text in enumerate(texts))
    return index


@pytest.mark.parametrize("texts", [(), ("",), ("", None, [], "the of", "?!"), ("salt",)])
@pytest.mark.parametrize("query", ["", " ", "it", "unknown", "?!"])
def test_query_without_matches_returns_empty_hits(texts, query):
    hits = make_index(*texts).search(query, k=100)
    assert (hits.ids, hits.total, hits.scores.dtype) == ([], 0, "float32")


def test_only_matches_are_returned_and_a_term_in_every_document_has_a_positive_score():
    index = make_index("salt lime", "salt")
    assert index.search("lime", k=100).ids == [0]
    assert min(index.search("salt").scores) > 0
    assert index.search("salt", k=0).ids == index.search("salt", offset=2).ids == []


def test_term_in_one_of_two_documents_has_idf_ln_2():
    assert get_scored_ids(make_index("salt", "lime").search("salt")) == [
        (0, pytest.approx(math.log(2) / 2.2))
    ]


@pytest.mark.parametrize(
    ("query", "unpunctuated_query"),
    [('why: (a+b "c', "why b c"), ('24" table', "24 table"), ("children's light", "children light")],
)
def test_punctuation_is_not_query_syntax(query, unpunctuated_query):
    index = make_index("why b", "c", "24 inch table", "light for children")
    assert get_scored_ids(index.search(query)) == get_scored_ids(index.search(unpunctuated_query)) != []


def test_pagination_of_tied_documents_is_stable():
    index = make_index(*["same"] * 300)
    assert index.search("same", k=5).ids == index.search("same", k=50).ids[:5]
    assert [id for offset in range(0, 300, 2) for id in index.search("same", k=2, offset=offset).ids] == [
        *range(300)
    ]


def test_field_lengths_are_not_quantized():
    hits = make_index(*("gem" + " filler" * count for count in (102, 101, 100))).search("gem")
    assert hits.ids == [2, 1, 0]
    assert hits.scores[0] > hits.scores[1] > hits.scores[2]


def test_term_frequencies_are_not_capped():
    expected = math.log(2) * 70_000 / (70_000 + 1000 * (0.25 + 0.75 * 70_000 / 35_000.5))
    assert make_index("gem " * 70_000, "other", k1=1000).search("gem")[0].score == pytest.approx(expected)


@pytest.mark.parametrize(
    "id", ["Ab-7_x", "https://x/y z", "é", "", "the", "a\0b", "1", 1, -(2**63), 2**63 - 1]
)
def test_ids_are_not_analyzed(id):
    other_ids = ["ab-7_x", "https", "e\u0301", " ", "a", "01", 0]
    index = cb.Index({"text": cb.Text()})
    index.upsert({"id": doc_id, "text": "word"} for doc_id in [*other_ids, id])
    assert index.search("word", k=99).ids == [*other_ids, id]
    assert index.delete([id]) == 1
    assert index.search("word", k=99).ids == other_ids


@pytest.mark.parametrize(
    ("first_spelling", "second_spelling"),
    [
        ("café", "cafe\u0301"),
        ("ＡＢＣ", "abc"),
        ("Straße", "STRASSE"),
        ("it’s", "it's"),
        ("Men’s", "men"),
        ("İstanbul", "istanbul"),
        ("IŞIK", "ışık"),
        ("Schreib\u00adtisch", "schreibtisch"),
        ("葛\U000e0100城", "葛城"),
        ("ΟΔΟΣ", "οδος"),
        ("ﬁsh", "Fish"),
        ("한국어", "\u1112\u1161\u11ab\u1100\u116e\u11a8\u110b\u1165"),
        ("Rocking", "rocks"),
        ("y" * 1000, "Y" * 1000),
    ],
    ids=lambda text: text[:8],
)
def test_equivalent_spellings_match(first_spelling, second_spelling):
    index = make_index(first_spelling, "unrelated", second_spelling)
    assert index.search(first_spelling).ids == [0, 2]
    assert get_scored_ids(index.search(first_spelling)) == get_scored_ids(index.search(second_spelling))
    assert (
        make_index(first_spelling).search(second_spelling).ids
        == make_index(second_spelling).search(first_spelling).ids
        == [0]
    )


@pytest.mark.parametrize(
    ("text", "query"),
    [("東京大学", "大学"), ("iPhone手机壳", "手机"), ("हिन्दी भाषा", "हिन्दी"), ("vitamin c", "c")],
)
def test_non_latin_and_single_letter_words_match(text, query):
    assert make_index("京都 ह", text).search(query).ids == [1]


def test_language_and_stopwords_options_control_analysis():
    assert make_index("Häuser", language="german").search("Haus").ids == [0]
    assert make_index("the horses", language=None).search("horse").ids == []
    assert make_index("the horses", language=None).search("the").ids == [0]
    assert make_index("the horses", stopwords=()).search("the").ids == [0]
    assert make_index("the", "horses", stopwords=["HORSES"]).search("the horses").ids == [0]


def test_analyze_does_not_depend_on_the_indexed_terms():
    for index in (make_index(), make_index("the rocking horses")):
        assert index.analyze("The Rocking horses") == ["rock", "hors"]


def test_custom_tokenizer_output_is_not_normalized():
    index = make_index("C++|The|Rocks", "c++|the|rock", tokenizer=lambda text: text.split("|"))
    assert [index.search(query).ids for query in ("C++", "the", "Rocks", "c")] == [[0], [1], [0], []]


@given(st.lists(st.text(max_size=150) | st.text("aZ9 -_.,'+&é東กเ\u0301", max_size=300), max_size=5))
def test_any_text_matches_itself_identically_at_every_simd_level(texts):
    results = []
    for level in SIMD_LEVELS:
        with use_simd_level(level):
            index = make_index(*texts, language=None)
            results.append([get_scored_ids(index.search(text)) for text in texts])
    assert all(result == results[0] for result in results)
    for id, (text, hits) in enumerate(zip(texts, results[0], strict=True)):
        if hits or any(letter.isascii() and letter.isalnum() for letter in text):
            assert id in dict(hits)


@pytest.mark.parametrize("language", Stemmer.algorithms())
def test_every_snowball_language_stems_and_drops_its_stop_words(language):
    index = cb.Index({"title": cb.Text(language=language)})
    words = ["nationalisations", "häusern", "книгами"]
    stopwords = " ".join(index.schema["title"].stopwords).upper()
    assert index.analyze(" ".join([*words, stopwords])) == Stemmer.Stemmer(language).stemWords(words)


@pytest.mark.parametrize(
    ("text", "unaccented_text"),
    [("Café", "cafe"), ("smørrebrød", "smorrebrod"), ("Łódź", "lodz"), ("ёлка", "елка")],
)
def test_accented_and_unaccented_words_score_equally_only_with_fold_accents(text, unaccented_text):
    for fold_accents in (False, True):
        index = make_index(text, unaccented_text, fold_accents=fold_accents, language=None)
        for query in (text, unaccented_text):
            first_score, second_score = index.search(query).scores
            assert (first_score == second_score) == fold_accents
        assert len(index.search(cb.Match(unaccented_text[:-1], prefix=True))) == 2


def test_possessive_suffix_is_not_a_separate_token():
    index = make_index("Men shoes", "MEN'S shoes", "Children’s light", "size S")
    assert index.search(cb.Match("men's shoes", require="all")).ids == [0, 1]
    assert (
        index.search(cb.Match("men's", prefix=True)).ids
        == index.search(cb.Phrase("men’s shoes")).ids
        == [0, 1]
    )
    assert index.search("s").ids == [3]


def test_single_cjk_character_matches_at_any_position():
    index = make_index("猫が好き", "黒猫です", "我的猫", "犬", "猫")
    assert index.search("猫").ids[0] == 4
    assert sorted(index.search("猫").ids) == [0, 1, 2, 4]


def test_accent_folding_creates_no_stop_words_and_preserves_russian_stems():
    assert make_index(language="french", fold_accents=True).analyze("mais maïs à a") == ["mais"]
    assert set(make_index(language="russian", fold_accents=True).analyze("красный красная красной")) == {
        "красн"
    }


def test_fuzzy_prefix_and_suggest_handle_possessive_suffixes():
    index = make_index("women’s boots", "items")
    assert index.search(cb.Match("womn", fuzzy=True)).ids == [0]
    assert index.search(cb.Match("womn's", fuzzy=True)).ids == [0]
    assert index.suggest("women's") == "women's"
    assert index.search(cb.Match("it's", prefix=True)).ids == []


def test_phrase_of_one_cjk_character_matches_at_any_position():
    index = make_index("東京都", "大学", "京")
    assert sorted(index.search(cb.Phrase("京")).ids) == [0, 2]
    assert get_scored_ids(index.search(cb.Phrase("京"))) == get_scored_ids(index.search("京"))


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("portuguese", "informação informações informacao INFORMACOES"),
        ("french", "fermé fermée fermées fermee fermer"),
        ("spanish", "comía comían comia comer"),
        ("italian", "parlerà parlera parlare"),
        ("czech", "nový nových novych novým"),
        ("polish", "domów domow domy"),
        ("turkish", "gözlük gözlükler gozlukler GÖZLÜKLERİ"),
    ],
)
def test_inflections_share_a_stem_with_and_without_their_accents(language, text):
    assert len(set(make_index(language=language, fold_accents=True).analyze(text))) == 1


@pytest.mark.parametrize(
    "text",
    ["ışık IŞIK Işıklar ışıkları IŞIKLARI", "kitap KİTAPLAR kitapları KİTAPLARI", "iphone IPHONE İPHONE"],
)
def test_turkish_stemming_is_case_insensitive(text):
    assert len(set(make_index(language="turkish").analyze(text))) == 1


def test_turkish_categories_and_suggestions_are_case_insensitive():
    index = cb.Index({"title": cb.Text(language="turkish"), "category": cb.Taxonomy()})
    index.upsert({"id": [1, 2], "title": ["İpek", "şal"], "category": ["Kadın / Giyim", "KADIN / GİYİM"]})
    assert index.categories() == {"Kadın": 2, "Kadın / Giyim": 2}
    assert index.suggest("ipeg") == "ipek"


def test_category_labels_ignore_invisible_characters_and_extra_whitespace():
    index = cb.Index({"title": cb.Text(), "category": cb.Taxonomy()})
    paths = ["Kids Toys", "\ufeffKids Toys", "kids  \ttoys \u200b"]
    index.upsert({"id": [1, 2, 3], "title": ["doll"] * 3, "category": paths})
    assert index.categories() == {"Kids Toys": 3}
    assert index.classify("doll") == [("Kids Toys", pytest.approx(1))]

"""Fuzzy matching and spelling suggestions."""

from collections import Counter

import pytest
from analysis_oracle import analyze_text
from expansion_oracle import compute_edit_distance, find_rewrites, get_max_edits
from generators import TextGenerator
from search_assertions import get_scored_ids, make_index_and_model, make_title_index

import corymb as cb


def search_fuzzy(index, text):
    return index.search(cb.Match(text, fuzzy="always"))


def test_exact_match_ranks_above_fuzzy_matches():
    assert search_fuzzy(make_title_index("red pillow", "oak bed"), "bed").ids == ["oak bed"]
    assert search_fuzzy(make_title_index("card carp", "cart"), "cart").ids == ["cart", "card carp"]


def test_fuzzy_expansions_share_idf_and_score_by_best_edit_distance():
    index = make_title_index(
        "portable a1",
        "portable a2",
        "portable a3",
        "portably a4",
        "sortably a5",
        "portable portably",
        language=None,
    )
    assert (search_fuzzy(index, "portable").scores / index.search("portable").scores[0]).tolist() == [
        1,
        1,
        1,
        1,
        0.5,
        0.25,
    ]


def test_fuzzy_expands_only_words_that_no_document_contains():
    index = cb.Index({"title": cb.Text(), "brand": cb.Text(language=None)})
    index.upsert({"id": [1, 2, 3], "title": ["skirt", "shirt", "hat"], "brand": ["Acme", "Acme", "Shirt"]})
    assert get_scored_ids(index.search(cb.Match("skirt", fuzzy=True))) == get_scored_ids(
        index.search("skirt")
    )
    assert search_fuzzy(index, "skirt").total == 3
    index.delete([1])
    assert index.search(cb.Match("skirt", fuzzy=True)).total == 2
    with pytest.raises(ValueError, match="fuzzy"):
        cb.Match("skirt", fuzzy="never")


def test_exact_word_keeps_its_idf_among_frequent_variants():
    index = make_title_index("watch", *(f"patch {number}" for number in range(20)))
    assert get_scored_ids(search_fuzzy(index, "watch"))[0] == get_scored_ids(index.search("watch"))[0]


def test_model_number_is_corrected_only_if_it_is_absent():
    index, query = make_title_index("WH-1000XM5", "WH-1000XM4"), cb.Match("WH-1000XM4", fuzzy=True)
    assert index.search(query).ids == ["WH-1000XM4"]
    index.delete(["WH-1000XM4"])
    assert index.search(query).ids == ["WH-1000XM5"]


def test_completion_ranks_above_corrections():
    hits = make_title_index("B5219", "B5814", "B52140").search(cb.Match("B5214", prefix=True, fuzzy=True))
    assert hits.ids == ["B52140", "B5219", "B5814"]
    assert hits.scores[0] > hits.scores[1]


@pytest.mark.parametrize(("text", "option"), [("setee", "fuzzy"), ("sett", "prefix")])
def test_corrected_or_completed_word_finds_its_synonyms(text, option):
    query = cb.Match(text, synonyms=[["settee", "couch"]], **{option: True})
    assert make_title_index("Grey couch", "Oak bed").search(query).ids == ["Grey couch"]


@pytest.mark.parametrize("text", ["earbusd", "aerbuds", "eabuds"])
def test_typo_in_another_inflection_is_corrected(text):
    assert make_title_index("earbud", "ear").search(cb.Match(text, fuzzy=True)).ids == ["earbud"]


def test_suggest_keeps_joined_and_split_spellings():
    index = make_title_index("Wi-Fi", "MiFi", "Otterbox", "other box", "Blue Fox", "bluebox")
    for text in ["wifi", "otter box", "bluefox"]:
        assert index.suggest(text) == text


def test_typos_are_matched_against_unstemmed_words():
    index = make_title_index("rocking horse", "rocking chair", "pine table")
    assert index.search(cb.Match("rockng hosre", fuzzy=True, require="all")).ids == ["rocking horse"]
    assert index.suggest("rockng hrse") == "rocking horse"


@pytest.mark.parametrize(
    ("word", "query_word", "is_match"),
    [
        ("oak", "oka", False),
        ("pine", "pien", True),
        ("walnuts", "wolnots", False),
        ("mahogany", "mohagany", True),
        ("mahogany", "mohaganu", False),
        ("10245", "10246", False),
        ("Straße", "strase", True),
        ("кровать", "крвоать", True),
    ],
)
def test_max_edit_distance_depends_on_word_length(word, query_word, is_match):
    assert bool(search_fuzzy(make_title_index(word), query_word)) == is_match


def test_suggest_preserves_uncorrected_text():
    index = make_title_index("Oak cart", "oak card", "pine card", "café tables")
    assert index.suggest("The Oak, carx & zzzzzz 🙂 tablez?") == "The Oak, card & zzzzzz 🙂 tables?"
    assert index.suggest("cart cafè") == "cart café"
    assert index.suggest("") == ""


def test_suggest_ignores_terms_of_deleted_documents():
    index = make_title_index("card one", "card two", "cart", *(f"filler {i}" for i in range(30)))
    assert index.suggest("carx") == "card"
    index.delete(["card one", "card two"])
    assert index.suggest("carx") == index.suggest("card") == "cart"


def test_random_suggestions_match_oracle():
    generator, field = TextGenerator(0), cb.Text()
    index, model = make_index_and_model(
        {"body": field}, generator.generate_rows(range(60)), generator.generate_rows(range(50, 70))
    )
    assert index.delete(range(0, 70, 9)) == model.delete(range(0, 70, 9))
    (dictionary,) = model.get_field_groups()
    counts = Counter()
    for token, count in dictionary.words.items():
        counts[token.word, token.term] += count

    def suggest_word(token):
        candidates = [
            (compute_edit_distance(token.word, word), -count, word.encode())
            for (word, term), count in counts.items()
            if compute_edit_distance(token.word, word) <= get_max_edits(token.word)
            and (term == token.term or not dictionary.count_docs(token.term))
        ]
        return min(candidates)[2].decode() if candidates and not token.is_stop_word else token.word

    def suggest_text(text):
        analysis = analyze_text(text, field)
        kept_positions = {
            position
            for positions, tokens, _ in find_rewrites(analysis, dictionary)
            if len(positions) > 1 or (len(tokens) > 1 and dictionary.has_phrase(tokens))
            for position in positions
        }
        return " ".join(
            token.word if position in kept_positions else suggest_word(token)
            for position, token in enumerate(analysis.tokens)
        )

    texts = [generator.generate_text_with_typos() for _ in range(300)]
    expected = list(map(suggest_text, texts))
    assert list(map(index.suggest, texts)) == expected != texts

"""Snippet selection and highlighting of matched terms."""

import html
import pickle
import re

import pytest
from generators import TextGenerator
from search_assertions import make_title_index

import corymb as cb


@pytest.mark.parametrize(
    ("title", "query", "expected"),
    [
        ("Rocking Horses, oak", "horse rocks", "[Rocking] [Horses], oak"),
        ("🙂 Café ＡＢＣ Straße", "STRASSE abc", "🙂 Café [ＡＢＣ] [Straße]"),
        ("東京大学です", "大学", "東京[大学]です"),
        ("a king, the King of Spain", cb.Phrase("king of spain"), "a king, the [King] [of] [Spain]"),
        ("walnut couch", cb.Match("walnot sofa", fuzzy=True, synonyms={"sofa": "couch"}), "[walnut] [couch]"),
        ("oak table", cb.Match("tab", prefix=True), "oak [table]"),
        ("oak table", cb.Hybrid("oak", cb.Phrase("table")), "[oak] [table]"),
        ("oak table", cb.Match("oak") + -0.1 * cb.Match("table"), "[oak] table"),
        ("oak table", None, "oak table"),
    ],
)
def test_matched_terms_are_highlighted(title, query, expected):
    assert make_title_index(title).search(query)[0].highlight("title", before="[", after="]") == expected


def test_text_is_html_escaped_by_default():
    (hit,) = make_title_index('<b onclick="x">oak</b> & amp').search("oak amp")
    assert (
        hit.highlight("title")
        == "&lt;b onclick=&quot;x&quot;&gt;<mark>oak</mark>&lt;/b&gt; &amp; <mark>amp</mark>"
    )
    assert hit.highlight("title", before="*", after="*", escape=None) == '<b onclick="x">*oak*</b> & *amp*'


def test_snippet_is_window_with_most_distinct_query_terms():
    (hit,) = make_title_index("oak oak oak " + "filler " * 100 + "an oak bed here " + "filler " * 100).search(
        "oak bed"
    )
    assert (
        hit.highlight("title", length=40)
        == "…filler an <mark>oak</mark> <mark>bed</mark> here filler filler…"
    )


def test_highlight_handles_list_missing_and_non_text_fields():
    index = cb.Index({"title": cb.Text(), "notes": cb.Text(tokenizer=str.split)})
    index.upsert([{"id": 1, "notes": ["no oak", "oak too"], "price": 3}])
    (hit,) = index.search("oak")
    assert hit.highlight("notes") == "no <mark>oak</mark>, <mark>oak</mark> too"
    assert hit.highlight("title") == ""
    assert (
        index.search(cb.Match("oak", fields="title") + cb.Match("too"))[0].highlight("notes").count("<mark>")
        == 1
    )
    with pytest.raises(ValueError, match="price"):
        hit.highlight("price")
    with pytest.raises(ValueError, match="pickled"):
        pickle.loads(pickle.dumps(hit)).highlight("notes")


def test_snippet_is_substring_of_field_and_contains_match():
    generator = TextGenerator(0)
    index = cb.Index(dict.fromkeys(["title", "body", "notes"], cb.Text()))
    index.upsert({"id": id, "body": generator.generate_words(80)} for id in range(50))
    hits = [
        hit
        for generate_query in [generator.generate_match, generator.generate_phrase] * 50
        for hit in index.search(generate_query(), 3)
    ]
    assert len(hits) > 100
    for hit in hits:
        snippet = hit.highlight("body", length=60)
        plain_text = html.unescape(re.sub("</?mark>|…", "", snippet))
        assert "<mark>" in snippet
        assert f" {plain_text} " in f" {hit.doc['body']} "
        assert len(plain_text) <= 60

"""Compounds, numbers, identifiers, stop words, accents and scripts are found as people type them."""

import pytest
import Stemmer
from search_assertions import get_scored_ids, make_title_index

import corymb as cb


def search_all(index, text, **options):
    return index.search(cb.Match(text, require="all", **options)).ids


SPELLINGS = [
    ("Wi-Fi", "wifi"),
    ("USB-C", "usbc"),
    ("T-shirt", "tshirt"),
    ("WH-1000XM4", "wh1000xm4"),
    ("O'Dwyer", "odwyer"),
    ("O’Dwyer", "odwyer"),
    ("Otter Box", "otterbox"),
    ("Blue Fox", "bluefox"),
    ("data bases", "database"),
    ("AT&T", "att"),
    ("doesn't", "doesnt"),
    ("U.S.B.", "usb"),
    ("node.js", "nodejs"),
    ("555-1234", "5551234"),
    ("16 GB", "16gb"),
    ("1,000", "1000"),
    ("1,5", "1.5"),
    ("read_line", "readline"),
    ("Café", "cafe"),
    ("Đèn đọc sách", "den doc sach"),
    ("שָׁלוֹם", "שלום"),
    ("hoà", "hòa"),
    ("كِتَاب", "كتاب"),
    ("καφές", "καφες"),
]


@pytest.mark.parametrize("spellings", [*SPELLINGS, *(pair[::-1] for pair in SPELLINGS)], ids=" from ".join)
def test_other_spelling_is_found_and_ranks_below_the_exact_one(spellings):
    other, typed = spellings
    index = make_title_index(f"red {other} lamp", "red desk lamp")
    assert index.search(typed).ids == search_all(index, f"{typed} lamp") == [f"red {other} lamp"]
    (hit,) = index.search(cb.Phrase(f"red {typed} lamp"))
    assert hit.highlight("title", before="[", after="]").count("[") >= 3
    assert index.search(cb.Match(typed, fuzzy=True)).ids == [hit.id]
    assert index.explain(typed, hit.id).score == index.search(typed)[0].score
    index.upsert([{"id": "exact", "title": f"red {typed} lamp"}])
    hits = index.search(typed)
    assert hits.ids == ["exact", hit.id]
    assert hits.scores[0] > hits.scores[1]


def test_text_index_finds_other_spellings_without_positions():
    index = cb.TextIndex()
    index.add(["Wi-Fi", "Blue Fox", "Otterbox", "apple sauce", "Kettle 1.5 L"])
    assert index.search(["wifi", "bluefox", "otter box", "applesauces", "1.5L"], 1)[0][:, 0].tolist() == [
        *range(5)
    ]


def test_parts_of_a_word_match_in_order():
    index = make_title_index("OtterBox case", "new ThreadPoolExecutor class", "HTTPServer", "WH-1000XM4")
    assert (
        search_all(index, "otter box") == index.search(cb.Phrase("otter box case")).ids == ["OtterBox case"]
    )
    for text in ["thread pool", "new thread pool", "pool executor class", "threadpoolexecutor class"]:
        assert index.search(cb.Phrase(text)).ids == ["new ThreadPoolExecutor class"]
    for text in ["pool thread", "thread class", "new pool", "thread executor"]:
        assert index.search(cb.Phrase(text)).ids == []
    assert index.search("http server").ids == ["HTTPServer"]
    assert index.search("xm4").ids == ["WH-1000XM4"]


def test_derived_words_add_no_length_and_do_not_lower_the_idf():
    def score_first(*titles):
        index = cb.Index({"title": cb.Text()})
        index.upsert({"id": id, "title": title} for id, title in enumerate(titles))
        return get_scored_ids(index.search("cafe router"))[0]

    assert score_first("Wi-Fi router", "desk") == score_first("Wi Fi router", "desk")
    assert score_first("cafe", *["café"] * 20) == score_first("cafe", *["desk"] * 20)


def test_ampersand_word_matches_only_itself():
    index = make_title_index("AT&T", "doesn't", "at the T-junction")
    assert index.search("AT&T").ids == index.search("att").ids == ["AT&T"]


@pytest.mark.parametrize("language", ["C", "C#", "C++"])
def test_symbol_suffix_distinguishes_words(language):
    index = make_title_index("C", "C# job", "C++ developer")
    assert index.search(language.lower()).ids[0].split()[0] == language


def test_decimals_and_versions_stay_whole():
    kettles = ["Kettle 1.5L", "Kettle 1.5 L", "5L, 1 year warranty"]
    assert search_all(make_title_index(*kettles), "1.5L") == kettles[:2]
    assert make_title_index("Cable 5.2 m", "Cable 2.5 m").search("cable 2.5").ids[0] == "Cable 2.5 m"
    assert make_title_index("10.0.1.2", "10.2.1.0").search("10.2.1.0").ids == ["10.2.1.0"]
    assert make_title_index("sizes 38,40,42", "1-5").search("40 15").ids == ["sizes 38,40,42"]


@pytest.mark.parametrize("identifier", ["as_completed", "__or__", "is_not", "get_items"])
def test_identifier_ranks_above_its_words(identifier):
    source = f"def {identifier}(self): " + "pass; " * 50
    words = identifier.replace("_", " ")
    index = make_title_index(f"{words} " * 5, "asCompleted isNot getItems get_item", source)
    assert index.search(identifier).ids[0] == source


def test_stop_words_count_where_they_carry_the_meaning():
    index = make_title_index("IT support", "Vitamin C", "Vitamin A tablets", "its cover", "a lamp")
    assert index.search("IT").ids == ["IT support"]
    assert index.search("vitamin a").ids == ["Vitamin A tablets", "Vitamin C"]
    assert index.search(cb.Phrase("vitamin a")).ids == ["Vitamin A tablets"]
    assert get_scored_ids(index.search("it cover")) == get_scored_ids(index.search("cover"))
    assert search_all(index, "a cover") == ["its cover"]
    assert make_title_index("line skirt", "A-line midi skirt").search("a-line").ids[0] == "A-line midi skirt"


@pytest.mark.parametrize(
    ("text", "query", "unrelated"),
    [
        ("lunch 🍕 today", "🍕", "lunch 🍔"),
        ("good👍🏽", "👍", "good"),
        ("❤️", "❤", "☀️"),
        ("🇩🇪🇫🇷", "🇫🇷", "🇪🇫"),
        ("부산은", "부산", "서울은"),
        ("부산에", "부산", "산에"),
        ("책을 읽다", "책", "물을"),
        ("ฉันชอบดื่มกาแฟตอนเช้า", "กาแฟ", "การบ้านแฟน"),
        ("ฉันชอบดื่มชาตอนเช้า", "ชา", "ชอบ"),
        ("ຂ້ອຍມັກກາເຟ", "ກາເຟ", "ຂ້ອຍມັກ"),
        ("ខ្ញុំចូលចិត្តកាហ្វេ", "កាហ្វេ", "ខ្ញុំ"),
        # Garay is from Unicode 16, and Tolong Siki from Unicode 17.
        ("\U00010d70\U00010d71 x", "\U00010d70\U00010d71", "\U00010d70"),
        ("\U00011db0\U00011db1 x", "\U00011db0\U00011db1", "\U00011db0"),
    ],
)
def test_emoji_and_scripts_are_searchable(text, query, unrelated):
    index = make_title_index(unrelated, text)
    assert index.search(query).ids == index.search(cb.Phrase(query)).ids == [text]
    assert query[0] in index.search(query)[0].highlight("title").partition("<mark>")[2]


@pytest.mark.parametrize(
    ("language", "word", "compound"),
    [
        ("german", "Fahrrad", "Kinderfahrrad"),
        ("german", "Fahrrad", "Kinderfahrräder"),
        ("german", "Fahrrad", "Fahrradhelm"),
        ("german", "Hose", "Jeanshosen"),
        ("german", "Uhr", "Kinderuhr"),
        ("dutch", "fiets", "kinderfiets"),
        ("swedish", "cykel", "barncykel"),
        ("finnish", "pyörä", "polkupyörä"),
    ],
)
def test_closed_compound_ranks_below_its_word(language, word, compound):
    index = make_title_index(compound, word, "Kinder", "Ausfuhr", language=language)
    assert index.search(word).ids == [word, compound]
    assert f"compound '{compound.lower()}'" in repr(index.explain(word, compound))
    assert index.search(word)[1].highlight("title") == f"<mark>{compound}</mark>"


def test_english_words_are_not_decompounded():
    assert make_title_index("carpet", "trumpet", "handstand").search("pet stand").ids == []


def test_turkish_words_get_the_stems_of_pystemmer():
    index = make_title_index("tarihte", "taksiler", "KIRMIZI", language="turkish")
    assert index.search("tarih").ids == ["tarihte"]
    assert index.search("taksi").ids == ["taksiler"]
    assert index.search("kırmızı").ids == index.search("kirmizi").ids == ["KIRMIZI"]
    words = "tarihte taksiler saatini kitabı sır sir halinde kalbinin ışıkları ankara'dan paris'i".split()
    assert index.analyze(" ".join(words)) == Stemmer.Stemmer("turkish").stemWords(words)


def test_prefix_completes_compounds_and_parts():
    index = make_title_index("Wi-Fi", "wifi", "ThreadPoolExecutor", "as_completed", "Café")

    def complete(text):
        return set(search_all(index, text, prefix=True))

    assert complete("wif") == complete("wi-f") == {"Wi-Fi", "wifi"}
    assert complete("thread po") == complete("ThreadPo") == {"ThreadPoolExecutor"}
    assert complete("as_comp") == {"as_completed"}
    assert complete("cafe") == {"Café"}


def test_highlight_marks_the_matching_part_or_the_whole_compound():
    index = make_title_index("OtterBox Wi-Fi case")
    assert index.search("box wifi")[0].highlight("title", before="[", after="]") == "Otter[Box] [Wi-Fi] case"


def test_deleted_documents_do_not_affect_rewrites():
    index = make_title_index("Blue Fox", "Otterbox", "otter", *(f"filler {number}" for number in range(30)))
    index.delete(["Blue Fox", "Otterbox"])
    expected = make_title_index("otter", *(f"filler {number}" for number in range(30)))
    for query in ["bluefox", cb.Match("otter box", fuzzy=True), cb.Match("otterbox", fuzzy=True)]:
        assert get_scored_ids(index.search(query)) == get_scored_ids(expected.search(query))


def test_split_excludes_the_parts_of_an_earlier_word():
    # The first part of the last word is an Arabic tatweel, which has an empty plain form.
    index = make_title_index("otterbox case 1", "otterbox case otter box 1")
    assert index.search(cb.Phrase("OtterBox case \u06401")).ids == ["otterbox case 1"]

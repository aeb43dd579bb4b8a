"""Keyword search on real catalogues and source code. The catalogues are in the BEIR directory CORYMB_DATA."""

import gzip
import json
import os
import random
import re
import sysconfig
from pathlib import Path

import pytest

import corymb as cb

DATA = Path(os.environ.get("CORYMB_DATA", "CORYMB_DATA is not set"))


def build_index(name):
    if not (DATA / name).is_dir():
        pytest.skip(f"needs {name}: set CORYMB_DATA")
    index = cb.Index({"title": cb.Text(), "text": cb.Text()}, id_field="_id")
    with gzip.open(DATA / name / "corpus.jsonl.gz") as lines:
        index.upsert(map(json.loads, lines))
    return index


def test_every_spelling_of_tshirt_finds_the_titles_with_any_spelling():
    index = build_index("myntra")
    expected = {doc["_id"] for doc in index.scan() if re.search(r"(?i)\bt-?shirt", doc["title"])}
    assert len(expected) > 6000
    for text in ["tshirt", "t-shirt", "t shirt"]:
        assert len(expected - set(index.search(cb.Match(text, require="all"), len(index)).ids)) < 10
    assert index.search(cb.Match("skirt", fuzzy=True)).total == index.search("skirt").total == 120


def test_fuzzy_does_not_change_a_query_whose_words_are_indexed():
    index = build_index("icecat-chorus")
    queries = [
        json.loads(line)["text"] for line in (DATA / "icecat-chorus/queries.jsonl").read_bytes().splitlines()
    ]
    known_queries = [text for text in queries if all(index.search(word, 1) for word in text.split())]
    assert "smart watch" in known_queries
    for text in known_queries:
        assert index.search(cb.Match(text, fuzzy=True)).ids == index.search(text).ids


def test_suggest_keeps_other_spellings_of_catalogue_words():
    index = build_index("bestbuy-3k")
    assert [index.suggest("wifi"), index.suggest("otter box")] == ["wifi", "otter box"]


def test_top_hit_for_a_function_name_contains_the_name():
    library = Path(sysconfig.get_path("stdlib"))
    sources = [
        file.read_text(errors="replace")
        for file in sorted([*library.glob("*.py"), *library.glob("asyncio/*.py")])
    ]
    index = cb.TextIndex()
    index.add(sources)
    all_names = sorted({name for source in sources for name in re.findall(r"def (\w*[a-z]\w*)\(", source)})
    names = random.Random(0).sample(all_names, 300)
    top_ids = index.search(names, 1)[0][:, 0]
    assert sum(name.lower() in sources[id].lower() for name, id in zip(names, top_ids, strict=True)) >= 294

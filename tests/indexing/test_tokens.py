"""`TextIndex.add_tokens`, `search_tokens` and `get_scores`."""

import numpy as np
import pytest
from generators import CatalogGenerator

import corymb as cb


@pytest.mark.parametrize("options", [{}, {"positions": True}, {"tokenizer": str.split}])
def test_tokens_score_like_the_output_of_a_custom_tokenizer(options, tmp_path):
    generator = CatalogGenerator(0)
    texts = [
        generator.generate_words(number % 9) + " The Wi-Fi running"[: number % 19] for number in range(500)
    ]
    queries = [generator.generate_query_text() + " The running" for _ in range(30)]
    expected = cb.TextIndex(tokenizer=str.split)
    expected.add(texts)
    index = cb.TextIndex(**options)
    assert index.add_tokens(text.split() for text in texts[:300]).tolist() == [*range(300)]
    index.add_tokens([tuple(text.split()) for text in texts[300:]], range(300, 500))
    index.optimize()
    index.save(tmp_path / "index")
    for searched in (index, cb.TextIndex.load(tmp_path / "index", tokenizer=options.get("tokenizer"))):
        np.testing.assert_array_equal(
            searched.search_tokens(map(str.split, queries)), expected.search(queries)
        )
    np.testing.assert_array_equal(
        index.search_tokens(["w1", "w2"], 3, allow=range(99)), expected.search("w1 w2", 3, allow=range(99))
    )


def test_tokens_do_not_change_the_analysis_of_texts():
    index = cb.TextIndex()
    index.add_tokens([["running"], ["run"]])
    index.add(["running"])
    assert index.search("running", 3)[0].tolist() == [1, 2, -1]
    assert index.search_tokens([["running"], ["Run"], []], 2)[0].tolist() == [[0, -1], [-1, -1], [-1, -1]]


@pytest.mark.parametrize("row", ["red fox", ["red", 1], {"red"}, None, [["red"]]], ids=repr)
def test_invalid_token_list_raises_and_writes_nothing(row):
    index = cb.TextIndex()
    with pytest.raises(TypeError, match=r"row 1.*token"):
        index.add_tokens([["hen"], row])
    with pytest.raises(TypeError, match=r"query 1.*token"):
        index.search_tokens([["hen"], row])
    assert len(index) == 0


def test_get_scores_has_the_search_score_at_each_id():
    index = cb.TextIndex()
    assert index.get_scores("fox").shape == (0,)
    index.add(["red fox", "hen", "fox", "foxes and hens"], [5, 0, 2, 3])
    index.add(["grey fox"])
    index.delete([2])
    ids, scores = index.search("red fox", 3)
    expected = np.zeros(7, np.float32)
    expected[ids] = scores
    for query in ("red fox", ["red", "fox"]):
        np.testing.assert_array_equal(index.get_scores(query), expected, strict=True)
    with pytest.raises(TypeError, match="list of tokens"):
        index.get_scores(1)
    index.add(["fox"], [2**40])
    with pytest.raises(ValueError, match=r"below 2\*\*30"):
        index.get_scores("fox")

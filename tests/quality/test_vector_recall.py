"""Vector recall on MiniLM embeddings of product titles. Needs the extra `models`, and data in CORYMB_DATA."""

import gzip
import json
import os
import random
import re
from pathlib import Path

import numpy as np
import pytest

import corymb as cb

DATA = Path(os.environ.get("CORYMB_DATA", "CORYMB_DATA is not set"))
QUERY_COUNT = 400

pytestmark = [
    pytest.mark.skipif(
        not all((DATA / name).is_dir() for name in ["myntra", "bestbuy-3k", "querylogs/wands"]),
        reason="needs myntra, bestbuy-3k and the WANDS queries: set CORYMB_DATA",
    ),
    pytest.mark.parametrize("method", ["hnsw", "ivf", "ngt"]),
]


def read_corpus(name):
    with gzip.open(DATA / name / "corpus.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def embed_texts():
    sentence_transformers = pytest.importorskip("sentence_transformers")
    model = sentence_transformers.SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    return lambda texts: model.encode(texts, batch_size=128, normalize_embeddings=True)


@pytest.fixture(scope="module")
def title_vectors(embed_texts):
    return embed_texts(sorted({product["title"] for product in read_corpus("myntra")})[:10_000])


@pytest.fixture(scope="module")
def size_variant_vectors(embed_texts):
    titles = random.Random(0).sample(sorted({product["title"] for product in read_corpus("bestbuy-3k")}), 900)
    return embed_texts([f"{title[:60]} size {size}" for title in titles for size in range(6, 16)])


@pytest.fixture(scope="module")
def query_vectors(embed_texts):
    """The embeddings of color-and-category queries, of WANDS queries and of single words."""
    generator = random.Random(0)
    products = read_corpus("myntra")
    colors = sorted({product["colour"] for product in products if product.get("colour")})
    categories = sorted({product["category"].split(" > ")[-1] for product in products})
    wands = [
        json.loads(line)["text"]
        for line in (DATA / "querylogs/wands/queries.jsonl").read_bytes().splitlines()
    ]
    texts = {
        "category": [
            f"{generator.choice(colors)} {generator.choice(categories)}" for _ in range(QUERY_COUNT)
        ],
        "wands": wands[:QUERY_COUNT],
        "word": generator.sample(sorted(set(re.findall(r"[a-z]{4,}", " ".join(wands)))), QUERY_COUNT),
    }
    return {kind: embed_texts(queries) for kind, queries in texts.items()}


def check_recall(vectors, queries, method):
    index = cb.VectorIndex(metric="cosine", method=method)
    index.add(vectors)
    _, exact_scores = index.search(queries, k=100, exact=True)
    for k in [1, 10, 100]:
        for target in [0.95, 0.99]:
            _, scores = index.search(queries, k=k, recall=target)
            recalls = (scores >= exact_scores[:, k - 1 : k]).mean(axis=1)
            assert recalls.mean() >= target, f"k={k}"
            if k == 10:
                assert (recalls <= 0.5).mean() <= 0.01


@pytest.mark.parametrize("query_kind", ["category", "wands"])
def test_recall_on_product_titles(title_vectors, query_vectors, query_kind, method):
    check_recall(title_vectors, query_vectors[query_kind], method)


def test_range_search_recall_on_product_titles(title_vectors, query_vectors, method):
    index = cb.VectorIndex(method=method)
    index.add(title_vectors)
    for min_score in [0.5, 0.7]:
        expected_ids, _ = index.search_range(query_vectors["category"], min_score, exact=True)
        found_ids, _ = index.search_range(query_vectors["category"], min_score)
        pairs = zip(found_ids, expected_ids, strict=True)
        recalls = np.array([len(found) / len(expected) for found, expected in pairs if len(expected)])
        assert len(recalls) > 20
        assert recalls.mean() >= 0.95


def test_recall_on_size_variants(size_variant_vectors, query_vectors, method):
    check_recall(size_variant_vectors, query_vectors["word"], method)


@pytest.mark.parametrize("deviation", [0.005, 1e-7])
def test_recall_on_noisy_copies(title_vectors, query_vectors, deviation, method):
    copies = np.repeat(title_vectors[::8], 10, axis=0)
    noise = np.random.default_rng(0).normal(scale=deviation, size=copies.shape)
    check_recall(copies + noise, query_vectors["wands"], method)

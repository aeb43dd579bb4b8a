"""The documents and queries on which the stopping rules of vector search are trained."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench.datasets.embeddings import prepare_vectors
from bench.datasets.recall_sets import (
    HELD_OUT_PREFIX,
    Matrix,
    list_recall_sets,
    load_recall_sets,
    sample_power_law,
)

QUERY_COUNT = 600
MIXTURE_PREFIX = "mixture-"
"""Marks the query sets that mix stored vectors, as an index's calibration does."""
_COPY_SETTINGS = (10, 0.1), (4, 0.2), (100, 0.04), (12, 1e-6), (30, 1e-3)
"""The number of copies of each row, and the norm of the noise."""


@dataclass(frozen=True)
class QuerySet:
    queries: Matrix
    allow: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class Corpus:
    name: str
    docs: Matrix
    metric: str
    query_sets: dict[str, QuerySet] = field(default_factory=dict)
    m: int = 24

    @property
    def has_near_duplicates(self) -> bool:
        """Whether each row has enough copies for calibration to detect them under this metric."""
        return self.metric == "cosine" and bool(re.search(r"near-duplicates|variants|copies-\d\d", self.name))


def _split_rows(name: str, rows: Matrix, metric: str) -> Corpus:
    return Corpus(name, rows[QUERY_COUNT:], metric, {"main": QuerySet(rows[:QUERY_COUNT])})


def _load_suite(directory: Path) -> list[Corpus]:
    """Returns the sets of the recall suite that are not held out. Sets with equal documents are merged."""
    names = [name for name in list_recall_sets(directory) if not name.startswith(HELD_OUT_PREFIX)]
    corpora: dict[str, Corpus] = {}
    for name, recall_set in load_recall_sets(directory, names, 1000, 1):
        data = recall_set.data
        corpus = corpora.setdefault(data.fingerprint, Corpus(name, data.docs, data.metric))
        corpus.query_sets[name if corpus.query_sets else "main"] = QuerySet(data.queries, recall_set.allow)
    return list(corpora.values())


def _derive_corpora(rng: Generator, corpus: Corpus, variant: int) -> Iterator[Corpus]:
    """Yields two kinds of near-duplicates of a corpus of embeddings, and one further variation of it."""
    queries = corpus.query_sets
    for copy_count, noise in _COPY_SETTINGS[variant % 5], _COPY_SETTINGS[(variant + 2) % 5]:
        row_count = int(rng.choice([12_000, 20_000, 30_000]))
        copies = np.repeat(
            rng.permutation(corpus.docs[:100_000])[: row_count // copy_count], copy_count, axis=0
        )
        copies += rng.normal(scale=noise / np.sqrt(copies.shape[1]), size=copies.shape)
        yield Corpus(f"{corpus.name}-copies-{copy_count}", copies, "cosine", dict(queries))
    docs = corpus.docs[:: len(corpus.docs) // 60_000 + 1]
    if variant % 2 == 0:
        yield Corpus(f"{corpus.name}-m8", docs, "cosine", dict(queries), m=8)
    else:
        yield Corpus(
            f"{corpus.name}-dot", docs * rng.lognormal(0, 0.15, (len(docs), 1)), "dot", dict(queries)
        )


def _generate_corpora(rng: Generator) -> Iterator[Corpus]:
    def sample_clusters(row_count: int, cluster_count: int, dim: int, noise: float) -> Matrix:
        centers = rng.standard_normal((cluster_count, dim))
        return centers[rng.integers(cluster_count, size=row_count)] + rng.normal(0, noise, (row_count, dim))

    def map_to_ball(rows: Matrix, min_radius: float, max_radius: float) -> Matrix:
        return prepare_vectors(rows, "cosine") * np.tanh(rng.uniform(min_radius, max_radius, (len(rows), 1)))

    yield _split_rows("small-clusters", sample_clusters(45_000, 3000, 96, 0.4), "euclidean")
    yield _split_rows("large-clusters", sample_clusters(40_000, 60, 128, 1), "cosine")
    yield _split_rows("few-rows", sample_clusters(5000, 20, 48, 0.6), "cosine")
    yield _split_rows("uniform-8", rng.random((40_000, 8)), "euclidean")
    yield _split_rows("uniform-32", rng.random((40_000, 32)), "euclidean")
    yield _split_rows(
        "manifold", np.tanh(rng.normal(size=(40_000, 3)) @ rng.normal(size=(3, 64))), "euclidean"
    )
    yield _split_rows("power-law", sample_power_law(rng, 40_000, 200, 0.8), "cosine")
    yield _split_rows("power-law-1024", sample_power_law(rng, 15_000, 1024, 1), "cosine")
    yield _split_rows("many-rows", sample_power_law(rng, 500_000, 64, 2), "cosine")
    yield _split_rows("poincare-8", map_to_ball(rng.standard_normal((20_000, 8)), 0.5, 3.5), "poincare")
    yield _split_rows("poincare-64", map_to_ball(sample_power_law(rng, 20_000, 64, 1.5), 1, 2), "poincare")
    poincare_copies = np.repeat(map_to_ball(sample_clusters(1500, 20, 8, 0.6), 0.5, 3.5), 10, axis=0)
    poincare_copies += rng.normal(0, 1e-5, poincare_copies.shape)
    far_queries = QuerySet(map_to_ball(rng.standard_normal((QUERY_COUNT, 8)), 0.5, 3.5))
    yield Corpus("poincare-copies", poincare_copies, "poincare", {"main": far_queries})
    norms = rng.lognormal(0, 0.5, (15_000, 1))
    yield _split_rows("lognormal-dot", rng.standard_normal((15_000, 64)) * norms, "dot")
    yield _split_rows("lognormal-euclidean", rng.random((15_000, 48)) * norms**2, "euclidean")
    yield _split_rows("outliers", rng.standard_t(2.5, (20_000, 24)), "euclidean")
    yield _split_rows(
        "varied-clusters",
        sample_clusters(30_000, 200, 80, 0.7) * rng.lognormal(0, 0.6, (30_000, 1)),
        "euclidean",
    )
    yield _split_rows("similar-norms", sample_power_law(rng, 15_000, 64, 1) * norms**0.2 + 0.01, "dot")


def _add_query_sets(rng: Generator, corpus: Corpus) -> None:
    """Adds filters, mixtures of rows, and queries from other distributions."""
    docs, query_sets = corpus.docs, corpus.query_sets
    main_queries = query_sets["main"].queries[:300]
    if len(docs) >= 14_000:
        labels = (docs @ prepare_vectors(docs[rng.integers(len(docs), size=200)], "cosine").T).argmax(axis=1)
        allow = labels % rng.integers(2, 6) == labels[0] % 2
        if allow.sum() >= 2000:
            query_sets["cluster-filter"] = QuerySet(main_queries, allow)
    if len(docs) >= 40_000:
        query_sets["random-filter"] = QuerySet(main_queries, rng.random(len(docs)) < rng.uniform(0.1, 0.4))
        scores = docs @ docs[0].astype(docs.dtype)
        query_sets["region-filter"] = QuerySet(main_queries, scores > np.median(scores))
    if corpus.metric == "poincare":
        return
    rows = docs[rng.integers(len(docs), size=(12, 300))]
    if corpus.metric != "euclidean":
        rows /= np.linalg.norm(rows, axis=2, keepdims=True)
    mean = rows.mean(axis=(0, 1))
    for size in 2, 12:
        query_sets[f"{MIXTURE_PREFIX}{size}"] = QuerySet(
            mean + (rows[:size] - mean).sum(axis=0) / np.sqrt(size)
        )
    query_sets["isotropic"] = QuerySet(
        mean + rng.normal(0, np.sqrt(rows.var(axis=(0, 1)).mean()), (200, len(mean)))
    )
    if corpus.metric == "euclidean":
        scale = 2 * np.sqrt((rows**2).mean())
        query_sets["distant"] = QuerySet(rng.normal(0, scale, (300, len(mean))))
    if corpus.metric == "dot":
        query_sets["differences"] = QuerySet(rows[0] - (rows[1] + rows[2]) / 2)


def make_corpora(directory: Path) -> Iterator[Corpus]:
    """Yields the training corpora. `directory` holds the real sets of the recall suite."""
    rng = np.random.default_rng(1)
    suite = _load_suite(directory)
    real_names = {path.name.partition(".")[0] for path in directory.glob("*.docs.npy")}
    embeddings = [corpus for corpus in suite if corpus.name in real_names and corpus.metric == "cosine"]
    # The queries of another corpus with the same dimension are off-topic queries.
    own_query_sets = [(corpus, dict(corpus.query_sets)) for corpus in embeddings]
    for corpus in embeddings:
        for other, query_sets in own_query_sets:
            if other is not corpus and other.docs.shape[1] == corpus.docs.shape[1]:
                corpus.query_sets.update(
                    {f"{other.name}-{name}": value for name, value in query_sets.items()}
                )
    originals = [replace(corpus, query_sets=query_sets) for corpus, query_sets in own_query_sets]
    derived = (
        item for variant, corpus in enumerate(originals) for item in _derive_corpora(rng, corpus, variant)
    )
    for corpora in suite, derived, _generate_corpora(rng):
        for corpus in corpora:
            _add_query_sets(rng, corpus)
            yield corpus

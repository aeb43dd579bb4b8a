"""The data sets of the recall suite: generated distributions that differ in kind, and sets in .npy files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bench.datasets.embeddings import Embeddings, prepare_vectors, read_npy

HELD_OUT_PREFIX = "held-out-"
"""Marks the sets that must not be used to fit the search's stopping rules."""

type Matrix = NDArray[np.floating]


@dataclass(frozen=True)
class RecallSet:
    """`allow` is the mask of the documents that the set's filter accepts, or None if it has no filter."""

    data: Embeddings
    allow: NDArray[np.bool_] | None = None


def _make_set(docs: Matrix, queries: Matrix, metric: str) -> RecallSet:
    return RecallSet(Embeddings(prepare_vectors(docs, metric), prepare_vectors(queries, metric), metric))


def _split_rows(rows: Matrix, doc_count: int, metric: str) -> RecallSet:
    return _make_set(rows[:doc_count], rows[doc_count:], metric)


def sample_power_law(rng: Generator, row_count: int, dim: int, exponent: float) -> Matrix:
    """Gaussian rows whose spectrum decays like that of text embeddings, in a random subspace."""
    rank = min(dim, 512)
    basis = np.linalg.qr(rng.standard_normal((dim, rank)))[0] * (np.arange(rank) + 10.0) ** -exponent
    rows: Matrix = rng.standard_normal((row_count, rank), dtype=np.float32) @ basis.T.astype(np.float32)
    return rows


def _generate_gaussian(rng: Generator, doc_count: int, query_count: int, *, dim: int) -> RecallSet:
    return _split_rows(rng.standard_normal((doc_count + query_count, dim)), doc_count, "euclidean")


def _generate_clusters(rng: Generator, doc_count: int, query_count: int, *, stride: int = 1) -> RecallSet:
    """Clusters of about 100 vectors. If `stride` is above 1, a filter accepts one cluster in `stride`."""
    centers = rng.standard_normal((doc_count // 100, 128))
    labels = rng.integers(len(centers), size=doc_count + query_count)
    rows = centers[labels] + 0.7 * rng.standard_normal((len(labels), 128))
    allow = labels[:doc_count] % stride == 0 if stride > 1 else None
    return replace(_split_rows(rows, doc_count, "cosine"), allow=allow)


def _generate_near_duplicates(rng: Generator, doc_count: int, query_count: int) -> RecallSet:
    """Ten noisy copies of each vector."""
    rows = prepare_vectors(sample_power_law(rng, doc_count // 10 + query_count, 256, 1), "cosine")
    copies = np.repeat(rows[query_count:], 10, axis=0)
    return _make_set(copies + rng.normal(scale=0.005, size=copies.shape), rows[:query_count], "cosine")


def _generate_skewed_norms(rng: Generator, doc_count: int, query_count: int) -> RecallSet:
    """Non-negative vectors with lognormal norms, and Gaussian queries."""
    docs = rng.random((doc_count, 64)) * rng.lognormal(size=(doc_count, 1))
    return _make_set(docs, rng.standard_normal((query_count, 64)), "dot")


def _generate_sparse(rng: Generator, doc_count: int, query_count: int) -> RecallSet:
    """Vectors with about 15 non-zero values, some of which are in rarely used dimensions."""
    shape = doc_count + query_count, 300
    is_non_zero = rng.random(shape) < 0.03 * rng.lognormal(size=300)
    return _split_rows(is_non_zero * rng.random(shape) + 1e-4, doc_count, "cosine")


def _generate_high_dimensional(rng: Generator, doc_count: int, query_count: int) -> RecallSet:
    return _split_rows(sample_power_law(rng, doc_count + query_count, 3072, 1.2), doc_count, "cosine")


def _generate_recommender(rng: Generator, doc_count: int, query_count: int) -> RecallSet:
    """Item factors in genres of very different sizes, with heavy-tailed norms. A user mixes three genres."""
    genres = sample_power_law(rng, 200, 96, 0.5)
    items = genres[rng.zipf(1.3, doc_count) % 200] + sample_power_law(rng, doc_count, 96, 0.5)
    users = genres[rng.integers(200, size=(query_count, 3))].sum(axis=1)
    return _make_set(items * (1 + rng.pareto(6, (doc_count, 1))), users, "dot")


_GENERATORS: dict[str, tuple[int, Callable[[Generator, int, int], RecallSet]]] = {
    "gaussian-3": (100_000, partial(_generate_gaussian, dim=3)),
    "gaussian-16": (50_000, partial(_generate_gaussian, dim=16)),
    "gaussian-128": (20_000, partial(_generate_gaussian, dim=128)),
    "clusters": (30_000, _generate_clusters),
    "half-of-clusters": (30_000, partial(_generate_clusters, stride=2)),
    "fifth-of-clusters": (30_000, partial(_generate_clusters, stride=5)),
    "near-duplicates": (30_000, _generate_near_duplicates),
    "skewed-norms": (20_000, _generate_skewed_norms),
    "sparse": (20_000, _generate_sparse),
    HELD_OUT_PREFIX + "3072-dimensions": (20_000, _generate_high_dimensional),
    HELD_OUT_PREFIX + "recommender": (40_000, _generate_recommender),
}
"""The document count and the generator of each generated set."""


def _read_set(docs_path: Path, query_count: int, size_divisor: int) -> RecallSet:
    stem = docs_path.name.removesuffix(".docs.npy")
    metric = stem.partition(".")[2] or "cosine"
    if metric not in ("cosine", "dot", "euclidean"):
        raise ValueError(f"{docs_path}: expected the metric cosine, dot or euclidean, got {metric!r}")
    doc_count = len(np.load(docs_path, mmap_mode="r")) // size_divisor
    data = read_npy(docs_path, docs_path.with_name(f"{stem}.queries.npy"), doc_count, metric)
    return RecallSet(replace(data, queries=data.queries[:query_count]))


def _find_docs_files(directory: Path | None) -> dict[str, Path]:
    return {
        path.name.partition(".")[0]: path
        for path in sorted(directory.glob("*.docs.npy") if directory else [])
    }


def list_recall_sets(directory: Path | None) -> list[str]:
    """Returns the names of all sets, with the held-out ones last.

    `directory` adds a set for each pair of files NAME[.METRIC].docs.npy and NAME[.METRIC].queries.npy.
    """
    return sorted(
        _GENERATORS | _find_docs_files(directory), key=lambda name: name.startswith(HELD_OUT_PREFIX)
    )


def load_recall_sets(
    directory: Path | None, names: Sequence[str] | None, query_count: int, size_divisor: int
) -> Iterator[tuple[str, RecallSet]]:
    """Yields the sets in `names`, or all sets if it is None, with their names."""
    all_names, docs_files = list_recall_sets(directory), _find_docs_files(directory)
    for name in names or []:
        if name not in all_names:
            raise ValueError(f"unknown set {name!r}: expected one of {', '.join(all_names)}")
    for name in names or all_names:
        if name in docs_files:
            yield name, _read_set(docs_files[name], query_count, size_divisor)
        else:
            doc_count, generate = _GENERATORS[name]
            yield name, generate(np.random.default_rng(0), doc_count // size_divisor, query_count)

"""Document and query vectors: read from .npy files or generated."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]

QUERY_COUNT = 1000
"""The number of queries to generate, or to hold out if no query file is given."""


@dataclass(frozen=True)
class Embeddings:
    """Document and query vectors, as C-ordered float32 rows. They are normalized if `metric` is cosine."""

    docs: Floats
    queries: Floats
    metric: str

    def __str__(self) -> str:
        return f"{len(self.docs):,} vectors of {self.docs.shape[1]} dimensions, {self.metric}"

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.docs.data).hexdigest() + f"{self.docs.shape}{self.metric}"


def read_npy(
    docs_path: Path, queries_path: Path | None, document_count: int | None, metric: str
) -> Embeddings:
    """Reads the vectors. If `queries_path` is None, the last document rows are held out as queries."""
    docs = np.load(docs_path, mmap_mode="r")
    if docs.ndim != 2 or len(docs) < 2:
        raise ValueError(f"{docs_path}: expected a matrix with a vector in each row, got shape {docs.shape}")
    if queries_path is None:
        held_out_count = min(QUERY_COUNT, max(1, len(docs) // 10))
        docs, queries = docs[:-held_out_count], docs[-held_out_count:]
    else:
        queries = np.load(queries_path)
    if queries.shape[1:] != docs.shape[1:]:
        raise ValueError(f"{queries_path}: expected rows of {docs.shape[1]} values, got {queries.shape}")
    return Embeddings(
        prepare_vectors(docs[:document_count], metric), prepare_vectors(queries, metric), metric
    )


def generate_embeddings(shape: str, document_count: int, dim: int, metric: str) -> Embeddings:
    """Samples documents and queries from the distribution named by `shape`.

    `gaussian` is isotropic. `clustered` adds unit Gaussian noise to unit Gaussian centroids, with about 500
    vectors per centroid. `decaying` is Gaussian with a power-law spectrum, like text embeddings.
    """
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((document_count + QUERY_COUNT, dim), dtype=np.float32)
    if shape == "clustered":
        centroids = rng.standard_normal((max(2, document_count // 500), dim), dtype=np.float32)
        rows += centroids[rng.integers(len(centroids), size=len(rows))]
    elif shape == "decaying":
        rotation = np.linalg.qr(rng.standard_normal((dim, dim)))[0]
        rows = rows @ (rotation / (np.arange(dim)[:, None] + 10)).astype(np.float32)
    return Embeddings(
        prepare_vectors(rows[:document_count], metric),
        prepare_vectors(rows[document_count:], metric),
        metric,
    )


def prepare_vectors(rows: NDArray[np.floating], metric: str) -> Floats:
    vectors = np.array(rows, dtype=np.float32, order="C")
    if metric == "cosine":
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-30)[:, None]
    return vectors

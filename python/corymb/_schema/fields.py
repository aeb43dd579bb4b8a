"""The field types of a schema."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass

import Stemmer
from numpy.typing import ArrayLike

from corymb._arguments import (
    check_choice,
    check_float,
    check_int,
    check_iterable,
    check_names,
    check_type,
    set_frozen_fields,
)

type Tokenizer = Callable[[str], Iterable[str]]
type Embedder = Callable[[list[str]], ArrayLike]


class DefaultMetric(str):
    """Marks a `metric` that the caller did not pass, so that the embedder's metric can override it."""

    __slots__ = ()


_DEFAULT_METRIC = DefaultMetric("cosine")


def _check_optional_callable(name: str, value: object) -> None:
    if value is not None and not callable(value):
        raise TypeError(f"{name} must be callable, got {type(value).__name__}")


@dataclass(frozen=True)
class Text:
    """A full-text field, ranked by BM25.

    Text fields that differ only in `weight` are scored together with BM25F.

    Args:
        weight: The field's BM25F weight, from 1e-6 to 1e6.
        language: Selects the Snowball stemmer and the default stop words. None disables both.
        stopwords: Replaces the language's stop words.
        fold_accents: Whether to remove diacritics, so that "cafe" matches "café".
        tokenizer: A callable from a text to its tokens. It replaces all built-in analysis, and its tokens are
            indexed unchanged.
        k1: BM25's term frequency saturation, from 0 to 1000.
        b: BM25's length normalization, from 0 to 1.
        scoring: The scoring formula: "bm25", "robertson", "atire", "bm25l", "bm25+" or "tfidf".
        positions: Whether to index term positions, which `Phrase` requires.

    Raises:
        TypeError: An argument has the wrong type.
        ValueError: A number is out of range, or `language` or `scoring` is unknown.
    """

    weight: float = 1.0
    _: KW_ONLY
    language: str | None = "english"
    stopwords: Iterable[str] | None = None
    fold_accents: bool = False
    tokenizer: Tokenizer | None = None
    k1: float = 1.2
    b: float = 0.75
    scoring: str = "bm25"
    positions: bool = True

    def __post_init__(self) -> None:
        _check_optional_callable("tokenizer", self.tokenizer)
        check_choice("scoring", self.scoring, ["bm25", "robertson", "atire", "bm25l", "bm25+", "tfidf"])
        check_type("fold_accents", self.fold_accents, bool)
        check_type("positions", self.positions, bool)
        if self.language is not None:
            language = check_type("language", self.language, str).lower()
            set_frozen_fields(self, language=check_choice("language", language, Stemmer.algorithms()))
        if self.stopwords is not None:
            set_frozen_fields(
                self,
                stopwords=tuple(
                    sorted(set(check_names("stopwords", check_iterable("stopwords", self.stopwords))))
                ),
            )
        set_frozen_fields(
            self,
            weight=check_float("weight", self.weight, 1e-6, 1e6),
            k1=check_float("k1", self.k1, 0, 1000),
            b=check_float("b", self.b, 0, 1),
        )


@dataclass(frozen=True)
class Taxonomy:
    """A field of paths in a category tree. Label matching ignores letter case and surrounding whitespace.

    Args:
        separator: The string between the labels of a path.

    Raises:
        TypeError: `separator` is not a str.
    """

    separator: str = "/"

    def __post_init__(self) -> None:
        check_type("separator", self.separator, str)


@dataclass(frozen=True, kw_only=True)
class Vector:
    """A field with one dense vector per document. The first vector that is written sets the dimension.

    With an `embedder`, a document without a vector gets the embedding of its `source` fields, and `Near`
    accepts text.

    Args:
        metric: "cosine", "dot", "euclidean" or "poincare". If omitted, an index uses the embedder's
            `similarity_fn_name`, or "cosine" if there is none.
        method: The nearest-neighbor search method: "hnsw", "ngt", "ivf" or "exact".
        storage: The type in which vector components are stored: "float32", "float16" or "int8".
        m: The number of neighbors per node in the graph's upper layers, from 2 to 128. The base layer has
            twice as many. The default is 24.
        ef_construction: The number of candidates from which each node's neighbors are selected, from `m` to
            4096. The default is 160, or `4 * m` if that is larger.
        source: The keys whose text is embedded. The default is all Text fields.
        embedder: A callable from a list of texts to an `(n, d)` array.

    Raises:
        TypeError: An option has the wrong type.
        ValueError: `m` or `ef_construction` is below 2, or `source` is empty or is passed without `embedder`.
    """

    metric: str = _DEFAULT_METRIC
    method: str = "hnsw"
    storage: str = "float32"
    m: int | None = None
    ef_construction: int | None = None
    source: str | Iterable[str] | None = None
    embedder: Embedder | None = None

    def __post_init__(self) -> None:
        _check_optional_callable("embedder", self.embedder)
        for option in ("metric", "method", "storage"):
            check_type(option, getattr(self, option), str)
        for option in ("m", "ef_construction"):
            if (value := getattr(self, option)) is not None:
                set_frozen_fields(self, **{option: check_int(option, value, 2, 2**31)})
        if self.source is not None:
            set_frozen_fields(self, source=check_names("source", self.source))
            if self.embedder is None:
                raise ValueError(f"source={self.source!r} requires an embedder")
            if not self.source:
                raise ValueError("source must name at least one key; omit it to embed all Text fields")


Field = Text | Taxonomy | Vector

"""The array indexes, which have one field, int ids, and no stored documents."""

import math
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corymb import _core
from corymb._arguments import MAX_COUNT, check_float, check_int, check_iterable, check_thread_count
from corymb._extras import is_instance_by_name
from corymb._index.backend import StrPath, check_path
from corymb._index.base import BaseIndex
from corymb._index.local_store import BULK_BUDGET, STREAM_BUDGET, LocalStore
from corymb._query.vector import DEFAULT_RECALL, make_near_options
from corymb._schema.fields import Field, Text, Tokenizer, Vector
from corymb._schema.schema import Schema

type Arrays = tuple[NDArray[np.int64], NDArray[np.float32]]

MAX_K = 2**24
MAX_SCORE_COUNT = 2**30


def _require_ordered[T](name: str, values: Iterable[T]) -> Iterable[T]:
    """Rejects containers that iterate over keys or column names, or in an arbitrary order."""
    if type(values) is not list and (
        isinstance(values, Mapping | set | frozenset) or is_instance_by_name(values, "pandas", "DataFrame")
    ):
        raise TypeError(f"{name} must be a list, an array or another sequence, got {type(values).__name__}")
    return check_iterable(name, values)


def _to_array(name: str, values: Any) -> NDArray[Any]:
    """Converts ids or a mask. Rejects input from which numpy would silently drop information."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, Mapping):
        raise TypeError(f"{name} must be a list, a set or an array, got {type(values).__name__}")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked elements: fill them or remove them")
    if hasattr(values, "__array__"):
        return np.asarray(values)
    items = list(check_iterable(name, values))
    array = np.asarray(items)
    if array.dtype.kind in "iu" and not {bool, np.bool_}.isdisjoint(map(type, items)):
        raise TypeError(f"{name} must not mix bools and ints")
    return array


def _to_int_ids(name: str, ids: Any) -> NDArray[np.int64]:
    array = _to_array(name, ids)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a 1-D array of ints, got {array.dtype} with shape {array.shape}")
    if array.dtype == np.uint64 and array.size and array.max() >= 2**63:
        raise ValueError(f"{name} must be below 2**63, got {array.max()}")
    return np.ascontiguousarray(array, dtype=np.int64)


def _to_selected_ids(name: str, ids: Any, mask_conversion: str) -> NDArray[np.int64]:
    """Ids that select rows. Repeated 0s and 1s are rejected, since they could be a mask."""
    array = _to_int_ids(name, ids)
    is_binary = array.size > 1 and 0 <= array[-1] <= 1 and array.min() >= 0 and array.max() <= 1
    if is_binary and (array.size > 2 or array[0] == array[1]):
        raise ValueError(
            f"{name} has {array.size} ints that are all 0 or 1, so it could be a mask or ids: "
            f"pass {mask_conversion} for a mask, or np.unique({name}) for ids"
        )
    return array


def _make_allow_filter(allow: Any) -> _core.Filter:
    array = _to_array("allow", allow)
    if array.dtype == np.bool_ and array.ndim == 1:
        return _core.Filter.from_mask(np.ascontiguousarray(array).view(np.uint8))
    return _core.Filter.from_ids(_to_selected_ids("allow", array, "np.asarray(allow, bool)"))


class _ArrayIndex(BaseIndex):
    _FIELD: ClassVar[str]
    _backend: LocalStore

    def __init__(self, field: Field) -> None:
        schema = Schema.declare({self._FIELD: field}, "id", stores_documents=False)
        self._attach(LocalStore(_core.Index.create(schema.describe(), None), schema))

    def _attach(self, backend: LocalStore) -> None:
        if backend.schema.stores_documents or list(backend.schema.fields) != [self._FIELD]:
            raise ValueError(f"this index was not saved by {type(self).__name__}")
        self._backend, self._normalizer = backend, backend.normalizer
        #: The next id, cached under the `rows_written()` of its snapshot so that a rollback invalidates it.
        self._next_id: tuple[int, int] | None = None

    @classmethod
    def _load(cls, path: StrPath, tokenizer: Tokenizer | None = None) -> Self:
        return cls._from_core(_core.Index.open(check_path(path), _core.Access.DETACHED), tokenizer=tokenizer)

    def _get_next_id(self, snapshot: _core.Snapshot) -> int:
        """Returns the next row number, raised above every id in `snapshot`."""
        rows_written = snapshot.rows_written()
        if self._next_id is not None and self._next_id[0] == rows_written:
            return max(self._next_id[1], rows_written)
        ids = snapshot.search(self._normalizer, None, None, MAX_COUNT, 0, (), None).ids()
        return max(max(map(int, ids), default=-1) + 1, rows_written)

    def _add(
        self, rows: Iterable[Any], ids: Any, threads: int | None, *, has_token_lists: bool = False
    ) -> NDArray[np.int64]:
        explicit_ids = None if ids is None else _to_int_ids("ids", _require_ordered("ids", ids))
        if explicit_ids is not None and explicit_ids.min(initial=0) < 0:
            raise ValueError(
                f"row {explicit_ids.argmin()}: an id must be at least 0, got {explicit_ids.min()}. "
                "Nothing was written."
            )
        budget = BULK_BUDGET if isinstance(rows, Sized) else STREAM_BUDGET
        with self._backend.transactions.open_call():
            first_id, cached_next_id = self._get_next_id(self._backend.get_snapshot()), self._next_id
            start = check_int("the next id", first_id, 0, 2**63 - 1) if explicit_ids is None else 0
            reader = _core.RowReader(rows, budget, start, explicit_ids)
            if has_token_lists:
                reader.expect_token_lists()
            row_count = self._backend.write_rows(reader, threads)
            if self._next_id is not cached_next_id:
                raise ValueError("the iterable of rows called add() on the same index. Nothing was written.")
            if row_count:
                next_id = (
                    first_id + row_count
                    if explicit_ids is None
                    else max(first_id, int(explicit_ids.max()) + 1)
                )
                self._next_id = self._backend.get_snapshot().rows_written(), next_id
        return start + np.arange(row_count, dtype=np.int64) if explicit_ids is None else explicit_ids.copy()

    def delete(self, ids: ArrayLike) -> int:
        """Deletes the rows with these ids.

        Args:
            ids: Int ids. Unknown ones are skipped.

        Returns:
            The number of rows deleted.

        Raises:
            TypeError: `ids` is not a 1-D collection of ints.
            ValueError: `ids` consists of repeated 0s and 1s, and so could be a mask.
        """
        return self._backend.delete_ids(_to_selected_ids("ids", ids, "np.flatnonzero(ids)").tolist())


class TextIndex(_ArrayIndex):
    """An exact BM25 index of texts, which takes and returns arrays.

    Args:
        positions: Whether to store term positions.
        **options: The other options of `Text`.

    Raises:
        TypeError: An option is unknown or has the wrong type.
        ValueError: An option is out of range.
    """

    _FIELD = "text"

    def __init__(self, *, positions: bool = False, **options: Any) -> None:
        super().__init__(Text(positions=positions, **options))

    @classmethod
    def load(cls, path: StrPath, *, tokenizer: Tokenizer | None = None) -> TextIndex:
        """Opens what `save` wrote by mapping its files. Changes stay in memory until it is saved again.

        Args:
            path: The directory.
            tokenizer: The index's tokenizer, which is not stored with it.

        Returns:
            The index.

        Raises:
            CorruptIndexError: A file is damaged.
            ValueError: Another class saved the index.
        """
        return cls._load(path, tokenizer)

    def add(
        self, texts: Iterable[str], ids: ArrayLike | None = None, *, threads: int | None = None
    ) -> NDArray[np.int64]:
        """Adds texts atomically.

        Args:
            texts: The texts.
            ids: One non-negative int per row, by default the next row numbers. An existing id is replaced.
            threads: The number of threads. None uses all the cores that the process may use.

        Returns:
            The id of each row, as an int64 array.

        Raises:
            TypeError: A row or an id has the wrong type. The message names the row.
            ValueError: A row or an id is invalid, or their numbers differ.
        """
        return self._add(_require_ordered("texts", texts), ids, threads)

    def search(
        self,
        queries: str | Iterable[str],
        k: int = 10,
        *,
        allow: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Arrays:
        """Finds the texts with the highest BM25 scores.

        Args:
            queries: One text, or a batch of texts.
            k: The number of hits per query.
            allow: The ids that may be returned, or a boolean mask indexed by id. None allows all.
            threads: The number of threads for a batch. None uses all the cores that the process may use.

        Returns:
            An int64 array of ids and a float32 array of scores, with one row of `k` per query, or with one
            dimension for a single query. A row with fewer hits is padded with -1 and -inf.

        Raises:
            TypeError: An argument has the wrong type.
            ValueError: An argument is out of range, or `allow` could be either a mask or ids.
        """
        texts = queries if isinstance(queries, str) else list(_require_ordered("queries", queries))
        where = None if allow is None else _make_allow_filter(allow)
        return self._backend.get_snapshot().search_texts(
            self._normalizer, texts, where, check_int("k", k, 0, MAX_K), check_thread_count(threads)
        )

    def add_tokens(
        self,
        token_lists: Iterable[Sequence[str]],
        ids: ArrayLike | None = None,
        *,
        threads: int | None = None,
    ) -> NDArray[np.int64]:
        """Adds tokenized texts atomically. Each token is indexed as it is, without analysis.

        Args:
            token_lists: One list of tokens per text.
            ids: One non-negative int per row, by default the next row numbers. An existing id is replaced.
            threads: The number of threads. None uses all the cores that the process may use.

        Returns:
            The id of each row, as an int64 array.

        Raises:
            TypeError: A row, a token or an id has the wrong type. The message names the row.
            ValueError: A row or an id is invalid, or their numbers differ.
        """
        return self._add(_require_ordered("token_lists", token_lists), ids, threads, has_token_lists=True)

    def search_tokens(
        self,
        token_lists: Iterable[Sequence[str]] | Sequence[str],
        k: int = 10,
        *,
        allow: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Arrays:
        """Like `search`, for tokenized queries. Each token is looked up as it is, without analysis.

        Args:
            token_lists: One list of tokens, or a batch of such lists.
            k: The number of hits per query.
            allow: The ids that may be returned, or a boolean mask indexed by id. None allows all.
            threads: The number of threads for a batch. None uses all the cores that the process may use.

        Returns:
            The ids and scores, as `search` returns them.

        Raises:
            TypeError: An argument or a token has the wrong type.
            ValueError: An argument is out of range, or `allow` could be either a mask or ids.
        """
        queries = list(_require_ordered("token_lists", token_lists))
        where = None if allow is None else _make_allow_filter(allow)
        return self._backend.get_snapshot().search_tokens(
            self._normalizer, queries, where, check_int("k", k, 0, MAX_K), check_thread_count(threads)
        )

    def get_scores(self, query: str | Sequence[str]) -> NDArray[np.float32]:
        """Scores every text.

        Args:
            query: A text, as for `search`, or a list of tokens, as for `search_tokens`.

        Returns:
            A float32 array indexed by id, with one element for each id below the next default id. It holds 0
            for a text that does not match, and for an id that is not in the index.

        Raises:
            TypeError: `query` is neither a str nor a list of them.
            ValueError: An id is 2**30 or more, so the array would be too large.
        """
        snapshot = self._backend.get_snapshot()
        id_count = self._get_next_id(snapshot)
        if id_count > MAX_SCORE_COUNT:
            raise ValueError(
                f"get_scores returns an array indexed by id, so ids must be below 2**30, got {id_count - 1}; "
                "use search(query, k=len(index))"
            )
        return snapshot.compute_all_scores(self._normalizer, query, id_count)


type _NearArguments = tuple[int | None, float, float | None, bool, _core.NearOptions]


class VectorIndex(_ArrayIndex):
    """A nearest-neighbor index of vectors, which takes and returns arrays.

    Args:
        metric: The similarity, as in `Vector`.
        method: The search algorithm, as in `Vector`.
        storage: The type of the stored components, as in `Vector`.
        m: The number of neighbors per node in the graph's upper layers, as in `Vector`.
        ef_construction: The number of candidates for each node's neighbors, as in `Vector`.

    Raises:
        TypeError: An option has the wrong type.
        ValueError: An option is unknown or out of range, or does not apply to `method`.
    """

    _FIELD = "vector"
    _last_options: _NearArguments = (
        None,
        DEFAULT_RECALL,
        None,
        False,
        make_near_options(None, DEFAULT_RECALL, None, False),
    )
    """Caches the last search options, since validating them takes a tenth of a fast search."""

    def __init__(
        self,
        *,
        metric: str = "cosine",
        method: str = "hnsw",
        storage: str = "float32",
        m: int | None = None,
        ef_construction: int | None = None,
    ) -> None:
        super().__init__(
            Vector(metric=metric, method=method, storage=storage, m=m, ef_construction=ef_construction)
        )

    @classmethod
    def load(cls, path: StrPath) -> VectorIndex:
        """Opens what `save` wrote by mapping its files. Changes stay in memory until it is saved again.

        Args:
            path: The directory.

        Returns:
            The index.

        Raises:
            CorruptIndexError: A file is damaged.
            ValueError: Another class saved the index.
        """
        return cls._load(path)

    def add(
        self, vectors: ArrayLike, ids: ArrayLike | None = None, *, threads: int | None = None
    ) -> NDArray[np.int64]:
        """Adds vectors atomically.

        Args:
            vectors: An (n, d) array, or an iterable of vectors.
            ids: One non-negative int per row, by default the next row numbers. An existing id is replaced.
            threads: The number of threads. None uses all the cores that the process may use.

        Returns:
            The id of each row, as an int64 array.

        Raises:
            TypeError: A row or an id has the wrong type. The message names the row.
            ValueError: A row or an id is invalid, or their numbers differ.
        """
        rows: Any = vectors
        if is_instance_by_name(vectors, "torch", "Tensor"):
            rows = _core.to_floats(vectors)
        elif hasattr(vectors, "__array__"):
            rows = np.asarray(vectors)
        return self._add(_require_ordered("vectors", rows), ids, threads)

    def search(
        self,
        queries: ArrayLike,
        k: int = 10,
        *,
        ef: int | None = None,
        recall: float = DEFAULT_RECALL,
        min_score: float | None = None,
        exact: bool = False,
        allow: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Arrays:
        """Finds the nearest vectors.

        Args:
            queries: One vector, or an (n, d) array of them.
            k: The number of hits per query.
            ef: The size of the candidate list, or the number of lists for `ivf`, instead of `recall`.
            recall: The target fraction of the true `k` nearest neighbors.
            min_score: The lowest score to return.
            exact: Whether to score every vector.
            allow: The ids that may be returned, or a boolean mask indexed by id. None allows all.
            threads: The number of threads for a batch. None uses all the cores that the process may use.

        Returns:
            An int64 array of ids and a float32 array of scores, with one row of `k` per query, or with one
            dimension for a single query. A row with fewer hits is padded with -1 and -inf.

        Raises:
            TypeError: An argument has the wrong type.
            ValueError: An argument is out of range, or `allow` could be either a mask or ids.
        """
        last_ef, last_recall, last_min_score, last_exact, options = self._last_options
        if not (
            ef is last_ef and recall is last_recall and min_score is last_min_score and exact is last_exact
        ):
            options = make_near_options(ef, recall, min_score, exact)
            self._last_options = ef, recall, min_score, exact, options
        where = None if allow is None else _make_allow_filter(allow)
        return self._backend.get_snapshot().search_vectors(
            self._normalizer,
            queries,
            where,
            options,
            check_int("k", k, 0, MAX_K),
            check_thread_count(threads),
        )

    def search_range(
        self,
        queries: ArrayLike,
        min_score: float,
        *,
        recall: float = DEFAULT_RECALL,
        exact: bool = False,
        allow: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Arrays | tuple[list[NDArray[np.int64]], list[NDArray[np.float32]]]:
        """Finds the vectors that score at least `min_score`, however many there are.

        Args:
            queries: One vector, or an (n, d) array of them.
            min_score: The lowest score to return. Under a distance metric, it is the negated radius.
            recall: The target fraction of the vectors within the range to return.
            exact: Whether to score every vector.
            allow: The ids that may be returned, or a boolean mask indexed by id. None allows all.
            threads: The number of threads for a batch. None uses all the cores that the process may use.

        Returns:
            For one query, an int64 array of ids and a float32 array of scores, in descending order of score.
            For a batch, a list of id arrays and a list of score arrays, each with one array per query.

        Raises:
            TypeError: An argument has the wrong type.
            ValueError: An argument is out of range, or `allow` could be either a mask or ids.
        """
        options = make_near_options(
            None, recall, check_float("min_score", min_score, -math.inf, math.inf), exact
        )
        where = None if allow is None else _make_allow_filter(allow)
        return self._backend.get_snapshot().search_vector_ranges(
            self._normalizer, queries, where, options, check_thread_count(threads)
        )

    def get_vectors(self, ids: ArrayLike) -> NDArray[np.float32]:
        """Reads stored vectors.

        Args:
            ids: Int ids, which may repeat.

        Returns:
            A float32 array with one row per id, at the precision of the index's `storage`.

        Raises:
            TypeError: `ids` is not a 1-D sequence of ints.
            KeyError: An id is not in the index.
        """
        ordered_ids = _require_ordered("ids", cast(Iterable[int], ids))
        return self._backend.get_snapshot().read_vectors(_to_int_ids("ids", ordered_ids).tolist())

"""A shard's side of a distributed search."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from corymb import _core
from corymb._arguments import check_thread_count
from corymb._backend.shard_set import NO_STATISTICS, Counts, Statistics
from corymb._index.local_backend import LocalBackend
from corymb._index.snapshot_reader import SnapshotReader
from corymb._query.base import Query
from corymb._query.filters import Filter
from corymb._results.explanation import Explanation
from corymb._results.hits import Document, Id
from corymb._results.requests import SortKey

#: Identifies one state of a shard's documents.
type SnapshotVersion = tuple[tuple[int, int], ...]
#: The index of a query in its batch, and the index of a leaf in that query.
type LeafAddress = tuple[int, int]


class ShardState(NamedTuple):
    version: SnapshotVersion
    size: int
    next_sequence: int
    #: The dimension of each Vector field, or 0 if no vector has been added to the field.
    dimensions: list[int]


class SearchOptions(NamedTuple):
    where: Filter | None
    sort: tuple[SortKey, ...] = ()
    group_by: str | None = None
    threads: int | None = None


class ShardReader(SnapshotReader):
    """Reads one snapshot of a shard with the statistics of all shards.

    Queries arrive resolved, so that they need no embedder. Hits and facets are returned serialized.
    """

    def __init__(self, backend: LocalBackend, snapshot: _core.Snapshot, statistics: Statistics) -> None:
        self.normalizer, self.context, self.embedders = backend.normalizer, backend.context, backend.embedders
        self._backend = backend
        self._base_snapshot = snapshot
        self._snapshot = _core.attach_statistics(snapshot, statistics.totals, dict(statistics.keys or {}))

    @classmethod
    def open_current(cls, backend: LocalBackend, statistics: Statistics = NO_STATISTICS) -> ShardReader:
        """Opens the uncommitted snapshot of the caller's transaction, if any, or else the last commit."""
        return cls(backend, backend.get_snapshot(), statistics)

    def with_statistics(self, statistics: Statistics) -> ShardReader:
        return ShardReader(self._backend, self._base_snapshot, statistics)

    def get_snapshot(self) -> _core.Snapshot:
        return self._snapshot

    def get_state(self) -> ShardState:
        snapshot = self._snapshot
        version = _core.get_snapshot_version(snapshot)
        return ShardState(version, len(snapshot), snapshot.rows_written(), _core.get_dimensions(snapshot))

    def contains(self, id: object) -> bool:
        return id in self._snapshot

    def save(self, path: str) -> None:
        _core.save(self._snapshot, path)

    def list_key_statistics(self, keys: list[str]) -> list[tuple[int, str | None]]:
        return [_core.get_key_statistics(self._snapshot, key) for key in keys]

    def record_query_counts(self, queries: Sequence[Query], where: Filter | None) -> Counts:
        """Returns this shard's value of each count that `queries` and `where` need but the totals lack."""
        core_queries = list(map(self.context.lower, queries))
        _core.record_statistics(
            self._snapshot, self.normalizer, core_queries, self.context.lower_filter(where)
        )
        return _core.get_recorded_statistics(self._snapshot)

    def record_spelling_counts(self, text: str, field: str | None) -> Counts:
        self.find_corrections(text, field)
        return _core.get_recorded_statistics(self._snapshot)

    def search_page(
        self,
        query: Query | None,
        k: int,
        options: SearchOptions,
        facet_depths: Mapping[str, int],
        scores: dict[int, float] | None = None,
    ) -> tuple[bytes, dict[str, bytes]]:
        """Returns the first `k` hits and the facets, both serialized.

        If given, `scores` maps sequence numbers to scores that replace the query's scores.
        """
        core_query = None if query is None else self.context.lower(query)
        core_filter = self.context.lower_filter(options.where)
        arguments = self.normalizer, core_query, core_filter, k, 0, options.sort, options.group_by, scores
        if not facet_depths:
            return self._serialize(self._snapshot.search(*arguments), options), {}
        results, matches = self._snapshot.search_and_match(*arguments)
        facets = {name: matches.serialize_facet(name, depth) for name, depth in facet_depths.items()}
        return self._serialize(results, options), facets

    def search_leaves(
        self,
        queries: Mapping[int, Query],
        top_k_requests: Mapping[int, Sequence[LeafAddress]],
        score_requests: Sequence[tuple[LeafAddress, list[int]]],
        options: SearchOptions,
    ) -> tuple[dict[int, list[bytes]], list[dict[int, float]]]:
        """Answers the requests of coordinators for the top hits of leaves, and for documents' scores."""
        snapshot, normalizer = self._snapshot, self.normalizer
        leaves = {
            index: _core.list_leaf_queries(self.context.lower(query)) for index, query in queries.items()
        }
        core_filter, threads = self.context.lower_filter(options.where), check_thread_count(options.threads)
        top_hits = {}
        for k, addresses in top_k_requests.items():
            batch: list[Any] = [leaves[query][leaf] for query, leaf in addresses]
            pages = snapshot.search_batch(normalizer, batch, core_filter, k, threads)
            top_hits[k] = [self._serialize(page, options) for page in pages]
        scores = [
            _core.score_sequences(snapshot, normalizer, leaves[query][leaf], sequences)
            for (query, leaf), sequences in score_requests
        ]
        return top_hits, scores

    def explain_leaves(
        self, query: Query, id: Id, where: Filter | None
    ) -> Explanation | tuple[int, list[tuple[Any, ...]]]:
        """Returns the document's sequence number and one explanation per leaf query.

        If the document cannot match under `where`, returns an `Explanation` of the reason instead.
        """
        if not (filter_explanation := self.explain(None, id, where)).matched:
            return filter_explanation
        snapshot, core_filter = self._snapshot, self.context.lower_filter(where)
        (sequence,) = _core.list_sequences(snapshot.find([id]))
        leaves = _core.list_leaf_queries(self.context.lower(query))
        return sequence, [_core.explain(snapshot, self.normalizer, leaf, core_filter, id) for leaf in leaves]

    def count_matches(self, query: Query | None, where: Filter | None) -> int:
        return self.search(query, 0, 0, where, (), None, None).total

    def list_sequences(self, where: Filter | None) -> list[int]:
        return _core.list_sequences(self.find_by_filter(where))

    def list_write_target_ids(self, where: Filter) -> list[Id]:
        return self.find_write_targets(None, where).ids()

    def read_documents(self, sequences: list[int]) -> dict[int, Document]:
        """Returns the documents of this shard whose sequence number is in `sequences`."""
        results = _core.find_sequences(self._snapshot, sequences)
        return {
            sequence: results.document(index) for index, sequence in enumerate(_core.list_sequences(results))
        }

    def _serialize(self, results: _core.Results, options: SearchOptions) -> bytes:
        return _core.serialize_results(results, self.normalizer, options.sort, options.group_by)

"""Implements the read methods of `Backend` for a sharded index."""

import heapq
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, cast

from corymb import _core
from corymb._arguments import check_iterable
from corymb._backend.coordination import DistributedSearch
from corymb._backend.remote_hits import RemoteHit, RemotePage, RemoteRequest, read_remote_documents
from corymb._backend.shard_reader import SearchOptions, ShardReader
from corymb._backend.shard_set import ShardSet, Statistics, collect_counts, collect_key_statistics
from corymb._index.backend import Backend, Correction
from corymb._index.context import get_first_documents, make_query_context
from corymb._index.local_backend import LocalBackend
from corymb._query.base import Hybrid, Query
from corymb._query.filters import Filter
from corymb._results.explanation import Explanation, convert_explanation
from corymb._results.hits import Document, Facets, Hits, Id
from corymb._results.requests import SortKey

_DOCUMENTS_PER_SCAN_CALL = 2000


class DistributedReader(ABC):
    """Returns the same results as a single index that contains the documents of all shards.

    `local` is an empty index with the same schema. Given the shards' statistics, it validates arguments,
    analyzes text and highlights, all without a call to a shard.
    """

    def __init__(self, local: LocalBackend) -> None:
        self.local = local
        self.schema = local.schema
        self.embedders, self.context = make_query_context(cast(Backend, self), local)

    @abstractmethod
    def read[T](self, operation: Callable[[ShardSet], T]) -> T:
        """Calls `operation` with the `ShardSet` visible to the caller. May retry on newer snapshots."""

    def __len__(self) -> int:
        return self.read(lambda shards: shards.size)

    def __contains__(self, id: object) -> bool:
        return bool(self.read(lambda shards: shards.send("contains", {shards.get_shard(id): [id]}))[0])

    def get(self, ids: Iterable[Id]) -> list[Document | None]:
        listed_ids = list(check_iterable("ids", ids))

        def get_documents(shards: ShardSet) -> list[Document | None]:
            shard_indexes = list(map(shards.get_shard, listed_ids))
            ids_by_shard = defaultdict(list)
            for shard, id in zip(shard_indexes, listed_ids, strict=True):
                ids_by_shard[shard].append(id)
            responses = shards.send("get", {shard: [shard_ids] for shard, shard_ids in ids_by_shard.items()})
            documents = dict(zip(ids_by_shard, map(iter, responses), strict=True))
            return [next(documents[shard]) for shard in shard_indexes]

        return self.read(get_documents)

    def scan(self, where: Filter | None) -> Iterator[Document]:
        def scan_shards(shards: ShardSet) -> Iterator[Document]:
            search = self._start_search(shards, [], SearchOptions(where))
            sequences = list(heapq.merge(*search.broadcast("list_sequences", where)))
            starts = range(0, len(sequences), _DOCUMENTS_PER_SCAN_CALL)
            blocks = (sequences[start : start + _DOCUMENTS_PER_SCAN_CALL] for start in starts)
            return (document for block in blocks for document in read_remote_documents(shards, block))

        return self.read(scan_shards)

    def count(self, where: Filter | None) -> int:
        options = SearchOptions(where)
        return sum(
            self.read(lambda shards: self._start_search(shards, [], options).broadcast("count", where))
        )

    def search(
        self,
        query: Query | str | None,
        k: int,
        offset: int,
        where: Filter | None,
        sort: tuple[SortKey, ...],
        facet_limits: dict[str, int] | None,
        group_by: str | None,
    ) -> Hits:
        queries = [] if query is None else self.context.resolve_all([query])
        resolved = next(iter(queries), None)
        options, limits = SearchOptions(where, sort, group_by), facet_limits or {}
        depths = {name: _core.get_shard_facet_depth(limit) for name, limit in limits.items()}
        # A shard can rank any query locally except a Hybrid, whose scores depend on all shards' hits.
        is_hybrid = isinstance(resolved, Hybrid)
        is_sorted_by_score = not sort or sort[0].name is None
        # Pages of an approximate query are stable only if they are all slices of the same merged searches.
        needs_stable_page = (
            resolved is not None
            and is_sorted_by_score
            and bool(offset or sort or group_by)
            and _core.is_approximate(self.context.lower(resolved), self.local.get_snapshot())
        )

        def search_shards(shards: ShardSet) -> Hits:
            search = self._start_search(shards, queries, options, depths)
            end = min(offset + k, shards.size) if k else 0
            if needs_stable_page or (is_hybrid and is_sorted_by_score):
                responses = search.broadcast("search_page", resolved, 0, options, depths) if depths else []
                (hits,) = search.run(
                    lambda coordinator: (
                        coordinator.search_stable_page(k, offset)
                        if needs_stable_page
                        else coordinator.search(end)[offset:]
                    )
                )
            else:
                scores = search.run(_core.Coordinator.get_candidate_scores)[0] if is_hybrid and end else None
                responses = search.broadcast("search_page", resolved, end, options, depths, scores)
                hits = search.merge_pages([page for page, _ in responses], end)[offset:]
            facets = {
                name: search.merge_facet(
                    name, self.schema.fields.get(name), limit, [counts[name] for _, counts in responses]
                )
                for name, limit in limits.items()
            }
            return self._make_hits(search, hits, resolved, where, facets)

        return self.read(search_shards)

    def search_batch(
        self, queries: Iterable[Query | str], k: int, where: Filter | None, threads: int | None
    ) -> list[Hits]:
        resolved = self.context.resolve_all(queries)
        # Validates the queries locally, so that an error message includes the index of the invalid query.
        self._open_local(Statistics()).search_batch(resolved, 0, None, threads)

        def search_shards(shards: ShardSet) -> list[Hits]:
            search = self._start_search(shards, resolved, SearchOptions(where, threads=threads))
            pages = zip(search.run(lambda coordinator: coordinator.search(k)), resolved, strict=True)
            return [self._make_hits(search, hits, query, where, {}) for hits, query in pages]

        return self.read(search_shards)

    def explain(self, query: Query | str | None, id: Id, where: Filter | None) -> Explanation:
        queries = [] if query is None else self.context.resolve_all([query])
        resolved = next(iter(queries), None)

        def explain_on_shard(shards: ShardSet) -> Explanation:
            search = self._start_search(shards, queries, SearchOptions(where))
            method = "explain_leaves" if isinstance(resolved, Hybrid) else "explain"
            (response,) = shards.send(
                method, {shards.get_shard(id): (resolved, id, where)}, search.statistics
            )
            if isinstance(response, Explanation):
                return response
            return convert_explanation(search.run(lambda coordinator: coordinator.explain(*response))[0])

        return self.read(explain_on_shard)

    def find_corrections(self, text: str, field: str | None) -> list[Correction]:
        totals = self.read(lambda shards: collect_counts(shards, "record_spelling_counts", text, field))
        return self._open_local(Statistics(totals)).find_corrections(text, field)

    def analyze(self, text: str, text_group: int) -> list[str]:
        return self.local.analyze(text, text_group)

    def has_key(self, key: str) -> bool:
        return self.read(lambda shards: self._open_validator(shards, [key])).has_key(key)

    def hash_categories(self, field: str) -> Hashable:
        return tuple(self.read(lambda shards: shards.broadcast("hash_categories", field)))

    def validate_declared_fields(self, undeclared_sources: list[str]) -> None:
        # The statistics of a Text field require a pass over all documents, so the declared fields are
        # skipped if the first document contains any of them.
        fields = self.schema.fields.keys()
        has_declared_field = any(
            fields & document.keys() for document in get_first_documents(cast(Backend, self), 1)
        )
        keys = undeclared_sources if has_declared_field else [*fields, *undeclared_sources]
        self.read(lambda shards: self._open_validator(shards, keys)).validate_declared_fields(
            undeclared_sources
        )

    def collect_filter_statistics(self, shards: ShardSet, where: Filter | None) -> Statistics:
        """Returns the statistics that a shard needs to validate and apply `where` in an update or delete."""
        totals = self._start_search(shards, [], SearchOptions(where)).statistics.totals
        return Statistics(totals, collect_key_statistics(shards, self._list_filter_keys(where)))

    def _start_search(
        self,
        shards: ShardSet,
        queries: Sequence[Query],
        options: SearchOptions,
        facet_depths: dict[str, int] | None = None,
    ) -> DistributedSearch:
        """Validates `options` and the first query locally, then collects the counts for the search."""
        page_keys = [*(key.name for key in options.sort), options.group_by, *(facet_depths or ())]
        metadata_keys = [key for key in page_keys if key is not None and key not in self.schema.fields]
        validator = self._open_validator(shards, [*self._list_filter_keys(options.where), *metadata_keys])
        validator.search_page(next(iter(queries), None), 0, options, facet_depths or {})
        return DistributedSearch(shards, self.local, self.context, queries, options)

    def _list_filter_keys(self, where: Filter | None) -> list[str]:
        core_filter = self.context.lower_filter(where)
        return [] if core_filter is None else _core.list_filter_keys(core_filter)

    def _open_validator(self, shards: ShardSet, keys: Iterable[str]) -> ShardReader:
        """Returns a local reader that raises the same errors for `keys` as a non-distributed index."""
        return self._open_local(Statistics(keys=collect_key_statistics(shards, keys)))

    def _open_local(self, statistics: Statistics) -> ShardReader:
        return ShardReader.open_current(self.local, statistics)

    def _make_hits(
        self,
        search: DistributedSearch,
        hits: Sequence[RemoteHit],
        query: Query | None,
        where: Filter | None,
        facets: Facets,
    ) -> Hits:
        def make_local_request() -> Any:
            return self._open_local(search.statistics).search(query, 0, 0, None, (), None, None)._request

        request = RemoteRequest(
            lambda: sum(search.broadcast("count_matches", query, where)), make_local_request
        )
        return Hits(RemotePage(search.shards, hits), request, facets)

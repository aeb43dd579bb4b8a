"""The round trips of a distributed search. The core's Coordinator creates requests and merges responses."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from corymb import _core
from corymb._arguments import MAX_COUNT
from corymb._backend.shard_reader import LeafAddress, SearchOptions, ShardReader
from corymb._backend.shard_set import Counts, ShardSet, Statistics, collect_counts
from corymb._index.local_backend import LocalBackend
from corymb._query.base import Query, QueryContext
from corymb._schema.fields import Field, Taxonomy


class DistributedSearch:
    """Runs resolved queries under one filter on one `ShardSet`. The queries share each round trip."""

    def __init__(
        self,
        shards: ShardSet,
        local: LocalBackend,
        context: QueryContext,
        queries: Sequence[Query],
        options: SearchOptions,
    ) -> None:
        """`local` is an empty index with the schema of the shards."""
        self.shards = shards
        self._queries = queries
        self._options = options
        self._core_queries = list(map(context.lower, queries))
        core_filter = context.lower_filter(options.where)
        self.statistics = Statistics()
        if not _core.needs_global_statistics(self._core_queries, core_filter):
            return

        def find_missing_counts(totals: Counts) -> Counts:
            return ShardReader.open_current(local, Statistics(totals)).record_query_counts(queries, None)

        # The counts of a `Near` with a limit depend on what the filter matches, which spelling counts change.
        has_text_filter = _core.needs_global_statistics([], core_filter)
        totals = collect_counts(
            shards,
            "record_query_counts",
            queries,
            options.where,
            find_missing_counts=None if has_text_filter else find_missing_counts,
        )
        self.statistics = Statistics(totals)

    def broadcast(self, method: str, *arguments: Any) -> list[Any]:
        return self.shards.broadcast(method, *arguments, statistics=self.statistics)

    def run[T](self, operation: Callable[[_core.Coordinator], T]) -> list[T]:
        """Applies `operation` to each query's coordinator, repeatedly, until no response is missing."""
        pending = {index: self._make_coordinator(query) for index, query in enumerate(self._core_queries)}
        results: dict[int, T] = {}
        while pending:
            results |= {index: operation(coordinator) for index, coordinator in pending.items()}
            pending = self._answer_requests(pending)
        return list(results.values())

    def merge_pages(self, responses: list[bytes], k: int) -> list[tuple[int, float, Any]]:
        return self._make_coordinator(None).merge_pages(responses, k)

    def merge_facet(
        self, name: str, field: Field | None, limit: int, responses: list[bytes]
    ) -> dict[Any, int]:
        """Merges the shards' top facet counts. Requests all counts if the top `limit` is undetermined."""
        taxonomy = self._get_taxonomy(name, field) if isinstance(field, Taxonomy) else None
        facet = _core.merge_facet(name, taxonomy, responses, _core.get_shard_facet_depth(limit), limit)
        if facet is None:
            query = next(iter(self._queries), None)
            all_counts = self._request_all_counts(name, query, SearchOptions(self._options.where))
            facet = _core.merge_facet(name, taxonomy, all_counts, MAX_COUNT, limit)
        assert facet is not None
        return facet

    def _make_coordinator(self, query: _core.Query | None) -> _core.Coordinator:
        return _core.Coordinator(query, self._options.sort, self._options.group_by, self.shards.size)

    def _answer_requests(self, coordinators: Mapping[int, _core.Coordinator]) -> dict[int, _core.Coordinator]:
        """Sends the pending requests in one round trip. Returns the coordinators that had requests."""
        top_k_requests: dict[int, list[LeafAddress]] = defaultdict(list)
        score_requests: list[tuple[LeafAddress, list[int]]] = []
        requesters = {}
        for index, coordinator in coordinators.items():
            top_k, scores = coordinator.take_requests()
            for leaf, k in top_k:
                top_k_requests[k].append((index, leaf))
            score_requests += (((index, leaf), sequences) for leaf, sequences in scores)
            if top_k or scores:
                requesters[index] = coordinator
        if not requesters:
            return {}
        queries = {index: self._queries[index] for index in requesters}
        responses = self.broadcast("search_leaves", queries, top_k_requests, score_requests, self._options)
        for k, addresses in top_k_requests.items():
            for (index, leaf), *pages in zip(addresses, *(hits[k] for hits, _ in responses), strict=True):
                requesters[index].add_top_k(leaf, k, pages)
        for _, shard_scores in responses:
            for ((index, leaf), _), leaf_scores in zip(score_requests, shard_scores, strict=True):
                requesters[index].add_scores(leaf, leaf_scores)
        return requesters

    def _get_taxonomy(self, name: str, field: Taxonomy) -> _core.RemoteTaxonomy:
        cache = self.shards.cache
        if ("taxonomy", name) not in cache:
            all_counts = self._request_all_counts(name, None, SearchOptions(None))
            cache["taxonomy", name] = _core.RemoteTaxonomy(all_counts, field.separator)
        taxonomy: _core.RemoteTaxonomy = cache["taxonomy", name]
        return taxonomy

    def _request_all_counts(self, name: str, query: Query | None, options: SearchOptions) -> list[bytes]:
        return [
            facets[name] for _, facets in self.broadcast("search_page", query, 0, options, {name: MAX_COUNT})
        ]

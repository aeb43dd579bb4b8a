"""The transport that a distributed backend supplies, and the statistics summed over all shards."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from corymb import _core

#: Term, path and spelling counts, under keys that the core defines.
type Counts = dict[bytes, int]
#: For each metadata key, the core's KeyStatistics from every shard.
type KeyStatistics = Mapping[str, list[tuple[int, str | None]]]

_MAX_CACHED_KEYS = 256


class Statistics(NamedTuple):
    """The global statistics that a shard needs to return the same results as a non-distributed index."""

    #: The counts summed over all shards, or None if the call needs no counts.
    totals: Counts | None = None
    #: The statistics of each metadata key to validate. A `ShardReader` validates no other key.
    keys: KeyStatistics | None = None


NO_STATISTICS = Statistics()


class ShardSet(Protocol):
    """One snapshot of every shard. A call names a `ShardReader` method, and returns one result per shard."""

    #: The number of documents in all shards.
    size: int
    #: Caches values that are derived from these snapshots.
    cache: dict[Any, Any]

    def get_shard(self, id: object) -> int:
        """Returns the index of the shard that would hold `id`."""

    def broadcast(self, method: str, *arguments: Any, statistics: Statistics = NO_STATISTICS) -> list[Any]:
        """Calls `method` on every shard with the same `arguments`."""

    def send(
        self, method: str, arguments: Mapping[int, Sequence[Any]], statistics: Statistics = NO_STATISTICS
    ) -> list[Any]:
        """Calls `method` with `arguments[shard]` on each listed shard. Results follow that order."""


def collect_counts(
    shards: ShardSet,
    method: str,
    *arguments: Any,
    find_missing_counts: Callable[[Counts], Counts] | None = None,
) -> Counts:
    """Sums the counts that `method` records on each shard.

    Term counts depend on spelling counts, so another round trip follows any that records spelling counts.
    `find_missing_counts` saves it if nothing changes: given the totals, it returns the counts that `method`
    would still record.
    """
    collected_counts: Counts = {}
    while True:
        totals: Counter[bytes] = Counter()
        for shard_counts in shards.broadcast(method, *arguments, statistics=Statistics(collected_counts)):
            totals.update(shard_counts)
        spellings = {key: count for key, count in totals.items() if key.startswith(_core.SPELLING_KEY)}
        all_counts = collected_counts | totals
        if not spellings or (find_missing_counts is not None and not find_missing_counts(all_counts)):
            return all_counts
        collected_counts = collected_counts | spellings


def collect_key_statistics(shards: ShardSet, keys: Iterable[str]) -> KeyStatistics:
    """Returns and caches every shard's statistics for `keys`. Requests only the keys that are not cached."""
    cached = shards.cache.get("keys", {})
    statistics = {key: cached.get(key, []) for key in keys}
    if missing := [key for key, shard_statistics in statistics.items() if not shard_statistics]:
        responses = shards.broadcast("list_key_statistics", missing)
        statistics.update(zip(missing, map(list, zip(*responses, strict=True)), strict=True))
        shards.cache["keys"] = (cached if len(cached) < _MAX_CACHED_KEYS else {}) | statistics
    return statistics

"""Checks that the default search reaches the requested recall on many kinds of data, and times it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from bench.datasets.embeddings import prepare_vectors
from bench.datasets.recall_sets import load_recall_sets
from bench.engines.base import SearchCall, SearchRequest
from bench.engines.corymb import CorymbVector
from bench.engines.vector_base import VectorEngine
from bench.harness.context import BenchmarkContext
from bench.harness.ground_truth import GroundTruth
from bench.harness.recall_benchmark import RecallBenchmark
from bench.harness.report import Row, Table
from bench.suites.vector_search import make_vector_factories

_KS = 1, 10, 100
_TARGET_RECALLS = 0.95, 0.99
_TIMED_K = 10
_MAX_FAILED_FRACTION = 0.01
"""The allowed fraction of failed queries. A query fails if it misses half of its top 10 or more."""


def run_recall_suite(
    context: BenchmarkContext,
    *,
    set_names: Sequence[str] | None,
    size_divisor: int,
    peers: Sequence[str] | None,
    methods: Sequence[str],
    storage: Sequence[str],
    max_query_ms: float,
) -> None:
    """Checks the default search's recall on each set of the suite, and times it against tuned peers."""
    rows: list[Row] = []
    benchmark = RecallBenchmark(context, [], max_query_ms, tunes_corymb=False)
    source = context.source
    for name, recall_set in load_recall_sets(source.directory, set_names, source.query_count, size_divisor):
        data, allow = recall_set.data, recall_set.allow
        engines = [factory() for factory in make_vector_factories(data, peers, methods, storage)]
        engines = [engine for engine in engines if allow is None or engine.can_filter]
        context.prepare_engines(engines, data.docs, data.fingerprint)
        ground_truth = GroundTruth(context.store, data, data.queries, max(_KS), allow)
        for engine in engines:
            if isinstance(engine, CorymbVector):
                # Quantized storage rounds the vectors, and the requested recall applies to the rounded ones.
                stored = prepare_vectors(engine.index.get_vectors(range(len(data.docs))), data.metric)
                stored_truth = (
                    ground_truth
                    if engine.options["storage"] == "float32"
                    else GroundTruth(context.store, replace(data, docs=stored), data.queries, max(_KS), allow)
                )
                recalls = _check_recall(context, name, engine, stored_truth)
                rows.append({"set": name, "data": str(data), "engine": engine.name, **recalls})
        if any(engine.is_peer for engine in engines):
            benchmark.engines = engines
            benchmark.measure_cases(name, ground_truth, _TIMED_K, _TARGET_RECALLS, ["single"])
    note = "A column is named K:RECALL. A query fails if it misses half of its top 10 or more."
    context.report.tables.append(Table("Recall with default settings", rows, note))
    if benchmark.engines:
        benchmark.add_tables("Default settings against tuned peers", f"k={_TIMED_K}.")


def _check_recall(
    context: BenchmarkContext, set_name: str, engine: VectorEngine, ground_truth: GroundTruth
) -> dict[str, float]:
    """Returns the recall of each case and the fraction of failed queries, and reports each missed target."""
    row: dict[str, float] = {}
    failed_fraction = 0.0
    for k, target in product(_KS, _TARGET_RECALLS):
        request = SearchRequest(k, recall=target, allow=ground_truth.allow)
        search_call = SearchCall(engine, request, ground_truth.queries)
        recalls = ground_truth.compute_query_recalls(search_call.extract_ids(search_call()))
        row[f"{k}:{target}"] = recall = float(recalls.mean())
        if recall < target:
            context.report.failures.append(
                f"{set_name}, {engine.name}: expected recall@{k} of at least {target}, got {recall:.4f}"
            )
        if k == 10:
            failed_fraction = max(failed_fraction, float((recalls <= 0.5).mean()))
    if failed_fraction > _MAX_FAILED_FRACTION:
        context.report.failures.append(
            f"{set_name}, {engine.name}: {failed_fraction:.1%} of the queries missed half of their top 10"
        )
    return {**row, "failed queries": failed_fraction}

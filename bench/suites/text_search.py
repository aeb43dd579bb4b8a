"""Compares BM25 search latency with the peers."""

import dataclasses
import logging
from collections.abc import Sequence
from itertools import product

import numpy as np

from bench.datasets.corpus import Corpus
from bench.engines.base import SearchCall, SearchRequest, select_peers
from bench.engines.corymb import CorymbText
from bench.engines.text_base import Analysis, TextEngine
from bench.engines.text_peers import PEERS
from bench.harness.bm25_oracle import Bm25Oracle, ExpectedResults
from bench.harness.context import BenchmarkContext
from bench.harness.report import Row, Table, make_speedup_row
from bench.harness.timing import InterleavedTimer

logger = logging.getLogger(__name__)

FORMULA_SAMPLE_SIZE = 5000


def compare_text(
    context: BenchmarkContext,
    *,
    peers: Sequence[str] | None,
    analysis: Analysis,
    k: Sequence[int],
    calls: Sequence[str],
    checked_query_count: int,
    raw_queries: bool,
) -> None:
    """Compares BM25 search latency with the peers, and checks results against a reference implementation."""
    corpus = context.source.load_corpus()
    if not corpus.queries:
        raise ValueError(f"{context.source.directory} contains no queries*.jsonl")
    corymb_engine = CorymbText(analysis)
    peer_engines = [engine_type(analysis) for engine_type in select_peers(PEERS, peers)]
    engines = [corymb_engine, *peer_engines]
    context.prepare_engines(engines, corpus.texts, corpus.fingerprint)
    depths = sorted({min(depth, len(corpus.texts)) for depth in k})
    checked_queries = [
        query for queries in corpus.queries.values() for query in queries[:checked_query_count]
    ]
    oracle = (
        Bm25Oracle(context.store, corpus, corymb_engine, checked_queries) if checked_query_count else None
    )
    if checked_queries:
        _check_scoring_formula(context, corpus, corymb_engine, checked_queries)

    summary_rows: list[Row] = []
    detail_rows: list[Row] = []
    for name, queries in corpus.queries.items():
        references = [oracle.compute_scores, corymb_engine.index.get_scores] if oracle else []
        expected = [ExpectedResults(score, queries[:checked_query_count], depths[-1]) for score in references]
        for depth, call_mode in product(depths, calls):
            case_name = f"{name}, k={depth}, {call_mode}"
            logger.info("timing %s", case_name)
            search_calls = {
                engine: SearchCall(
                    engine,
                    _select_fastest_request(engine, queries, depth, call_mode),
                    queries,
                    call_mode,
                    raw=raw_queries,
                )
                for engine in engines
            }
            agreement = {
                engine: _warm_up_and_check(context, case_name, search_calls[engine], expected)
                for engine in engines
            }
            timings = context.timer.measure(search_calls, peer_engines)
            latencies_us = {engine.name: timings[engine].get_microseconds(len(queries)) for engine in engines}
            summary_rows.append(
                make_speedup_row(
                    case_name, {corymb_engine.name: latencies_us.pop(corymb_engine.name)}, latencies_us
                )
            )
            detail_rows += (
                {"case": case_name, "engine": engine.name, "mode": search_call.request.mode}
                | {**timings[engine].summarize(len(queries)), "agreement": agreement[engine]}
                for engine, search_call in search_calls.items()
            )

    note = (
        f"{len(corpus.texts):,} documents, {analysis}, one thread. corymb gets raw strings; "
        + ("so do the peers." if raw_queries else "peers' queries are parsed beforehand where they allow it.")
        + (
            f" corymb's ids and scores were checked on {len(checked_queries)} queries."
            if checked_query_count
            else ""
        )
    )
    names = [engine.name for engine in engines]
    context.report.tables.append(Table("BM25 search, microseconds per query", summary_rows, note, names))
    note = "Agreement is the recall of plain BM25's top k. Each engine tokenizes and scores differently."
    context.report.tables.append(Table("BM25 search in detail", detail_rows, note))


def _check_scoring_formula(
    context: BenchmarkContext, corpus: Corpus, engine: CorymbText, queries: list[str]
) -> None:
    """Compares the engine's scores with the oracle's on a sample, indexed without derived words."""
    sample = dataclasses.replace(corpus, texts=corpus.texts[:FORMULA_SAMPLE_SIZE])
    oracle = Bm25Oracle(context.store, sample, engine, queries)
    index = engine.create_index()
    index.add_tokens(map(oracle.analyze, sample.texts))
    results = index.search_tokens(map(oracle.analyze, queries), k=10)
    if mismatches := ExpectedResults(oracle.compute_scores, queries, 10).find_mismatches(*results):
        context.report.failures.append(
            f"{len(mismatches)} queries differ from the oracle, such as {mismatches[0]!r}"
        )


def _select_fastest_request(engine: TextEngine, queries: list[str], k: int, call_mode: str) -> SearchRequest:
    """Returns the request for the engine's fastest mode, timed on the first `mode_sample_size` queries."""
    requests = [SearchRequest(k, mode) for mode in engine.modes]
    if len(requests) == 1:
        return requests[0]
    sample_calls = [
        SearchCall(engine, request, queries[: engine.mode_sample_size], call_mode) for request in requests
    ]
    timings = InterleavedTimer(rounds=2, min_seconds=0.02).measure(
        {sample_call: sample_call for sample_call in sample_calls}
    )
    return min(sample_calls, key=lambda sample_call: min(timings[sample_call].rounds)).request


def _warm_up_and_check(
    context: BenchmarkContext, case_name: str, search_call: SearchCall, expected: list[ExpectedResults]
) -> float | None:
    """Returns the agreement with the oracle. `expected` is empty if no queries are checked."""
    results = search_call()
    if not expected:
        return None
    plain_results, unpruned_results = expected
    ids = search_call.extract_ids(results)
    if not search_call.engine.is_peer and (
        mismatches := unpruned_results.find_mismatches(ids, np.vstack([pair[1] for pair in results]))
    ):
        context.report.failures.append(
            f"{case_name}: {len(mismatches)} queries differ from get_scores, such as {mismatches[0]!r}"
        )
    return plain_results.compute_agreement(ids)

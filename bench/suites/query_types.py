"""Compares phrase, conjunctive, fuzzy and prefix queries with tantivy."""

import random
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import corymb as cb
from bench.datasets.typos import add_typo, truncate_last_word
from bench.engines.base import SearchCall, SearchRequest, select_peers
from bench.engines.corymb import CorymbDocuments
from bench.engines.text_base import Analysis
from bench.engines.text_peers import Tantivy
from bench.harness.context import BenchmarkContext
from bench.harness.report import Row, Table, make_speedup_row

_K = 10

QUERY_TYPES: dict[str, Callable[[str], cb.Query]] = {
    "phrase": cb.Phrase,
    "all": partial(cb.Match, require="all"),
    "fuzzy": partial(cb.Match, fuzzy="always"),
    "fuzzy-all": partial(cb.Match, fuzzy="always", require="all"),
    "prefix": partial(cb.Match, prefix=True),
    "prefix-all": partial(cb.Match, prefix=True, require="all"),
}


class _CorymbQueries(CorymbDocuments):
    query_type = ""

    def prepare_single(self, queries: Sequence[str]) -> cb.Query:
        return QUERY_TYPES[self.query_type](queries[0])


class _TantivyQueries(Tantivy):
    """tantivy matches fuzzy and prefix terms against stems, and gives all matches a constant score."""

    query_type = ""

    def prepare_batch(self, queries: list[str]) -> list[Any]:
        return list(
            map(self._make_phrase_query if self.query_type == "phrase" else self._make_boolean_query, queries)
        )

    def _analyze_words(self, text: str) -> list[tuple[int, str, str]]:
        words = enumerate(re.findall(r"[^\W_]+", text))
        return [(position, word, stem) for position, word in words for stem in self._analyzer.analyze(word)]

    def _make_phrase_query(self, text: str) -> Any:
        positioned_stems = [(position, stem) for position, _, stem in self._analyze_words(text)]
        return (
            self._tantivy.Query.phrase_query(self._schema, "text", positioned_stems)
            if positioned_stems[1:]
            else self._make_boolean_query(text)
        )

    def _make_boolean_query(self, text: str) -> Any:
        query, occur, stems = self._tantivy.Query, self._tantivy.Occur, self._analyze_words(text)
        make_fuzzy_query = partial(query.fuzzy_term_query, self._schema, "text")
        clauses = []
        for ordinal, (_, word, stem) in enumerate(stems, 1):
            if self.query_type.startswith("prefix") and ordinal == len(stems):
                clauses.append(make_fuzzy_query(stem, distance=0, prefix=True))
            elif self.query_type.startswith("fuzzy") and len(word) >= 4 and not word.isdigit():
                clauses.append(make_fuzzy_query(stem, distance=1 if len(word) < 8 else 2))
            else:
                clauses.append(query.term_query(self._schema, "text", stem, index_option="freq"))
        occurrence = occur.Must if self.query_type.endswith("all") else occur.Should
        return query.boolean_query([(occurrence, clause) for clause in clauses])


def _perturb_queries(query_type: str, texts: Sequence[str]) -> list[str]:
    rng = random.Random(0)
    if query_type.startswith("fuzzy"):
        return [add_typo(text, rng) or text for text in texts]
    return [truncate_last_word(text, rng) if query_type.startswith("prefix") else text for text in texts]


def compare_query_types(
    context: BenchmarkContext, *, peers: Sequence[str] | None, query_types: Sequence[str]
) -> None:
    """Compares phrase, conjunctive, fuzzy and prefix queries with tantivy, with one query per call."""
    corpus = context.source.load_corpus()
    peer_engines = [
        engine_type(Analysis(positions=True)) for engine_type in select_peers([_TantivyQueries], peers)
    ]
    corymb_engine = _CorymbQueries({"text": cb.Text()})
    context.prepare_engines(
        [corymb_engine], {"id": range(len(corpus.texts)), "text": corpus.texts}, corpus.fingerprint
    )
    context.prepare_engines(peer_engines, corpus.texts, corpus.fingerprint)
    engines: list[_CorymbQueries | _TantivyQueries] = [corymb_engine, *peer_engines]
    rows: list[Row] = []
    for query_type, (name, texts) in product(query_types, corpus.queries.items()):
        for engine in engines:
            engine.query_type = query_type
        search_calls = {
            engine: SearchCall(engine, SearchRequest(_K), _perturb_queries(query_type, texts), "single")
            for engine in engines
        }
        hit_counts = {
            f"hits of {engine.name}": float((search_call.extract_ids(search_call()) >= 0).mean() * _K)
            for engine, search_call in search_calls.items()
        }
        latencies_us = {
            engine.name: timing.get_microseconds(len(texts))
            for engine, timing in context.timer.measure(search_calls).items()
        }
        rows.append(
            {
                **make_speedup_row(
                    f"{query_type}, {name}",
                    {corymb_engine.name: latencies_us.pop(corymb_engine.name)},
                    latencies_us,
                ),
                **hit_counts,
            }
        )
    note = (
        f"{len(corpus.texts):,} documents, k={_K}. Query objects are built beforehand; tantivy's are also "
        "analyzed beforehand. Fuzzy queries have one typo, and prefix queries end anywhere in a word."
    )
    context.report.tables.append(Table("Text query types, microseconds per query", rows, note))

"""The command-line options, as keyword arguments of `argparse.ArgumentParser.add_argument`."""

import argparse
from pathlib import Path
from typing import Any

from bench.datasets.source import GENERATED_SIZE, DataSource
from bench.harness import machine
from bench.suites.edge_cases.runner import EDGE_CASES
from bench.suites.query_types import QUERY_TYPES


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected an integer >= 1, got {text}")
    return int(text)


def parse_non_negative_int(text: str) -> int:
    return 0 if text == "0" else parse_positive_int(text)


def parse_percentage(text: str) -> float:
    if not 0 < float(text) <= 100:
        raise argparse.ArgumentTypeError(f"expected a percentage in (0, 100], got {text}")
    return float(text)


def parse_recall_target(text: str) -> tuple[int, float]:
    k, _, recall = text.partition(":")
    if not recall or not 0 < float(recall) <= 1:
        raise argparse.ArgumentTypeError(f"expected K:RECALL, such as 10:0.95, got {text}")
    return parse_positive_int(k), float(recall)


def _make_option(help: str, **settings: Any) -> dict[str, Any]:
    return {"help": help, **settings}


def _make_boolean_option(help: str) -> dict[str, Any]:
    return _make_option(help, action="store_true")


def _make_count_option(help: str, default: int | None, **settings: Any) -> dict[str, Any]:
    return _make_option(help, type=parse_positive_int, default=default, metavar="N", **settings)


def _make_choices_option(help: str, *choices: str, default_count: int = 1, **settings: Any) -> dict[str, Any]:
    """Returns an option that takes one or more of `choices`, by default the first `default_count`."""
    return _make_option(help, nargs="+", choices=choices, default=list(choices[:default_count]), **settings)


SHARED_OPTIONS = {
    "data": _make_option(
        "a BEIR directory, DOCS.npy [QUERIES.npy], or both; default: generated", nargs="*", type=Path
    ),
    "--first": _make_count_option(
        f"use the first N documents, or generate N (default: all, or {GENERATED_SIZE})",
        None,
        dest="document_count",
    ),
    "--scale": _make_count_option(
        "enlarge the corpus N-fold by shuffling and recombining its sentences", DataSource.scale
    ),
    "--queries": _make_count_option(
        "use the first N queries of each set", DataSource.query_count, dest="query_count"
    ),
    "--metric": _make_option(
        "the vector metric", choices=["cosine", "dot", "euclidean"], default=DataSource.metric
    ),
    "--shape": _make_option(
        "the distribution of generated vectors",
        choices=["clustered", "gaussian", "decaying"],
        default=DataSource.shape,
    ),
    "--dim": _make_count_option("dimensions of generated vectors", DataSource.dim),
    "--rounds": _make_count_option("timing rounds", 3),
    "--seconds": _make_option("the minimum run time per engine and round", type=float, default=0.1),
    "--cache": _make_option("cache peers' indexes and the ground truth in DIR", type=Path, metavar="DIR"),
    "--out": _make_option(
        "write STEM.md, STEM.json, STEM-*.png (default: build/bench/COMMAND)", type=Path, metavar="STEM"
    ),
}

OPTIONS = {
    "--peers": _make_option(
        "the peers to run; none if no NAME follows (default: all installed)", nargs="*", metavar="NAME"
    ),
    "--calls": _make_choices_option("one batch call, or one query per call", "batch", "single"),
    "--k": _make_option("hits per text query", nargs="+", type=parse_positive_int, default=[10, 1000]),
    "--kinds": _make_choices_option(
        "the query types to time", *QUERY_TYPES, default_count=len(QUERY_TYPES), dest="query_types"
    ),
    "--keep-stopwords": _make_boolean_option("do not remove stop words"),
    "--positions": _make_boolean_option("index the positions of words"),
    "--raw-queries": _make_boolean_option("include the peers' query parsing in their times"),
    "--check": _make_option(
        "queries per set to verify; 0 for none",
        type=parse_non_negative_int,
        default=100,
        metavar="N",
        dest="checked_query_count",
    ),
    "--at": _make_option(
        "the k and target recall of each case (default: 10:0.95 10:0.99 100:0.95)",
        nargs="+",
        type=parse_recall_target,
        dest="recall_targets",
        default=[(10, 0.95), (10, 0.99), (100, 0.95)],
        metavar="K:RECALL",
    ),
    "--methods": _make_choices_option("corymb's methods", "hnsw", "exact", "ivf", "ngt"),
    "--storage": _make_choices_option("corymb's storage", "float32", "float16", "int8"),
    "--mapped": _make_boolean_option("save corymb's index and search it memory-mapped"),
    "--max-query-ms": _make_option(
        "stop a parameter sweep at this latency", type=float, default=5.0, metavar="MS"
    ),
    "--filters": _make_choices_option(
        "what a filter accepts: random documents, or a region far from the queries",
        "random",
        "far",
        default_count=2,
    ),
    "--selectivity": _make_option(
        "percentages of documents that a filter accepts",
        nargs="+",
        type=parse_percentage,
        default=[0.01, 0.1, 1, 10, 50, 99],
        metavar="P",
    ),
    "--threads": _make_count_option("build threads", machine.get_core_count(), dest="thread_count"),
    "--repeat": _make_count_option(
        "builds per index, interleaved across engines", 1, dest="repetition_count"
    ),
    "--shards": _make_count_option("the number of shards", 4, dest="shard_count"),
    "--corners": _make_choices_option(
        "the edge cases to time", *EDGE_CASES, default_count=len(EDGE_CASES), dest="edge_cases"
    ),
    "--sets": _make_option("the sets to run (default: all)", nargs="+", metavar="NAME", dest="set_names"),
    "--shrink": _make_count_option(
        "divide the input size of each edge case or set by N", 1, dest="size_divisor"
    ),
    "--factor": _make_count_option("the ratio of the two sizes", 10, dest="size_ratio"),
    "--count": _make_count_option(
        "the number of inserts, and of replacements; the last N documents are held out",
        5000,
        dest="upsert_count",
    ),
    "--share": _make_option(
        "the percentage of documents to replace",
        dest="replaced_percent",
        type=parse_percentage,
        default=50.0,
        metavar="P",
    ),
    "--minutes": _make_option("the duration of the soak test", type=float, default=20.0),
    "--duty": _make_option(
        "the percentage of one core to use",
        dest="cpu_percent",
        type=parse_percentage,
        default=100.0,
        metavar="P",
    ),
    "--batch": _make_count_option("documents per write", 100, dest="batch_size"),
}

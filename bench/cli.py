"""The command-line interface. Each keyword-only parameter of a benchmark function is an option."""

import argparse
import inspect
import logging
import shlex
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench.datasets.source import DataSource
from bench.engines.text_base import LUCENE_STOPWORDS, Analysis
from bench.harness import machine
from bench.harness.artifact_store import ArtifactStore
from bench.harness.context import BenchmarkContext
from bench.harness.report import Report
from bench.harness.timing import InterleavedTimer
from bench.options import OPTIONS, SHARED_OPTIONS
from bench.suites.adapters import measure_adapters
from bench.suites.builds import compare_text_builds, compare_vector_builds
from bench.suites.command_line import compare_command_line
from bench.suites.edge_cases.runner import compare_edge_cases
from bench.suites.facets import compare_facets
from bench.suites.growth import measure_growth
from bench.suites.hybrid import compare_hybrids
from bench.suites.lifecycle import measure_churn, measure_open, measure_upserts
from bench.suites.query_types import compare_query_types
from bench.suites.recall_suite import run_recall_suite
from bench.suites.shards import compare_shards
from bench.suites.soak.runner import run_soak_test
from bench.suites.text_overhead import measure_text_overhead
from bench.suites.text_search import compare_text
from bench.suites.vector_filters import compare_filters
from bench.suites.vector_search import compare_vectors

type Benchmark = Callable[..., None]

COMMANDS: dict[str, tuple[Benchmark, ...]] = {
    "search": (compare_text, compare_vectors),
    "text": (compare_text,),
    "text-build": (compare_text_builds,),
    "text-costs": (measure_text_overhead,),
    "text-kinds": (compare_query_types,),
    "facets": (compare_facets,),
    "hybrid": (compare_hybrids,),
    "vector": (compare_vectors,),
    "vector-build": (compare_vector_builds,),
    "recall": (run_recall_suite,),
    "filter": (compare_filters,),
    "shards": (compare_shards,),
    "corners": (compare_edge_cases,),
    "growth": (measure_growth,),
    "churn": (measure_churn,),
    "soak": (run_soak_test,),
    "open": (measure_open,),
    "upsert": (measure_upserts,),
    "command-line": (compare_command_line,),
    "adapters": (measure_adapters,),
}

logger = logging.getLogger("bench")


def main(argv: Sequence[str]) -> int:
    """Runs the subcommand in `argv`. Returns 1 if a correctness check of corymb failed, otherwise 0."""
    parser = _build_parser()
    has_command = argv and argv[0] in (*COMMANDS, "-h", "--help")
    args = parser.parse_args(argv if has_command else ["search", *argv])
    report = Report(shlex.join(["python", "-m", "bench", *argv]), machine.describe_machine())
    with tempfile.TemporaryDirectory(prefix="corymb-bench-") as temp_directory:
        try:
            source = _make_source(args)
            context = BenchmarkContext(
                source,
                ArtifactStore(Path(temp_directory), args.cache),
                InterleavedTimer(args.rounds, args.seconds),
                report,
            )
            for benchmark in _select_benchmarks(args.command, source):
                benchmark(
                    context, **{name: _get_option_value(args, name) for name in _get_option_names(benchmark)}
                )
        except (ValueError, FileNotFoundError) as error:
            parser.exit(2, f"error: {error}\n")
    output_stem = args.out or Path("build", "bench", args.command)
    report.write(output_stem)
    if find_spec("matplotlib"):
        from bench.harness.plots import write_plots

        write_plots(report, output_stem)
    else:
        logger.info("no plots: matplotlib is not installed")
    print(report.to_markdown())
    logger.info("wrote %s*", output_stem)
    return 1 if report.failures else 0


def _get_option_names(benchmark: Benchmark) -> list[str]:
    return list(inspect.signature(benchmark).parameters)[1:]


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench", description="Compares corymb with its peers.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command, benchmarks in COMMANDS.items():
        summary = "The default: `text`, `vector` or both, depending on the given data."
        summary = summary if len(benchmarks) > 1 else inspect.getdoc(benchmarks[0]) or ""
        subparser = commands.add_parser(command, help=summary, description=summary)
        names = dict.fromkeys(name for benchmark in benchmarks for name in _get_option_names(benchmark))
        if len(benchmarks) > 1:
            del names["peers"]  # Text and vector benchmarks have no peer in common.
        flags = [flag for name in names for flag in _get_flags(name)]
        for flag, settings in {**{flag: OPTIONS[flag] for flag in flags}, **SHARED_OPTIONS}.items():
            show_default = settings.get("default") is not None and "default" not in settings["help"]
            subparser.add_argument(
                flag, **{**settings, "help": settings["help"] + " (default: %(default)s)" * show_default}
            )
    return parser


def _get_flags(parameter: str) -> list[str]:
    if parameter == "analysis":
        return ["--keep-stopwords", "--positions"]
    flags_by_dest = {settings["dest"]: flag for flag, settings in OPTIONS.items() if "dest" in settings}
    return [flags_by_dest.get(parameter, f"--{parameter.replace('_', '-')}")]


def _get_option_value(args: argparse.Namespace, parameter: str) -> Any:
    if parameter == "analysis":
        return Analysis(() if args.keep_stopwords else LUCENE_STOPWORDS, args.positions)
    return getattr(args, parameter, None)


def _make_source(args: argparse.Namespace) -> DataSource:
    settings = {field.name: getattr(args, field.name) for field in fields(DataSource) if field.name in args}
    return DataSource.from_paths(args.data, **settings)


def _select_benchmarks(command: str, source: DataSource) -> Sequence[Benchmark]:
    if command == "search":
        return [compare_text] * source.has_text + [compare_vectors] * source.has_vectors
    return COMMANDS[command]

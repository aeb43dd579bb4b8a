"""Runs each benchmark on a small generated dataset, and tests that its checks detect incorrect results."""

import contextlib
import gzip
import json
from pathlib import Path

import frameworks
import numpy as np
import pytest

import corymb as cb
from bench.cli import main
from bench.datasets.corpus import generate_corpus, scale_corpus
from bench.datasets.embeddings import Embeddings
from bench.datasets.recall_sets import list_recall_sets
from bench.datasets.source import DataSource
from bench.engines.base import SearchRequest
from bench.engines.text_peers import Bm25s
from bench.engines.vector_peers import Hnswlib
from bench.harness.artifact_store import ArtifactStore
from bench.harness.ground_truth import GroundTruth
from bench.harness.parameter_sweep import SweepPoint, find_bracketing_points, interpolate_latency
from bench.quality import main as quality_main
from bench.suites.edge_cases.metadata import make_list_value_cases
from bench.suites.edge_cases.runner import EDGE_CASES
from bench.suites.soak.workload import DocumentGenerator, Reader, Writer

SMALL_DATASET_ARGS = ["--first", "600", "--dim", "32", "--queries", "20", "--rounds", "1", "--seconds", "0"]


def run_benchmark(tmp_path, *argv, expected_status=0):
    assert main([*map(str, argv), *SMALL_DATASET_ARGS, "--out", str(tmp_path / "out")]) == expected_status
    return json.loads(Path(tmp_path, "out.json").read_text())


@pytest.fixture(autouse=True)
def _disable_plots(monkeypatch, request):
    if "plots" not in request.node.name:
        monkeypatch.setattr("bench.cli.find_spec", lambda name: None)


@pytest.mark.parametrize(
    "command",
    [
        "text --peers --calls batch single --keep-stopwords",
        "text-build --peers --positions",
        "text-costs --k 10",
        "text-kinds",
        "facets",
        "hybrid --peers",
        "vector --peers --mapped --calls batch single",
        "vector-build --peers",
        "filter --peers --selectivity 1 99",
        "growth --factor 2",
        "churn",
        "soak --minutes 0.02",
        "open",
        "upsert --count 50",
        "command-line",
    ],
)
def test_every_command_writes_a_report(tmp_path, command):
    report = run_benchmark(tmp_path, *command.split())
    assert report["machine"]["simd"]
    assert report["tables"] and all(table["rows"] for table in report["tables"])


def test_small_recall_suite_reaches_every_target(tmp_path):
    arguments = ["recall", "--shrink", "4", "--queries", "300", "--methods", "hnsw", "ivf", "--peers"]
    assert main([*arguments, "--out", str(tmp_path / "out")]) == 0
    (table,) = json.loads(Path(tmp_path, "out.json").read_text())["tables"]
    assert len(table["rows"]) == 2 * len(list_recall_sets(None))


def test_recall_suite_reads_files_and_reports_missed_targets(tmp_path, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(320, 8))
    np.save(tmp_path / "points.euclidean.docs.npy", rows[:300])
    np.save(tmp_path / "points.euclidean.queries.npy", rows[300:])
    arguments = "recall", tmp_path, "--sets", "points", "--peers"
    (row,) = run_benchmark(tmp_path, *arguments)["tables"][0]["rows"]
    assert (row["data"], row["10:0.99"]) == ("300 vectors of 8 dimensions, euclidean", 1)

    search = cb.VectorIndex.search
    monkeypatch.setattr(
        cb.VectorIndex, "search", lambda index, queries, **options: search(index, -queries, **options)
    )
    failures = run_benchmark(tmp_path, *arguments, expected_status=1)["failures"]
    assert any("expected recall@10 of at least 0.95" in failure for failure in failures)


def test_every_edge_case_is_timed(tmp_path):
    pytest.importorskip("tantivy")
    (table,) = run_benchmark(tmp_path, "corners", "--shrink", 100_000)["tables"]
    assert len({row["input"] for row in table["rows"]}) == len(EDGE_CASES)
    assert all(row["corymb"] > 0 for row in table["rows"])


def test_list_and_scalar_isin_cases_match_the_same_documents():
    search_case, count_case = make_list_value_cases(2000)
    assert count_case.corymb_call() == count_case.baselines["scalar key"]() == 200
    ids = search_case.corymb_call().ids
    assert len(ids) == 10 and ids == search_case.baselines["scalar key"]().ids


def test_adapters_return_the_same_hits_as_the_index(tmp_path):
    frameworks.import_or_skip("langchain_core")
    (table,) = run_benchmark(tmp_path, "adapters", "--k", "5")["tables"]
    assert {row["mode"] for row in table["rows"]} == {"keyword", "vector", "hybrid"}


def test_sharded_and_single_index_are_both_timed(tmp_path):
    pytest.importorskip("ray")
    (table,) = run_benchmark(tmp_path, "shards", "--shards", "2")["tables"]
    assert table["rows"] and all(row.keys() == {"call", "one index", "2 shards"} for row in table["rows"])


def test_soak_test_detects_a_missing_rollback(monkeypatch):
    monkeypatch.setattr("corymb.Index.transaction", lambda index: contextlib.nullcontext())
    generator = DocumentGenerator(DataSource(document_count=100, dim=8))
    index = cb.Index(generator.make_schema())
    writer = Writer(index, generator)
    assert any(writer.run_step() for _ in range(200))
    assert Reader(generator, 0).run_step(index) == ["a reader observed a partial transaction"]
    assert "the stored documents differ from the written documents" in writer.check_final_state()


@pytest.mark.parametrize("subcommand", ["ranking", "categories", "classify"])
def test_quality_benchmarks_run_with_real_models(tmp_path, capsys, subcommand):
    pytest.importorskip("sentence_transformers")
    categories = {"apple": "Food > Fruit", "hammer": "Tools > Hand"}
    products = [
        (product_type, f"{colour} {product_type}")
        for product_type in categories
        for colour in "red green big old new".split()
    ]
    files = {
        "corpus.jsonl": [
            {"_id": title, "title": title, "category": categories[product_type]}
            for product_type, title in products
        ],
        "queries.jsonl": [{"_id": title, "text": title} for _, title in products[::2]],
    }
    for name, rows in files.items():
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
    qrels = "".join(f"{title}\t{title}\t1\n" for _, title in products)
    (tmp_path / "qrels.tsv").write_text("query-id\tcorpus-id\tscore\n" + qrels)
    quality_main([subcommand, str(tmp_path), "--folds", "1", "--cache", str(tmp_path / "outputs.sqlite")])
    measurements = [float(line.split()[0]) for line in capsys.readouterr().out.splitlines()]
    assert len(measurements) >= 5 and measurements[0] == 1


@pytest.mark.skipif(not Bm25s.is_installed(), reason="needs bm25s and numba")
def test_bm25s_agrees_with_the_oracle(tmp_path):
    summary, details = run_benchmark(tmp_path, "text", "--peers", "bm25s", "--k", "10")["tables"]
    assert all(row["best peer"] == "bm25s" for row in summary["rows"])
    assert all(row["agreement"] == 1 for row in details["rows"])


@pytest.mark.skipif(not Hnswlib.is_installed(), reason="needs hnswlib")
def test_cached_peer_is_reported_and_plots_are_written(tmp_path):
    pytest.importorskip("matplotlib")
    argv = ["vector", "--peers", "hnswlib", "--at", "10:0.9", "--cache", tmp_path / "cache"]
    reports = [run_benchmark(tmp_path, *argv) for _ in range(2)]
    cached = [
        [row["build s"] == "from the cache" for row in report["engines"].values()] for report in reports
    ]
    assert cached == [[False, False], [False, True]]
    assert len(list(tmp_path.glob("out-*.png"))) == 2


def test_gzipped_beir_directory_yields_one_case_per_query_set(tmp_path):
    with gzip.open(tmp_path / "corpus.jsonl.gz", "wt") as corpus:
        corpus.write(
            '{"_id": "a", "title": "Red fox", "text": "It runs"}\n{"_id": "b", "text": "A red hen"}\n'
        )
    (tmp_path / "queries.jsonl").write_text('{"text": "red foxes"}\n{"text": "the"}\n')
    (tmp_path / "queries-odd.jsonl").write_text('{"text": "unknown"}\n')
    rows = run_benchmark(tmp_path, "text", tmp_path, "--peers")["tables"][0]["rows"]
    assert [row["case"] for row in rows] == ["queries-odd, k=2, batch", "queries, k=2, batch"]


def test_incorrect_scores_fail_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.engines.corymb.K1", 1.3)
    assert run_benchmark(tmp_path, "text", "--peers", expected_status=1)["failures"]


def test_recall_accepts_ties_but_not_duplicates_or_filtered_documents(tmp_path):
    docs = np.array([[3, 0], [2, 0], [2, 0], [1, 0], [9, 0]], np.float32)
    data = Embeddings(docs, np.array([[1, 0]], np.float32), "dot")
    ground_truth = GroundTruth(ArtifactStore(tmp_path, None), data, data.queries, 2, allow=np.arange(5) < 4)
    results = [0, 1], [0, 2], [0, 0], [0, 3], [0, 4], [0, -1]
    assert [ground_truth.compute_recall(np.array([ids])) for ids in results] == [1, 1, 0.5, 0.5, 0.5, 0.5]


def test_latency_is_interpolated_and_never_extrapolated():
    curve = [
        SweepPoint(SearchRequest(10), recall, latency_us) for recall, latency_us in [(0.9, 10), (0.999, 1000)]
    ]
    assert interpolate_latency(find_bracketing_points([curve], 0.99), 0.99) == pytest.approx(100, rel=0.1)
    assert interpolate_latency(find_bracketing_points([curve], 0.5), 0.5) == 10
    assert find_bracketing_points([curve], 1.0) == []


def test_scaling_preserves_word_frequencies_and_creates_distinct_documents():
    corpus = generate_corpus(200)
    scaled = scale_corpus(corpus, 3)
    assert sorted(" ".join(scaled.texts).split()) == sorted(" ".join(corpus.texts * 3).split())
    assert len(set(scaled.texts)) > 2 * len(corpus.texts)

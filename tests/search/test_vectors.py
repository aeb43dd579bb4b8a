"""Recall, score accuracy and edge cases of vector search through the public API.

Small segments are searched by brute force, so most tests also run at `GRAPH_SEGMENT_SIZE`, which is
large enough to build a graph.
"""

import math

import numpy as np
import pytest
from file_format import SectionFile
from search_assertions import get_segment_sizes

import corymb as cb

METHODS = ["hnsw", "exact", "ivf", "ngt"]
METRICS = ["cosine", "dot", "euclidean", "poincare"]
GRAPH_SEGMENT_SIZE = 4500
parametrize_size = pytest.mark.parametrize("size", [300, GRAPH_SEGMENT_SIZE])


def make_clustered_vectors(count, dimension=40, *, seed=0, spread=0.6, metric="cosine"):
    """Returns `count` points from a Gaussian mixture whose centers depend only on `dimension`."""
    rng = np.random.default_rng(seed)
    centers = np.random.default_rng(dimension).normal(size=(30, dimension))
    points = centers[rng.integers(30, size=count)] + spread * rng.normal(size=(count, dimension))
    if metric == "dot":
        points *= rng.lognormal(size=(count, 1))
    if metric == "poincare":
        points *= np.tanh(rng.uniform(0.5, 4, (count, 1))) / np.linalg.norm(points, axis=1, keepdims=True)
    return points.astype(np.float32)


def compute_exact_scores(queries, vectors, metric="cosine"):
    queries, vectors = np.atleast_2d(queries).astype(float), vectors.astype(float)
    products = queries @ vectors.T
    query_squared_norms, vector_squared_norms = (queries**2).sum(1)[:, None], (vectors**2).sum(1)
    if metric in ("cosine", "dot"):
        return (
            products / np.sqrt(query_squared_norms * vector_squared_norms) if metric == "cosine" else products
        )
    squared_distances = np.maximum(query_squared_norms + vector_squared_norms - 2 * products, 0)
    return (
        -np.sqrt(squared_distances)
        if metric == "euclidean"
        else -np.arccosh(1 + 2 * squared_distances / (1 - query_squared_norms) / (1 - vector_squared_norms))
    )


def compute_recall(ids, ground_truth):
    assert (ids >= 0).all()
    ids = np.atleast_2d(ids)
    return (
        np.take_along_axis(ground_truth, ids, 1) >= np.sort(ground_truth)[:, [-ids.shape[1]]] - 1e-6
    ).mean()


def make_vector_index(vectors, **options):
    index = cb.VectorIndex(**options)
    index.add(vectors)
    return index


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", METHODS)
def test_search_reaches_target_recall_with_exact_scores(method, metric):
    vectors, queries = (
        make_clustered_vectors(GRAPH_SEGMENT_SIZE, metric=metric),
        make_clustered_vectors(100, seed=1, metric=metric),
    )
    index, ground_truth = (
        make_vector_index(vectors, method=method, metric=metric),
        compute_exact_scores(queries, vectors, metric),
    )
    for k, target_recall in [(1, 0.95), (10, 0.95), (10, 0.99), (100, 0.95)]:
        ids, scores = index.search(queries, k, recall=target_recall)
        assert compute_recall(ids, ground_truth) >= (1 if method == "exact" else target_recall)
        np.testing.assert_allclose(scores, np.take_along_axis(ground_truth, ids, 1), rtol=1e-4, atol=1e-5)


def test_dot_product_recall_holds_with_skewed_norms():
    rng = np.random.default_rng(0)
    vectors = make_clustered_vectors(GRAPH_SEGMENT_SIZE, 200, spread=3) * rng.lognormal(
        0, 1.2, (GRAPH_SEGMENT_SIZE, 1)
    ).astype(np.float32)
    queries = make_clustered_vectors(300, 200, seed=1, spread=3)
    ids, _ = make_vector_index(vectors, metric="dot").search(queries, 10, recall=0.99)
    assert compute_recall(ids, compute_exact_scores(queries, vectors, "dot")) >= 0.99


@pytest.mark.parametrize("method", ["hnsw", "exact"])
def test_batch_equals_individual_searches(method):
    index = cb.Index({"vector": cb.Vector(method=method)})
    for first_id in (0, GRAPH_SEGMENT_SIZE):
        index.upsert(
            {
                "id": list(range(first_id, GRAPH_SEGMENT_SIZE + 300)),
                "vector": make_clustered_vectors(GRAPH_SEGMENT_SIZE + 300 - first_id, seed=first_id),
            }
        )
    uniform_queries = [cb.Near(query) for query in make_clustered_vectors(70, seed=1)]
    for queries in (
        uniform_queries,
        [*uniform_queries, cb.Near(make_clustered_vectors(1)[0], min_score=2.0)],
    ):
        for query, hits in zip(queries, index.search_batch(queries, k=7), strict=True):
            single_hits = index.search(query, k=7)
            assert hits.ids == single_hits.ids
            assert hits.scores.tolist() == single_hits.scores.tolist()
    with pytest.raises(ValueError, match=r"query 70.*expected 40 values"):
        index.search_batch([*uniform_queries, cb.Near([1.0, 2.0])])


@pytest.mark.parametrize("dimension", [2, 16, 130, 300])
def test_graph_search_recall_holds_at_each_code_size(dimension):
    vectors, queries = (
        make_clustered_vectors(GRAPH_SEGMENT_SIZE, dimension),
        make_clustered_vectors(100, dimension, seed=1),
    )
    ids, _ = make_vector_index(vectors, metric="euclidean").search(queries, 10, ef=50)
    assert compute_recall(ids, compute_exact_scores(queries, vectors, "euclidean")) >= 0.95


@pytest.mark.parametrize(("storage", "tolerance"), [("float16", 1e-3), ("int8", 1e-2)])
def test_quantized_storage_is_accurate_and_round_trips(storage, tolerance, tmp_path):
    vectors, queries = make_clustered_vectors(GRAPH_SEGMENT_SIZE), make_clustered_vectors(50, seed=1)
    index, ground_truth = make_vector_index(vectors, storage=storage), compute_exact_scores(queries, vectors)
    ids, scores = index.search(queries, 10)
    assert compute_recall(ids, ground_truth) >= 0.93
    np.testing.assert_allclose(scores, np.take_along_axis(ground_truth, ids, 1), atol=tolerance)
    index.save(tmp_path / "saved")
    np.testing.assert_array_equal(cb.VectorIndex.load(tmp_path / "saved").search(queries, 10)[1], scores)


@parametrize_size
def test_duplicate_vectors_do_not_displace_other_neighbors(size):
    distinct_vectors, axis = make_clustered_vectors(size), np.eye(40)[0]
    index = make_vector_index(np.concatenate([np.tile(axis, (3000, 1)), distinct_vectors]))
    assert index.search(axis, 3000)[0].tolist() == list(range(3000))
    assert index.search(axis, 2, allow=np.arange(2998, 3000 + size))[0].tolist() == [2998, 2999]
    assert index.search(distinct_vectors, 1)[0].ravel().tolist() == list(range(3000, 3000 + size))


def test_all_duplicate_vectors_return_in_insertion_order():
    assert make_vector_index(np.ones((GRAPH_SEGMENT_SIZE, 40))).search(np.arange(40.0), 3)[0].tolist() == [
        0,
        1,
        2,
    ]


@parametrize_size
@pytest.mark.parametrize("method", METHODS)
def test_self_query_succeeds_with_separated_clusters_and_outlier(method, size):
    vectors = make_clustered_vectors(size, spread=0.02)
    vectors[17] = 1000
    ids, _ = make_vector_index(vectors, method=method, metric="euclidean").search(vectors, 1)
    assert ids.ravel().tolist() == list(range(size))


@parametrize_size
def test_filter_with_fewer_than_k_matches_returns_all_matches(size):
    vectors = make_clustered_vectors(size)
    index = make_vector_index(vectors)
    assert sorted(index.search(vectors[0], 10, allow=[5, 50, 250])[0]) == [-1] * 7 + [5, 50, 250]
    assert (index.search(vectors[0], 10, allow=np.zeros(size, bool))[0] == -1).all()


@parametrize_size
def test_filter_anticorrelated_with_query_returns_exact_neighbors(size):
    axis = np.eye(40)[0]
    vectors = axis + 0.05 * np.random.default_rng(0).normal(size=(size, 40))
    vectors[:30] *= -1
    ids, _ = make_vector_index(vectors).search(axis, 10, allow=np.arange(30))
    assert ids.tolist() == np.argsort(-compute_exact_scores(axis, vectors[:30])[0])[:10].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_filtered_recall_holds_at_each_selectivity(method):
    vectors, queries = make_clustered_vectors(12_000), make_clustered_vectors(50, seed=1)
    index, ground_truth = make_vector_index(vectors, method=method), compute_exact_scores(queries, vectors)
    for selectivity in [0.002, 0.02, 0.1, 0.5, 0.99]:
        for sort_values in [np.random.default_rng(0).random(len(vectors)), vectors[:, 0]]:
            allow_mask = sort_values <= np.quantile(sort_values, selectivity)
            assert (
                compute_recall(
                    index.search(queries, 10, allow=allow_mask)[0], np.where(allow_mask, ground_truth, -9)
                )
                >= 0.95
            )


@parametrize_size
def test_search_is_correct_after_deleting_neighbors_and_reinserting_all(size):
    vectors = make_clustered_vectors(size)
    index, ground_truth = make_vector_index(vectors), compute_exact_scores(vectors[0], vectors)
    nearest = np.argsort(-ground_truth[0])[:200]
    index.delete(nearest)
    ground_truth[0, nearest] = -9
    assert compute_recall(index.search(vectors[0], 10)[0], ground_truth) >= 0.9
    index.delete(np.arange(size))
    index.add(vectors, ids=np.arange(size))
    assert index.search(vectors, 1)[0].ravel().tolist() == list(range(size))


def test_recall_holds_when_small_segment_contains_most_neighbors():
    vectors = make_clustered_vectors(20_000, 64, spread=2)
    sorted_ids = np.argsort(vectors[:, 0])
    index = make_vector_index(vectors[sorted_ids[:-1500]], method="ivf")
    index.add(vectors[sorted_ids[-1500:]])
    queries = make_clustered_vectors(200, 64, seed=1, spread=2)
    queries[:, 0] = 12
    assert (
        compute_recall(index.search(queries, 10)[0], compute_exact_scores(queries, vectors[sorted_ids]))
        >= 0.95
    )


def test_recall_holds_over_many_segments():
    vectors, queries = make_clustered_vectors(12_000), make_clustered_vectors(100, seed=1)
    index = make_vector_index(vectors)
    for iteration in range(50):
        ids = np.random.default_rng(iteration).choice(len(vectors), 100, replace=False)
        vectors[ids] = make_clustered_vectors(100, seed=2 + iteration)
        index.add(vectors[ids], ids=ids)
    assert compute_recall(index.search(queries, 10)[0], compute_exact_scores(queries, vectors)) >= 0.95


@parametrize_size
def test_segment_and_row_counts_stay_bounded_under_repeated_adds_and_deletes(size):
    """Search cost grows with the segment count and the stored row count, so they are a proxy for latency."""
    vectors, queries = make_clustered_vectors(size + 100_000), make_clustered_vectors(100, seed=1)
    index, live_ids, rng = make_vector_index(vectors[:size]), np.arange(size), np.random.default_rng(0)
    for first_id in range(size, len(vectors), 100):
        index.add(vectors[first_id : first_id + 100])
        live_ids = rng.permutation(np.concatenate([live_ids, np.arange(first_id, first_id + 100)]))
        assert index.delete(live_ids[size:]) == 100
        live_ids, segments = live_ids[:size], get_segment_sizes(index)
        assert len(segments) <= 18
        assert sum(stored_count for _, stored_count in segments) <= 2 * size
    live_ids.sort()
    ids, _ = index.search(queries, 10)
    assert np.isin(ids, live_ids).all()
    assert (
        compute_recall(np.searchsorted(live_ids, ids), compute_exact_scores(queries, vectors[live_ids]))
        >= 0.95
    )


@pytest.mark.parametrize("dimension", [1, 3, 97, 3072])
def test_array_layout_and_dtype_do_not_affect_results(dimension):
    base = np.random.default_rng(0).normal(size=(60, 2 * dimension))
    left_columns = base[:, :dimension]
    for array in [
        np.asfortranarray(left_columns),
        left_columns[::-1],
        base[:, ::2],
        left_columns.astype(np.float16),
        left_columns.tolist(),
    ]:
        contiguous_array = np.ascontiguousarray(array, np.float32)
        np.testing.assert_array_equal(
            make_vector_index(array).search(array, 5),
            make_vector_index(contiguous_array).search(contiguous_array, 5),
        )


@pytest.mark.parametrize(
    ("metric", "invalid_vector", "message"),
    [
        ("dot", [0.1, math.nan], "value 1 is NaN"),
        ("euclidean", [math.inf, 0.1], "value 0 is infinite"),
        ("cosine", [0.0, 0.0], "zero vector"),
        ("poincare", [1.0, 0.0], "norm below 1"),
    ],
)
def test_invalid_vector_is_reported_and_nothing_is_written(metric, invalid_vector, message):
    index = make_vector_index([[0.1, 0.2]], metric=metric)
    with pytest.raises(ValueError, match=f"row 1.*{message}"):
        index.add([[0.3, 0.1], invalid_vector])
    with pytest.raises(ValueError, match=message):
        index.search(invalid_vector)
    assert len(index) == 1


@pytest.mark.parametrize("padding", [0, GRAPH_SEGMENT_SIZE])
@pytest.mark.parametrize("method", METHODS)
def test_scores_are_exact_and_stored_vectors_are_unmodified(method, padding):
    index = cb.Index({"vector": cb.Vector(method=method)})
    padding_vectors = -np.abs(make_clustered_vectors(padding, 2))
    index.upsert(
        [{"id": "a", "vector": (3, 4)}, *({"id": i, "vector": v} for i, v in enumerate(padding_vectors))]
    )
    hits = index.search(cb.Near([1, 0], min_score=0.5))
    assert (hits.ids, hits.scores.tolist()) == (["a"], [np.float32(0.6)])
    assert index.get(["a"])[0]["vector"].tolist() == [3, 4]


def test_poincare_score_is_negative_hyperbolic_distance():
    _, scores = make_vector_index([[0.5, 0.0]], metric="poincare").search([0.0, 0.0], 1)
    assert scores[0] == pytest.approx(-math.log(3))


@pytest.mark.parametrize("metric", ["dot", "euclidean"])
def test_zero_and_huge_queries_return_exact_top_hit(metric):
    vectors = make_clustered_vectors(GRAPH_SEGMENT_SIZE)
    index = make_vector_index(vectors, metric=metric)
    for query in [np.zeros(40), 1e30 * vectors[0]]:
        expected = index.search(query, 5, recall=1.0)
        np.testing.assert_array_equal(index.search(query, 5)[0][:1], expected[0][:1])


@pytest.mark.parametrize("method", ["hnsw", "ngt"])
def test_graph_parameters_set_the_degree_and_keep_the_recall(method, tmp_path):
    vectors, queries = make_clustered_vectors(5000), make_clustered_vectors(100, seed=1)
    ground_truth = compute_exact_scores(queries, vectors)
    for options, degree in [({}, 48), ({"m": 2}, 4), ({"ef_construction": 8}, 16), ({"m": np.int8(40)}, 80)]:
        path = tmp_path / str(degree)
        make_vector_index(vectors, method=method, **options).save(path)
        (segment,) = (SectionFile.parse(file.read_bytes()) for file in path.glob("*.corymb-part"))
        assert len(segment.sections["vector0.links"]) == 4 * degree * len(vectors)
        assert ("vector0.links1" in segment.sections) == (method == "hnsw")
        assert compute_recall(cb.VectorIndex.load(path).search(queries)[0], ground_truth) >= 0.95


def test_graph_parameters_are_stored_in_the_schema(tmp_path):
    field = cb.Vector(m=8, ef_construction=50)
    cb.Index({"tuned": field, "default": cb.Vector()}, path=tmp_path / "index").close()
    assert dict(cb.open(tmp_path / "index").schema) == {"tuned": field, "default": cb.Vector()}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"m": 1}, ValueError, "m must be at least 2, got 1"),
        ({"m": 129}, ValueError, "m must be between 2 and 128, got 129"),
        ({"m": 16.0}, TypeError, "m must be an int"),
        ({"m": 32, "ef_construction": 16}, ValueError, "ef_construction must be between 32 and 4096, got 16"),
        ({"method": "ivf", "m": 16}, ValueError, "m applies only to the methods 'hnsw' and 'ngt'"),
        ({"method": "exact", "ef_construction": 100}, ValueError, "ef_construction applies only"),
    ],
)
def test_invalid_graph_parameter_is_rejected(options, error, message):
    with pytest.raises(error, match=message):
        cb.VectorIndex(**options)

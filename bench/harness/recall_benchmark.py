"""Compares the latency of vector engines at equal recall."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench.engines.base import SearchCall, SearchRequest
from bench.engines.vector_base import VectorEngine
from bench.harness.context import BenchmarkContext
from bench.harness.ground_truth import GroundTruth
from bench.harness.parameter_sweep import (
    SweepPoint,
    find_bracketing_points,
    interpolate_latency,
    measure_point,
    run_sweep,
)
from bench.harness.report import Row, Table, make_speedup_row

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Column:
    """An engine and its points around the target recall. `points` is empty if it did not reach the target."""

    name: str
    engine: VectorEngine
    points: list[SweepPoint]


class RecallBenchmark:
    """Accumulates the results of `measure_cases` until `add_tables` adds them to the report.

    corymb is always timed with its default settings. With `tunes_corymb`, it is also swept like a peer.
    `engines` may be replaced between calls.
    """

    def __init__(
        self,
        context: BenchmarkContext,
        engines: Sequence[VectorEngine],
        max_query_ms: float,
        *,
        tunes_corymb: bool = True,
    ) -> None:
        self._context, self.engines, self._max_latency_us = context, engines, max_query_ms * 1000
        self._tunes_corymb = tunes_corymb
        self._summary: list[Row] = []
        self._details: list[Row] = []
        self._column_names: dict[str, None] = {}

    def measure_cases(
        self,
        title: str,
        ground_truth: GroundTruth,
        k: int,
        target_recalls: Sequence[float],
        call_modes: Sequence[str],
    ) -> None:
        """Sweeps each engine once, then times one case for each target recall and call mode."""
        logger.info("sweeping %s", title)
        curves = self._sweep_engines(ground_truth, k, max(target_recalls))
        self._context.report.curves[title] = {
            engine.name: _compute_pareto_frontier([point for curve in curves[engine] for point in curve])
            for engine in curves
        }
        for target_recall in target_recalls:
            columns = []
            for engine in self.engines:
                if engine in curves:
                    points = find_bracketing_points(curves[engine], target_recall)
                    columns.append(_Column(engine.name, engine, points))
                if not engine.is_peer and not engine.is_exact:
                    point = measure_point(
                        engine, ground_truth, SearchRequest(k, recall=target_recall, allow=ground_truth.allow)
                    )
                    columns.append(_Column(f"{engine.name} untuned", engine, [point]))
            for call_mode in call_modes:
                case_name = f"{title}, recall {target_recall}, {call_mode}"
                logger.info("timing %s", case_name)
                self._time_case(case_name, columns, ground_truth, target_recall, call_mode)
                for column in columns:
                    if not column.points:
                        best_point = max(
                            (point for curve in curves[column.engine] for point in curve),
                            key=lambda point: point.recall,
                        )
                        self._details.append(
                            _make_detail_row(case_name, f"{column.name} (recall not reached)", best_point)
                        )

    def _sweep_engines(
        self, ground_truth: GroundTruth, k: int, target_recall: float
    ) -> dict[VectorEngine, list[list[SweepPoint]]]:
        """Returns the curves of each engine.

        With a filter, the latency limit of an approximate peer is the latency of the fastest exact peer, even
        if that exceeds `max_query_ms`.
        """
        exact_peers = [
            engine
            for engine in self.engines
            if engine.is_peer and engine.is_exact and ground_truth.allow is not None
        ]
        curves = {
            engine: run_sweep(engine, ground_truth, k, target_recall, self._max_latency_us)
            for engine in exact_peers
        }
        exact_latency_us = min(
            (curve[0].latency_us for modes in curves.values() for curve in modes),
            default=self._max_latency_us,
        )
        return {
            engine: curves.get(engine)
            or run_sweep(
                engine,
                ground_truth,
                k,
                target_recall,
                exact_latency_us if engine.is_peer else self._max_latency_us,
            )
            for engine in self.engines
            if engine.is_peer or engine.is_exact or self._tunes_corymb
        }

    def _time_case(
        self,
        case_name: str,
        columns: list[_Column],
        ground_truth: GroundTruth,
        target_recall: float,
        call_mode: str,
    ) -> None:
        search_calls = {
            (column.name, index): SearchCall(column.engine, point.request, ground_truth.queries, call_mode)
            for column in columns
            for index, point in enumerate(column.points)
        }
        timings = self._context.timer.measure(
            search_calls, [key for key, search_call in search_calls.items() if search_call.engine.is_peer]
        )
        query_count = len(ground_truth.queries)
        corymb_times: dict[str, float | None] = {}
        peer_times: dict[str, float | None] = {}
        untuned_recalls: dict[str, float] = {}
        for column in columns:
            points = []
            for index, sweep_point in enumerate(column.points):
                timing = timings[column.name, index]
                points.append(replace(sweep_point, latency_us=timing.get_microseconds(query_count)))
                self._details.append(
                    {**_make_detail_row(case_name, column.name, sweep_point), **timing.summarize(query_count)}
                )
            times = peer_times if column.engine.is_peer else corymb_times
            times[column.name] = interpolate_latency(points, target_recall) if points else None
            if column.name != column.engine.name:
                untuned_recalls[f"recall of {column.name}"] = points[0].recall
        self._column_names |= dict.fromkeys([*corymb_times, *peer_times])
        self._summary.append({**make_speedup_row(case_name, corymb_times, peer_times), **untuned_recalls})

    def add_tables(self, title: str, note: str) -> None:
        note += (
            " One thread. Times are interpolated at the target recall; `-` means that it was not reached."
            " `untuned` is corymb with no `ef`, given the target recall, and timed at the recall that it"
            " achieved."
        )
        self._context.report.tables += [
            Table(f"{title}, microseconds per query", self._summary, note, list(self._column_names)),
            Table(f"{title} in detail", self._details),
        ]


def _make_detail_row(case_name: str, name: str, point: SweepPoint) -> Row:
    request = point.request
    row: Row = {"case": case_name, "engine": name, "mode": request.mode, "sweep value": request.sweep_value}
    return {**row, "recall": point.recall, "us per query": point.latency_us}


def _compute_pareto_frontier(points: list[SweepPoint]) -> list[tuple[float, float]]:
    """Returns (recall, queries per second) for each Pareto-optimal point."""
    frontier: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: point.latency_us):
        if not frontier or point.recall > frontier[-1][0]:
            frontier.append((point.recall, 1e6 / point.latency_us))
    return frontier

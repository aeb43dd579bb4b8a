"""Fits a MissRateModel to recorded searches.

The network is first fitted to the miss rate by Poisson regression. It is then trained as a stopping policy:
it minimizes the simulated search cost, with a Lagrange multiplier for each trace file's recall constraints.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

FEATURE_COUNT, HIDDEN_COUNT = 16, 32
_TARGET_MISS_RATES = torch.tensor([[0.05], [0.01]])
_MAX_MISS_RATIO, _MAX_MIXTURE_MISS_RATIO = 0.58, 0.95
"""The miss rate that a trace may reach, relative to the target. The rest covers reranking and unseen data."""
_MAX_FAILED_FRACTION, _MAX_MIXTURE_FAILED_FRACTION = 0.004, 0.025
"""The fraction of queries that may miss half of their top 10, at the first target."""
_MISS_DISPERSION = 0.25
"""The variance of a query's miss rate over its mean. At k=10, limits are raised by 0.4 standard errors."""
_NEAR_DUPLICATE_EXPONENT = 1.25
"""The exponent that calibration gives an index of near-duplicates."""
_FALLBACK_MISS_RATIO = 0.3
"""The assumed miss rate of a search that never stops and ends in a scan, relative to the target."""
_FIXED_COST, _GRAPH_NODE_COST = 2000, 3.3
"""Costs in scanned codes."""
_STEP_COUNT, _BATCH_SIZE, _REGRESSION_FRACTION, _MULTIPLIER_INTERVAL = 5000, 512, 0.15, 100
_MAX_EVALUATIONS = 48


@dataclass(frozen=True)
class Trace:
    """An output file of record_traces. `weight` is the importance of its search cost."""

    path: Path
    k: int
    is_mixture: bool
    has_near_duplicates: bool
    weight: float


def _read_trace(path: Path, is_graph: bool) -> list[torch.Tensor]:
    """Returns the inputs, validity, miss rates and costs by query and evaluation, and each fallback cost."""
    rows = np.fromfile(path, np.float32).reshape(-1, 4 + FEATURE_COUNT)
    _, starts, counts = np.unique(rows[:, 0], return_index=True, return_counts=True)
    positions = np.arange(_MAX_EVALUATIONS)
    table = torch.from_numpy(rows[starts[:, None] + np.minimum(positions, counts[:, None] - 1)])
    costs, scan_costs = table[..., 2] * (_GRAPH_NODE_COST if is_graph else 1), table[:, 0, 3]
    is_valid = torch.from_numpy(positions < counts[:, None]) & (costs <= 2 * scan_costs[:, None])
    fallback_costs = scan_costs + (torch.minimum(costs[:, -1], scan_costs) / 2 if is_graph else 0)
    inputs = table[..., 4:].nan_to_num(1).clamp(1e-30, 1e30).log2()
    return [inputs, is_valid.float(), 1 - table[..., 1], costs + _FIXED_COST, fallback_costs + _FIXED_COST]


class ModelFitter:
    def __init__(self, traces: Sequence[Trace], is_graph: bool) -> None:
        self._traces = traces = [
            trace for trace in traces if trace.path.exists() and trace.path.stat().st_size
        ]
        tables = [_read_trace(trace.path, is_graph) for trace in traces]
        self._inputs, self._is_valid, self._misses, self._costs, self._fallback_costs = map(
            torch.cat, zip(*tables, strict=True)
        )
        self._query_counts = torch.tensor([len(table[0]) for table in tables])
        self._trace_indexes = torch.repeat_interleave(self._query_counts)
        sample = self._inputs[self._is_valid > 0][::17]
        self._bounds = sample.quantile(torch.tensor([0.0002, 0.9998]), dim=0)
        self._mean, self._deviation = sample.mean(0), sample.std(0) + 1e-3
        self._inputs.clamp_(*self._bounds).sub_(self._mean).div_(self._deviation)

        is_mixture = torch.tensor([trace.is_mixture for trace in traces])
        self._max_miss_ratios = torch.where(is_mixture, _MAX_MIXTURE_MISS_RATIO, _MAX_MISS_RATIO)
        self._max_failed_fractions = torch.where(
            is_mixture, _MAX_MIXTURE_FAILED_FRACTION, _MAX_FAILED_FRACTION
        )
        self._counts_failures = torch.tensor([trace.k == 10 for trace in traces])
        tolerances = 0.4 * self._counts_failures / self._query_counts.sqrt()
        self._max_miss_ratios = (
            self._max_miss_ratios + tolerances * (_MISS_DISPERSION / _TARGET_MISS_RATES).sqrt()
        )
        self._max_failed_fractions += tolerances * self._max_failed_fractions.sqrt()
        # A trace's thresholds are interpolated between the two trained ones, which are at 0 and 1.
        exponents = torch.tensor(
            [_NEAR_DUPLICATE_EXPONENT if trace.has_near_duplicates else 1 for trace in traces]
        )
        first_target, second_target = _TARGET_MISS_RATES.log()
        self._positions = (exponents * _TARGET_MISS_RATES.log() - first_target) / (
            second_target - first_target
        )
        self._weights = torch.tensor([trace.weight for trace in traces])
        self._weights /= self._weights.sum()

        torch.manual_seed(0)
        self._hidden, self._output = (
            torch.nn.Linear(FEATURE_COUNT, HIDDEN_COUNT),
            torch.nn.Linear(HIDDEN_COUNT, 1),
        )
        self._output.bias.data[:] = -3.5
        self._thresholds = (_TARGET_MISS_RATES / 2).log().requires_grad_()

    def _simulate_searches(self, queries: torch.Tensor, temperature: float) -> list[torch.Tensor]:
        """Returns the outputs, and each query's miss ratio and cost at each target, and whether it failed."""
        outputs = self._output(self._hidden(self._inputs[queries]).relu())[..., 0]
        thresholds = torch.lerp(
            self._thresholds[0], self._thresholds[1], self._positions[:, self._trace_indexes[queries]]
        )
        hazards = (
            torch.sigmoid((thresholds[..., None] - outputs) / temperature)
            * self._is_valid[queries]
            * (1 - 1e-5)
        )
        survivals = torch.log1p(-hazards).cumsum(2).exp()
        stops, fallbacks = hazards * survivals / (1 - hazards), survivals[..., -1]
        misses = self._misses[queries]
        return [
            outputs,
            (stops * misses).sum(2) / _TARGET_MISS_RATES + fallbacks * _FALLBACK_MISS_RATIO,
            (stops * self._costs[queries]).sum(2) + fallbacks * self._fallback_costs[queries],
            (stops[0] * (misses > 0.49)).sum(1) * self._counts_failures[self._trace_indexes[queries]],
        ]

    def evaluate_traces(self) -> list[torch.Tensor]:
        """Returns each trace's mean miss ratio and cost at each target, and its failed fraction."""
        with torch.no_grad():
            batches = [
                self._simulate_searches(queries, 1e-4)[1:]
                for queries in torch.arange(len(self._inputs)).split(2048)
            ]
        values = [torch.cat(parts, -1) for parts in zip(*batches, strict=True)]
        return [
            torch.zeros(*value.shape[:-1], len(self._traces)).index_add(-1, self._trace_indexes, value)
            / self._query_counts
            for value in values
        ]

    def train_network(self) -> None:
        matrices, biases = [self._hidden.weight, self._output.weight], [self._hidden.bias, self._output.bias]
        optimizer = torch.optim.AdamW(
            [
                {"params": matrices, "weight_decay": 0.03},
                {"params": [*biases, self._thresholds], "weight_decay": 0},
            ]
        )
        miss_multipliers, failure_multipliers = (0.3 * self._weights).repeat(2, 1), 2 * self._weights
        for step in range(_STEP_COUNT):
            progress = step / _STEP_COUNT
            if step % _MULTIPLIER_INTERVAL == 0 and (step == 0 or progress >= _REGRESSION_FRACTION):
                miss_ratios, mean_costs, failed_fractions = self.evaluate_traces()
                miss_multipliers *= (0.6 * (miss_ratios / self._max_miss_ratios - 1).clamp(-0.3, 1)).exp()
                failure_multipliers *= (
                    0.4 * (failed_fractions / self._max_failed_fractions - 1).clamp(-0.4, 1.2)
                ).exp()
                miss_multipliers = miss_multipliers.maximum(0.1 * self._weights).clamp(max=0.2)
                failure_multipliers = failure_multipliers.maximum(self._weights).clamp(max=4)
                # A trace is sampled in proportion to its influence on the loss.
                shares = (
                    self._weights + miss_multipliers.sum(0) + failure_multipliers / 20 + 1 / len(self._traces)
                )
                shares /= shares.sum()
                cumulative_shares = (shares / self._query_counts)[self._trace_indexes].double().cumsum(0)
            queries = torch.searchsorted(cumulative_shares[:-1], torch.rand(_BATCH_SIZE, dtype=torch.float64))
            traces, is_valid = self._trace_indexes[queries], self._is_valid[queries]
            outputs, miss_ratio, cost, has_failed = self._simulate_searches(queries, 0.35 - 0.2 * progress)
            rates = outputs.clamp(max=1).exp()
            loss = (
                is_valid * (rates - self._misses[queries] * outputs) / (0.03 + rates.detach())
            ).sum() / is_valid.sum()
            if progress >= _REGRESSION_FRACTION:
                objective = (
                    self._weights[traces] * cost / mean_costs[:, traces]
                    + miss_multipliers[:, traces] * miss_ratio
                )
                loss = (
                    0.15 * loss
                    + ((objective.sum(0) + failure_multipliers[traces] * has_failed) / shares[traces]).mean()
                )
            for group in optimizer.param_groups:
                group["lr"] = 0.012 * (1 - progress) ** 1.5 + 1e-4
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(matrices + biases, 2)
            optimizer.step()

    def describe_results(self) -> str:
        miss_ratios, costs, failed_fractions = self.evaluate_traces()
        return "\n".join(
            f"{trace.path.name}: miss ratios {miss_ratios[0, i]:.2f} {miss_ratios[1, i]:.2f}, "
            f"costs {costs[0, i]:.0f} {costs[1, i]:.0f}, failed queries {failed_fractions[i]:.1%}"
            for i, trace in enumerate(self._traces)
        )

    def format_model(self) -> str:
        """Returns a C++ initializer whose output is the base-2 logarithm of the target at each threshold."""
        first, second = self._thresholds[:, 0].tolist()
        first_target, second_target = map(math.log2, _TARGET_MISS_RATES[:, 0].tolist())
        slope = (second_target - first_target) / (second - first)
        weights = self._hidden.weight / self._deviation
        members = [
            *self._bounds,
            weights.T,
            self._hidden.bias - weights @ self._mean,
            self._output.weight[0] * slope,
            (self._output.bias[0] - first) * slope + first_target,
        ]
        return "{" + ", ".join(map(_format_tensor, members)) + "}"


def _format_tensor(values: torch.Tensor) -> str:
    if values.dim() == 0:
        return f"{values.item():.4f}F"
    elements = ", ".join(map(_format_tensor, values))
    return f"{{{elements}}}" if values.dim() == 1 else f"{{{{{elements}}}}}"

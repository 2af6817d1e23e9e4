"""The tuning of a learnt kernel: a search proposes a start, and L-BFGS finishes on the exact gradient.

The cost is the negative log evidence plus the negative log prior. On many rows, it is summed over a few
compact cells, which have the density of the whole table at a cost that does not depend on its size.
"""

import contextlib
import functools
import math
import time
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import Bounds, OptimizeResult, minimize

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.memory import require_memory
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.lssvm.fit import estimate_matrix_bytes
from fastmeta.kernels.lssvm.partition import find_leaf_rows
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.lssvm.learnt.objective import EvidenceObjective
from fastmeta.models.lssvm.learnt.parameters import KernelSpec, LearntKernel, ParameterLayout
from fastmeta.models.lssvm.learnt.table import KernelTable
from fastmeta.models.tuning.search import SearchConfig, tune_parameters
from fastmeta.models.tuning.space import Categorical, Parameter, Real, SearchSpace
from fastmeta.objectives.cost_cache import CostCache

SUBSET_ROWS, CELL_COUNT = 250, 4
# Beyond this many rows the cells are too small to show the widest structure, so the subset joins them.
MAX_CELLS_ONLY_ROWS, MAX_PARTITIONED_ROWS = 20_000, 200_000
# The search shifts each group of parameters as a whole, by at most this much, in steps of SHIFT_STEP.
MAX_SHIFTS, SHIFT_STEP = {("rate", 0): 2.0, ("rate", 1): 2.0, "amplitude": 4.0, "noise": 5.0}, 0.25
# For a point that is singular or past the deadline. It is finite, so that a search always has a result.
MAX_COST = 1e100
# L-BFGS sees the cost of this many rows, which makes its first step a sensible length.
COST_UNIT_ROWS = 10.0


class TunedKernel(NamedTuple):
    """``result`` has the parameter vector ``x``, and the last stage's costs as variances."""

    layout: ParameterLayout
    kernel: LearntKernel
    result: OptimizeResult


class Descent(NamedTuple):
    """The best point of one run of L-BFGS, and the cost of each evaluation."""

    layout: ParameterLayout
    x: Floats
    costs: list[float]

    def get_best_cost(self) -> float:
        return min(self.costs, default=math.inf)


def tune_kernel(
    table: KernelTable, spec: KernelSpec, seed: int = 0, deadline: float | None = None, n_jobs: int | None = 1
) -> TunedKernel:
    """Past ``deadline``, a ``time.monotonic()`` value, the best point so far is returned."""
    row_count, deadline = len(table.X), math.inf if deadline is None else deadline
    cell_rows, (start_count, final_count) = min(row_count, spec.max_cell_rows), spec.evaluation_counts
    require_memory(
        2 * estimate_matrix_bytes(cell_rows), f"The evidence of {cell_rows:,} rows", "Lower search_rows."
    )
    subset = subsample_row_indices(row_count, min(cell_rows, SUBSET_ROWS))
    layout = ParameterLayout(table, spec)
    starts, evaluation_count = [Descent(layout, layout.start, [])], 0
    if spec.search is not None:
        searched, evaluation_count = search_start(
            table, spec, subset, spec.search._replace(seed=seed), deadline, n_jobs
        )
        starts.append(searched)
    with ThreadPool(n_jobs) as pool:
        cells = [np.arange(row_count) if cell_rows == row_count else subset]
        if cell_rows == row_count and len(starts) == 1:
            best, final_count = starts[0], start_count + final_count
        else:
            descents = pool.map(lambda start: descend(table, start, cells, start_count, deadline), starts)
            evaluation_count += sum(len(descent.costs) for descent in descents)
            best = min(descents, key=Descent.get_best_cost)
        if cell_rows < row_count:
            cells = _select_cells(table, best, cell_rows) + [subset] * (row_count > MAX_CELLS_ONLY_ROWS)
        best = descend(table, best, cells, final_count, deadline, pool)
    history = np.exp(
        2 * np.minimum.accumulate(best.costs or [math.inf]) / sum(len(rows) - 1 for rows in cells)
    )
    result = OptimizeResult(
        x=best.x,
        fun=float(history[-1]),
        nfev=evaluation_count + len(best.costs),
        nit=len(history) - 1,
        history=history,
        history_nfev=evaluation_count + 1 + np.arange(len(history)),
    )
    return TunedKernel(best.layout, best.layout.decode_point(best.x), result)


def search_start(
    table: KernelTable,
    spec: KernelSpec,
    rows: Ints,
    search: SearchConfig,
    deadline: float,
    n_jobs: int | None,
) -> tuple[Descent, int]:
    """(the best shift of the default start, with its discrete choices; the number of evaluations)."""
    term_count = len(spec.transforms)
    max_shifts = {
        key: limit for key, limit in MAX_SHIFTS.items() if term_count == 2 or key in (("rate", 0), "noise")
    }
    parameters: dict[str, Parameter] = {
        str(key): Real(-limit, limit, step=SHIFT_STEP) for key, limit in max_shifts.items()
    }
    if spec.kind_choices:
        parameters["kind"] = Categorical(spec.kind_choices)
    if spec.transform_choices:
        parameters |= {f"transform {term}": Categorical(spec.transform_choices) for term in range(term_count)}
    space = SearchSpace(parameters)

    @functools.cache
    def build_objective(kind: int, transforms: tuple[str, ...]) -> tuple[ParameterLayout, EvidenceObjective]:
        layout = ParameterLayout(table, spec._replace(kind=kind, transforms=transforms))
        return layout, EvidenceObjective(table, layout, rows)

    def decode_point(point: Floats) -> tuple[ParameterLayout, EvidenceObjective, Floats]:
        values = space.decode_point(point)
        transforms = tuple(values.get(f"transform {term}", name) for term, name in enumerate(spec.transforms))
        layout, objective = build_objective(values.get("kind", spec.kind), transforms)
        x = layout.start.copy()
        for key in max_shifts:
            x[layout.slices[key]] += values[str(key)]
        return layout, objective, x.clip(layout.lower, layout.upper)

    def compute_cost(point: Floats) -> float:
        if time.monotonic() > deadline:
            return MAX_COST
        layout, objective, x = decode_point(point)
        cost = objective.compute_cost(layout.decode_point(x)) + layout.evaluate_prior(x)[0]
        # As a variance, since some methods need positive costs.
        return math.exp(2 * cost / (len(rows) - 1)) if math.isfinite(cost) else MAX_COST

    cache = CostCache(lambda points: np.array([[compute_cost(point)] for point in points]), 1e-3)
    result = tune_parameters(space, cache, search, n_jobs=n_jobs)
    layout, _, x = decode_point(result.x)
    return Descent(layout, x, []), result.nfev


def descend(
    table: KernelTable,
    start: Descent,
    cells: list[Ints],
    max_evaluations: int,
    deadline: float = math.inf,
    pool: ThreadPool | None = None,
) -> Descent:
    """Run L-BFGS-B from ``start`` on the summed evidence of ``cells``."""
    layout, best_x, steps, cell_pool = start.layout, start.x, start.layout.steps, pool or ThreadPool(1)
    objectives = [EvidenceObjective(table, layout, rows) for rows in cells]
    factor, best_cost, costs = COST_UNIT_ROWS / sum(map(len, cells)), math.inf, list[float]()

    def evaluate_point(point: Floats) -> tuple[float, Floats]:
        nonlocal best_x, best_cost
        # SciPy's own limit is checked only between line searches.
        if len(costs) >= max_evaluations or time.monotonic() > deadline:
            raise StopIteration
        x = point * steps
        kernel, (cost, gradient) = layout.decode_point(x), layout.evaluate_prior(x)
        for cell_cost, cell_gradient in cell_pool.map(
            lambda objective: objective.differentiate_cost(kernel), objectives
        ):
            cost, gradient = cost + cell_cost, gradient + cell_gradient
        if not math.isfinite(cost + gradient.sum()):  # a line search backtracks only from a finite cost
            costs.append(math.inf)
            return min(best_cost * factor, 1e6) + COST_UNIT_ROWS, np.zeros(len(x))
        costs.append(cost)
        if cost < best_cost:
            best_x, best_cost = x, cost
        return cost * factor, gradient * steps * factor

    with contextlib.suppress(StopIteration):
        minimize(
            evaluate_point,
            start.x / steps,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(layout.lower / steps, layout.upper / steps),
            options={"maxcor": 20, "ftol": 1e-6, "gtol": 1e-4},
        )
    return Descent(layout, best_x, costs)


def _select_cells(table: KernelTable, descent: Descent, max_rows: int) -> list[Ints]:
    """Both halves of a small table, or else CELL_COUNT smaller cells, cut in the first term's features."""
    rows = subsample_row_indices(len(table.X), MAX_PARTITIONED_ROWS)
    features = descent.layout.decode_point(descent.x).feature_map.transform(table.X[rows])
    points = np.ascontiguousarray(features[:, : len(descent.layout.basis.sources)])
    leaf_count = 2 if len(rows) <= 2 * max_rows else -(-len(rows) // max(3, max_rows * 21 // 32))
    chosen = np.unique(np.linspace(0, leaf_count - 1, CELL_COUNT).round().astype(np.int64))
    return [rows[find_leaf_rows(points, leaf_count, index)] for index in chosen]

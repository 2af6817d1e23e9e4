"""``ConstraintSet``: the parsed constraints of one search, and the kernel that the loop calls for them."""

import functools
from typing import Any

import numpy as np
from numba import types

from fastmeta._numba.decorator import kernel
from fastmeta._numba.function_pointer import get_function_address
from fastmeta._utils.array_types import Floats, Ints
from fastmeta.optimizers.base import OptimizerState
from fastmeta.search.constraints.blocks import parse_blocks
from fastmeta.search.constraints.projection import project_point
from fastmeta.search.constraints.system import ConstraintSystem, evaluate_point, evaluate_python_block
from fastmeta.search.python_step import BATCH_ARGUMENTS, PythonStep

# Limits the weight of an effectively unbounded variable in the projection.
MAX_SCALE_RATIO = 1e4
_MATRIX = types.float64[:, ::1]
_ARGUMENTS = (ConstraintSystem, OptimizerState, _MATRIX, _MATRIX, _MATRIX)


@kernel(allocates=False)
def _evaluate_rows(
    system: ConstraintSystem, state: OptimizerState, candidates: Floats, points: Floats, values: Floats
) -> None:
    for i in range(len(points)):
        evaluate_point(system, points[i], values[i])


@kernel(allocates=False)
def _evaluate_and_project_rows(
    system: ConstraintSystem, state: OptimizerState, candidates: Floats, points: Floats, values: Floats
) -> None:
    """``points`` are ``candidates`` with integers rounded. The projection changes both."""
    for i in range(len(points)):
        evaluate_point(system, points[i], values[i])
        if not state.is_batch_fixed:
            project_point(system, state, points[i], values[i])
            for j in range(points.shape[1]):
                if system.scales[j] > 0.0:
                    candidates[i, j] = points[i, j]


class ConstraintSet:
    """The ``constraints`` of ``minimize``, as ``equality_count`` equalities and then the inequalities."""

    def __init__(self, constraints: Any, lower: Floats, upper: Floats, integer_indices: Ints) -> None:
        # Not the center, at which many functions are singular.
        probe_point = lower + (upper - lower) * (np.arange(1, len(lower) + 1) * 0.6180339887498949 % 1)
        probe_point[integer_indices] = np.rint(probe_point[integer_indices])
        self._blocks = parse_blocks(constraints, probe_point)
        low = np.concatenate([[], *(block.lower for block in self._blocks)])
        high = np.concatenate([[], *(block.upper for block in self._blocks)])
        equal, below, above = map(
            np.flatnonzero, (low == high, (low < high) & (high < np.inf), (low < high) & (low > -np.inf))
        )
        self.equality_count, self.constraint_count = len(equal), len(equal) + len(below) + len(above)
        scales = upper - lower
        scales[integer_indices] = 0.0
        if scales.any():
            scales = np.minimum(scales, MAX_SCALE_RATIO * scales[scales > 0].min())
            scales /= scales.max()
        self._fields = {
            "output_indices": np.concatenate([equal, below, above], dtype=np.int64),
            "signs": np.repeat([1.0, -1.0], [len(equal) + len(below), len(above)]),
            "limits": np.concatenate([high[equal], high[below], low[above]]),
            "scales": scales,
        }
        self.needs_python = False

    def create_system(self) -> ConstraintSystem:
        """The system of one run, which ``link_system`` completes."""
        dim = len(self._fields["scales"])
        return ConstraintSystem(
            **self._fields,
            point=np.zeros((1, dim)),
            outputs=np.zeros(sum(len(block.lower) for block in self._blocks)),
            free_scales=np.zeros(dim),
            jacobian=np.zeros((self.equality_count, dim)),
            basis=np.zeros((self.equality_count, dim)),
            residuals=np.zeros(self.equality_count),
            trial_point=np.zeros(dim),
            trial_values=np.zeros(self.constraint_count),
        )

    def link_system(self, system: ConstraintSystem) -> int:
        """Store the blocks' addresses in ``system``. Returns the address of the kernel for the loop."""
        steps = vars(system)["_python_steps"] = []  # alive for as long as the system
        rows, data, data_start, output_start = [], [], 0, 0
        for block in self._blocks:
            (address, block_data), output_stop = block.get_kernel(), output_start + len(block.lower)
            if address == 0:
                outputs = system.outputs[output_start:output_stop]
                steps.append(PythonStep(functools.partial(block.fill_outputs, system.point[0], outputs)))
                address = get_function_address(evaluate_python_block, BATCH_ARGUMENTS, types.none)
                block_data = steps[-1].data
            rows.append((address, data_start, data_start + len(block_data), output_start, output_stop))
            data.append(block_data)
            data_start, output_start = data_start + len(block_data), output_stop
        system.blocks, system.data = np.array(rows, np.int64), np.concatenate(data, dtype=np.float64)
        self.needs_python = bool(steps)
        projects = self.equality_count > 0 and system.scales.any()
        evaluate = _evaluate_and_project_rows if projects else _evaluate_rows
        return get_function_address(evaluate, _ARGUMENTS, types.none)

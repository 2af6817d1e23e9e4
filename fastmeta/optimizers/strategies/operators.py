"""The kernels of the built-in operators. Each changes every row x of ``trials`` in place.

``parameters`` are the settings of the operator's entry in ``catalog.py``, in order, then any extra values.
Kernels that draw from a quantile table take two values at a time, since one hash gives two draws.
"""

import math

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.operators.differential import draw_distinct_index
from fastmeta.kernels.operators.quantiles import draw_word_pair, look_up_quantile
from fastmeta.kernels.random import (
    COUNTER_STEP,
    RngState,
    draw_integer,
    draw_uniform_at,
    normal,
    uniform,
)
from fastmeta.optimizers.base import OptimizerState

_GOLDEN_ANGLE = math.pi * (math.sqrt(5) - 2)  # -π + 2π τ, with the golden ratio τ = 0.618


@kernel(allocates=False)
def apply_levy_flight(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """``x + scale L (x - best)`` (Yang and Deb, 2009). The best point itself uses a random member as best."""
    scale, targets_best, table = parameters[1], parameters[2], parameters[3:]
    other = (
        state.latest_candidates[draw_integer(state.rng, state.population)] if targets_best else state.best_x
    )
    counter = state.rng[0]
    for i in range(len(trials)):
        x = trials[i]
        for j in range(len(x) // 2):
            counter, first, second = draw_word_pair(counter)
            x[2 * j] += scale * look_up_quantile(table, first) * (x[2 * j] - other[2 * j])
            x[2 * j + 1] += scale * look_up_quantile(table, second) * (x[2 * j + 1] - other[2 * j + 1])
        if len(x) % 2:
            counter, first, _ = draw_word_pair(counter)
            x[-1] += scale * look_up_quantile(table, first) * (x[-1] - other[-1])
    state.rng[0] = counter


@kernel(allocates=False)
def apply_opposition(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """``lower + upper - x`` (Tizhoosh, 2005)."""
    lower, upper = state.lower, state.upper
    for i in range(len(trials)):
        for j in range(len(lower)):
            trials[i, j] = lower[j] + upper[j] - trials[i, j]


@kernel(allocates=False)
def apply_lens_opposition(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """``center + (center - x) / k``. A k of NaN stands for ``(1 + √progress) ** 10``."""
    k = parameters[0] if parameters[0] > 0.0 else math.pow(1.0 + math.sqrt(state.progress), 10.0)
    lower, upper = state.lower, state.upper
    for i in range(len(trials)):
        for j in range(len(lower)):
            center = 0.5 * (lower[j] + upper[j])
            trials[i, j] = center + (center - trials[i, j]) / k


@kernel(allocates=False, forceinline=True)
def _mutate_row(rng: RngState, x: Floats, scale: float, table: Floats) -> None:
    counter = rng[0]
    for j in range(len(x) // 2):
        counter, first, second = draw_word_pair(counter)
        x[2 * j] *= 1.0 + scale * look_up_quantile(table, first)
        x[2 * j + 1] *= 1.0 + scale * look_up_quantile(table, second)
    if len(x) % 2:
        counter, first, _ = draw_word_pair(counter)
        x[-1] *= 1.0 + scale * look_up_quantile(table, first)
    rng[0] = counter


@kernel(allocates=False)
def apply_mutation(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """``x (1 + scale z)``, with z drawn for each value from a table, such as the Cauchy distribution's."""
    for i in range(len(trials)):
        _mutate_row(state.rng, trials[i], parameters[0], parameters[1:])


@kernel(allocates=False, forceinline=True)
def _draw_gamma(rng: RngState, shape: float) -> float:
    """Marsaglia and Tsang's (2000) method."""
    boost = math.pow(1.0 - uniform(rng), 1.0 / shape) if shape < 1.0 else 1.0
    d = shape + (shape < 1.0) - 1.0 / 3.0
    while True:
        z, u = normal(rng), 1.0 - uniform(rng)
        root = 1.0 + z / math.sqrt(9.0 * d)
        v, square = root * root * root, z * z
        if v > 0.0 and (
            u < 1.0 - 0.0331 * square * square or math.log(u) < 0.5 * square + d * (1.0 - v + math.log(v))
        ):
            return boost * d * v


@kernel(allocates=False)
def apply_student_t_mutation(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """``x (1 + scale T)``, with T multivariate t. Degrees of freedom of NaN stand for the generation."""
    shape = 0.5 * (parameters[1] if parameters[1] > 0.0 else state.generation)
    for i in range(len(trials)):
        scale = parameters[0] * math.sqrt(shape / _draw_gamma(state.rng, shape))
        _mutate_row(state.rng, trials[i], scale, parameters[2:])


@kernel(allocates=False)
def apply_spiral(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """``best + |best - x| exp(b l) cos(2 π l)``, with l uniform on [-1, 1) (Mirjalili and Lewis, 2016)."""
    best = state.best_x
    for i in range(len(trials)):
        phase = 2.0 * uniform(state.rng) - 1.0
        scale = math.exp(parameters[0] * phase) * math.cos(math.tau * phase)
        for j in range(len(best)):
            trials[i, j] = best[j] + abs(best[j] - trials[i, j]) * scale


@kernel(allocates=False, forceinline=True)
def _compute_sine_step(table: Floats, word: int, best: float, x: float) -> float:
    """Bits 1 to 15 of ``word`` give r3, and the others the sine."""
    return look_up_quantile(table, word | 0xFFFE) * abs((word & 0xFFFE) * 2.0**-15 * best - x)


@kernel(allocates=False)
def apply_sine_cosine(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """``x + a (1 - progress) sin(r2) |r3 best - x|`` (Mirjalili, 2016). cos(r2) has the same distribution."""
    amplitude, table = parameters[0] * (1.0 - state.progress), parameters[1:]
    best, counter = state.best_x, state.rng[0]
    for i in range(len(trials)):
        x = trials[i]
        for j in range(len(x) // 2):
            counter, first, second = draw_word_pair(counter)
            x[2 * j] += amplitude * _compute_sine_step(table, first, best[2 * j], x[2 * j])
            x[2 * j + 1] += amplitude * _compute_sine_step(table, second, best[2 * j + 1], x[2 * j + 1])
        if len(x) % 2:
            counter, first, _ = draw_word_pair(counter)
            x[-1] += amplitude * _compute_sine_step(table, first, best[-1], x[-1])
    state.rng[0] = counter


@kernel(allocates=False)
def apply_golden_sine(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """``x |sin r1| - r2 sin(r1) |c1 best - c2 x|``, with c1 = -c2 (Tanyildizi and Demir, 2017)."""
    best = state.best_x
    for i in range(len(trials)):
        sine = math.sin(math.tau * uniform(state.rng))
        scale = math.pi * uniform(state.rng) * sine * _GOLDEN_ANGLE
        for j in range(len(best)):
            trials[i, j] = trials[i, j] * abs(sine) - scale * abs(best[j] + trials[i, j])


@kernel(allocates=False)
def apply_adaptive_weight(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """``w x + (1 - w) best``, with ``w = start + (end - start) progress ** power``."""
    start, end, power, best = parameters[0], parameters[1], parameters[2], state.best_x
    weight = start + (end - start) * math.pow(state.progress, power)
    for i in range(len(trials)):
        for j in range(len(best)):
            trials[i, j] = best[j] + weight * (trials[i, j] - best[j])


@kernel(allocates=False)
def apply_differential_mutation(state: OptimizerState, parameters: Floats, trials: Floats) -> None:
    """DE/rand/1/bin: each value becomes ``a + weight (b - c)`` with probability ``crossover``; one always."""
    weight, rate, members, rng = parameters[0], parameters[1], state.latest_candidates, state.rng
    for i in range(len(trials)):
        a = draw_integer(rng, len(members))
        b = draw_distinct_index(rng, len(members), a, a, a)
        c = draw_distinct_index(rng, len(members), a, b, b)
        forced_index = draw_integer(rng, trials.shape[1])
        counter = rng[0]
        for j in range(trials.shape[1]):
            counter += COUNTER_STEP
            mutant, value = members[a, j] + weight * (members[b, j] - members[c, j]), trials[i, j]
            trials[i, j] = mutant if (draw_uniform_at(counter) < rate) | (j == forced_index) else value
        rng[0] = counter

"""The four position updates of the dung beetle optimizer (Xue and Shen, 2023), as in its reference code.

Each reads ``positions``, the personal bests of n beetles, and writes their trials to ``out``. Trials may lie
outside the bounds. ``radius`` is the paper's R, which decreases from 1 to 0.
"""

import math

from fastmeta._numba.decorator import kernel
from fastmeta._utils.array_types import Floats
from fastmeta.kernels.linalg.vectors import clip_scalar
from fastmeta.kernels.random import (
    COUNTER_STEP,
    RngState,
    draw_integer,
    draw_normal_at,
    draw_pair_at,
    draw_uniform_at,
    get_counter,
    normal,
    uniform,
)


@kernel(allocates=False)
def roll(
    state: RngState,
    positions: Floats,
    previous: Floats,
    worst: Floats,
    out: Floats,
    roll_probability: float = 0.9,
    light_weight: float = 0.3,
    deflection: float = 0.1,
    reversal_probability: float = 0.1,
) -> None:
    """The ball-rolling update of each row x of ``positions``, with p its row of ``previous``.

    With ``roll_probability`` all rows get ``x + light_weight |x - worst| + deflection a p``, where a is -1
    for a row with ``reversal_probability``, else 1. Otherwise all get ``x + tan(θ) |x - p|``, with θ from 1°
    to 180° for each row.

    Shapes: ``positions``, ``previous`` and ``out`` (n, dim); ``worst`` (dim,).
    """
    if positions.shape != out.shape or previous.shape != out.shape or len(worst) != out.shape[1]:
        raise ValueError("positions, previous and out must have shape (n, dim), and worst (dim,).")
    is_rolling = uniform(state) < roll_probability
    for i in range(len(out)):
        if is_rolling:
            factor = -deflection if uniform(state) < reversal_probability else deflection
            for j in range(len(worst)):
                x = positions[i, j]
                out[i, j] = x + light_weight * abs(x - worst[j]) + factor * previous[i, j]
        else:
            slope = math.tan((1 + draw_integer(state, 180)) * math.pi / 180)
            for j in range(len(worst)):
                out[i, j] = positions[i, j] + slope * abs(positions[i, j] - previous[i, j])


@kernel(allocates=False)
def breed(
    state: RngState,
    positions: Floats,
    leader: Floats,
    radius: float,
    lower: Floats,
    upper: Floats,
    out: Floats,
) -> None:
    """The brood-ball update: ``leader + u (x - low) + v (x - high)``, clipped to [low, high].

    x is a row of ``positions``, u and v are uniform on [0, 1) for each value, and low and high are
    ``leader * (1 ∓ radius)`` clipped to the bounds. ``leader`` is the best position of this generation.

    Shapes: ``positions`` and ``out`` (n, dim); ``leader``, ``lower`` and ``upper`` (dim,).
    """
    dim = out.shape[1]
    if positions.shape != out.shape or len(leader) != dim or len(lower) != dim or len(upper) != dim:
        raise ValueError("positions and out must have shape (n, dim), and leader, lower and upper (dim,).")
    counter = get_counter(state)
    for i in range(len(out)):
        for j in range(dim):
            counter += COUNTER_STEP
            u, v = draw_pair_at(counter)
            low = clip_scalar(leader[j] * (1.0 - radius), lower[j], upper[j])
            high = clip_scalar(leader[j] * (1.0 + radius), lower[j], upper[j])
            x = positions[i, j]
            out[i, j] = clip_scalar(leader[j] + u * (x - low) + v * (x - high), low, high)
    state[0] = counter


@kernel(allocates=False)
def forage(
    state: RngState, positions: Floats, best: Floats, radius: float, lower: Floats, upper: Floats, out: Floats
) -> None:
    """The foraging update: ``x + z (x - low) + u (x - high)``.

    x is a row of ``positions``, z is standard normal for each row, u is uniform on [0, 1) for each value, and
    low and high are ``best * (1 ∓ radius)`` clipped to the bounds. ``best`` is the best position so far.

    Shapes: ``positions`` and ``out`` (n, dim); ``best``, ``lower`` and ``upper`` (dim,).
    """
    dim = out.shape[1]
    if positions.shape != out.shape or len(best) != dim or len(lower) != dim or len(upper) != dim:
        raise ValueError("positions and out must have shape (n, dim), and best, lower and upper (dim,).")
    for i in range(len(out)):
        z = normal(state)
        counter = get_counter(state)
        for j in range(dim):
            counter += COUNTER_STEP
            low = clip_scalar(best[j] * (1.0 - radius), lower[j], upper[j])
            high = clip_scalar(best[j] * (1.0 + radius), lower[j], upper[j])
            x = positions[i, j]
            out[i, j] = x + z * (x - low) + draw_uniform_at(counter) * (x - high)
        state[0] = counter


@kernel(allocates=False)
def steal(
    state: RngState, positions: Floats, leader: Floats, best: Floats, out: Floats, scale: float = 0.5
) -> None:
    """The thief update: ``best + scale z (|x - leader| + |x - best|)``.

    x is a row of ``positions``, and z is standard normal for each value.

    Shapes: ``positions`` and ``out`` (n, dim); ``leader`` and ``best`` (dim,).
    """
    if positions.shape != out.shape or len(leader) != out.shape[1] or len(best) != out.shape[1]:
        raise ValueError("positions and out must have shape (n, dim), and leader and best (dim,).")
    counter = get_counter(state)
    for i in range(len(out)):
        for j in range(len(best)):
            counter += COUNTER_STEP
            distance = abs(positions[i, j] - leader[j]) + abs(positions[i, j] - best[j])
            out[i, j] = best[j] + scale * draw_normal_at(counter) * distance
    state[0] = counter

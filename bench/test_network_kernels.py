"""The population kernel and one Levenberg-Marquardt epoch, against NumPy, SciPy and JAX."""

import functools
import itertools
import json
import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.linalg import blas, lapack

from bench.conftest import measure_seconds
from fastmeta import kernels, objectives
from fastmeta._numba.simd import REGISTER_BYTES

jax.config.update("jax_enable_x64", True)
CANDIDATE_COUNT = 50
AVX2_ENVIRONMENT = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    # JAX's YNNPACK products ignore the limit, so they are turned off.
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type=",
}


def unpack_population(population, input_count, hidden):
    w1_size = hidden * input_count
    W1 = population[:, :w1_size].reshape(-1, hidden, input_count)
    return (
        W1,
        population[:, w1_size : w1_size + hidden],
        population[:, w1_size + hidden : -1],
        population[:, -1:],
    )


def build_numpy_error(X, y, hidden, block):
    """One matrix product for the whole population, in place, over blocks of rows that stay in cache."""
    blocks = [
        (np.vstack([X[i : i + block].T, np.ones(len(y[i : i + block]), X.dtype)]), y[i : i + block])
        for i in range(0, len(X), block)
    ]
    buffers = {len(part): np.empty((CANDIDATE_COUNT * hidden, len(part)), X.dtype) for _, part in blocks}

    def compute_error(population):
        W1, b1, W2, b2 = unpack_population(population, X.shape[1], hidden)
        w1, total = np.concatenate([W1, b1[..., None]], axis=2).reshape(CANDIDATE_COUNT * hidden, -1), 0
        for inputs, target in blocks:
            units = np.matmul(w1, inputs, out=buffers[len(target)])
            np.tanh(units, out=units)
            outputs = (W2[:, None] @ units.reshape(CANDIDATE_COUNT, hidden, -1))[:, 0]
            total = total + np.abs(outputs + b2 - target).sum(axis=1)
        return total

    return compute_error


def build_jax_errors(X, y, hidden):
    def evaluate_batched(population, inputs, target):
        W1, b1, W2, b2 = unpack_population(population, X.shape[1], hidden)
        units = jnp.tanh(jnp.einsum("phd,dn->phn", W1, inputs) + b1[..., None])
        return jnp.abs(jnp.einsum("ph,phn->pn", W2, units) + b2 - target).sum(axis=1)

    def evaluate_sequentially(population, inputs, target):
        return jax.lax.map(lambda weights: evaluate_batched(weights[None], inputs, target)[0], population)

    data = jnp.asarray(X.T), jnp.asarray(y)
    return [
        lambda p, f=f: f(p, *data).block_until_ready()
        for f in map(jax.jit, (evaluate_batched, evaluate_sequentially))
    ]


def select_fastest(functions, argument):
    best = min(functions, key=lambda f: min(measure_seconds(lambda: f(argument)) for _ in range(3)))
    return lambda: best(argument)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("row_count", "input_count", "hidden", "target"),
    [
        *[(352, 6, 10, 2), (24_000, 6, 10, 4), (353, 1, 3, 2), (1001, 13, 33, 2), (777, 1, 256, 2)],
        *[(2003, 50, 17, 2), (1001, 200, 3, 2), (501, 200, 256, 2)],
    ],
)
def test_population_error(compare_speed, row_count, input_count, hidden, target, dtype):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (row_count, input_count)).astype(dtype)
    y = rng.normal(size=row_count).astype(dtype)
    objective = objectives.network(X, y, hidden, dtype)
    population = rng.uniform(-1, 1, (CANDIDATE_COUNT, len(objective.bounds)))
    cast_population = population.astype(dtype)
    peers = {
        "NumPy": select_fastest(
            [build_numpy_error(X, y, hidden, block) for block in (64, 256, 1024, row_count)], cast_population
        ),
        "JAX": select_fastest(build_jax_errors(X, y, hidden), jnp.asarray(cast_population)),
    }
    for peer in peers.values():
        np.testing.assert_allclose(peer(), objective(population), rtol=1e-4 if dtype == "float32" else 1e-11)
    compare_speed(
        lambda: objective(population),
        peers,
        target,
        rounds=5 if row_count * hidden * input_count > 10**6 else 40,
    )


@pytest.mark.skipif(REGISTER_BYTES < 64, reason="this CPU has nothing wider than AVX2")
def test_population_error_with_only_avx2(record_metric, tmp_path):
    """The same comparisons in a new process, since each library selects its instruction set on import."""
    arguments = [f"{__file__}::test_population_error", "--ratios", tmp_path / "ratios.json"]
    command = [sys.executable, "-m", "pytest", *arguments]
    subprocess.run(command, env=os.environ | AVX2_ENVIRONMENT, check=True, capture_output=True)
    for row in json.loads(arguments[-1].read_text(encoding="utf-8")):
        record_metric(
            f"{row['label']} {row['benchmark'].removeprefix('population_error')}",
            row["value"],
            1,
            note=row["note"],
        )


def train_numpy_marquardt(weights, X, y, hidden, epochs):
    """The Jacobian built in place, JᵀJ by dsyrk, the step by dposv, and the trial's units reused."""
    (row_count, input_count), size = X.shape, len(weights)
    w1_size, XT, mu = hidden * input_count, np.ascontiguousarray(X.T), 1e-3
    J = np.ones((size, row_count))

    def compute_errors(w):
        units = np.tanh(w[:w1_size].reshape(hidden, input_count) @ XT + w[w1_size : w1_size + hidden, None])
        return units, w[w1_size + hidden : -1] @ units + (w[-1] - y)

    units, errors = compute_errors(weights)
    for _ in range(epochs):
        slopes = np.multiply(
            1 - units * units, weights[w1_size + hidden : -1, None], out=J[w1_size : w1_size + hidden]
        )
        np.multiply(slopes[:, None], XT, out=J[:w1_size].reshape(hidden, input_count, row_count))
        J[w1_size + hidden : -1] = units
        square, gradient = blas.dsyrk(1 / row_count, J.T, trans=1, lower=1), J @ errors / row_count
        while True:
            damped = square.copy(order="F")
            damped.flat[:: size + 1] += mu
            _, step, failed = lapack.dposv(damped, gradient, lower=1, overwrite_a=1)
            trial_units, trial_errors = compute_errors(weights - step)
            if not failed and trial_errors @ trial_errors < errors @ errors:
                weights, units, errors, mu = weights - step, trial_units, trial_errors, max(mu / 10, 1e-20)
                break
            mu *= 10
    return errors @ errors / row_count


@pytest.mark.parametrize(
    ("row_count", "input_count", "hidden"), [(352, 6, 10), (151, 8, 9), (2003, 13, 20), (35_000, 6, 10)]
)
def test_marquardt_epoch(compare_speed, row_count, input_count, hidden):
    rng = np.random.default_rng(0)
    X, net = rng.uniform(-1, 1, (row_count, input_count)), kernels.Net(input_count, hidden, 1, kernels.TANSIG)
    y = np.abs(X).max(axis=1) + rng.normal(0, 0.05, row_count)
    start, table = rng.uniform(-1, 1, kernels.weight_count(net)), kernels.pack(X, y[:, None].copy())

    def train_fastmeta():
        return kernels.trainer("lm")(start.copy(), net, table, table[:0], 20)[0, -1]

    assert train_fastmeta() == pytest.approx(train_numpy_marquardt(start, X, y, hidden, 20), rel=1e-4)
    compare_speed(
        train_fastmeta,
        {"NumPy/SciPy": lambda: train_numpy_marquardt(start, X, y, hidden, 20)},
        2,
        note="for 20 epochs",
    )


def test_fraction_of_peak_flop_rate(record_metric):
    """The FLOP rate of the two most expensive kernels, relative to OpenBLAS's matrix product."""

    def measure_flop_rate(operations, function):
        return operations / min(measure_seconds(function) for _ in range(20))

    rng = np.random.default_rng(0)
    peak_rates = {}
    for dtype in ("float32", "float64"):
        square = rng.normal(size=(1000, 1000)).astype(dtype)
        peak_rates[dtype] = measure_flop_rate(2e9, lambda square=square: square @ square)
        record_metric(f"GFLOP/s in OpenBLAS, {dtype}", peak_rates[dtype] / 1e9)
        for row_count, input_count, hidden in (
            (24_000, 6, 10),
            (2003, 50, 17),
            (1001, 200, 3),
            (501, 200, 256),
        ):
            X = rng.uniform(-1, 1, (row_count, input_count))
            objective = objectives.network(X, X[:, 0], hidden, dtype)
            population = rng.uniform(-1, 1, (CANDIDATE_COUNT, len(objective.bounds)))
            flop_rate = measure_flop_rate(
                2 * row_count * population.size, functools.partial(objective, population)
            )
            record_metric(f"of it: {input_count}-{hidden}-1 population", flop_rate / peak_rates[dtype])
    for row_count in (277, 1000):
        X, gammas = rng.normal(size=(row_count, 6)), itertools.count(1.0, 0.01)
        loo = objectives.lssvm(X, X[:, 0])
        flop_rate = measure_flop_rate(2 * row_count**3 / 3, lambda: loo([next(gammas), 0]))  # noqa: B023
        record_metric(f"of it: LSSVM, {row_count} rows", flop_rate / peak_rates["float64"])

"""The default method, jSO and L-SRTDE on the CEC suites and the design problems.

FASTMETA_RUNS sets the number of our runs (10). The peers' results stay in pytest's cache.
"""

import os
import time

import numpy as np
import pandas as pd
import pytest

import fastmeta
from bench import constrained_peers
from bench.peer_interpreter import OPTIMIZERS_PYTHON_VARIABLE, run_in_peer_interpreter
from fastmeta import objectives
from fastmeta.search.multi_run import repeat_search

RUN_COUNT = int(os.environ.get("FASTMETA_RUNS", "10"))
FUNCTIONS = {2017: [1, *range(3, 31)], 2022: list(range(1, 13))}
MINION_METHODS = ("ARRDE", "RDEX", "LSRTDE", "jSO", "RCMAES", "BIPOP_aCMAES")
# Evaluations a variable -> (year, dim, number of each peer's runs).
CASES = {
    500: [(2017, 10, 3), (2017, 30, 3), (2022, 10, 3), (2022, 20, 3)],
    10_000: [(2017, 10, 2), (2022, 10, 2), (2022, 20, 1)],
}
DESIGN_PROBLEMS = (
    "pressure_vessel",
    "welded_beam",
    "spring",
    "speed_reducer",
    "three_bar_truss",
    "cantilever",
)
DESIGN_EVALS, DESIGN_RUNS, DESIGN_PEER_RUNS = 30_000, 30, 1


def run_minion(year, numbers, dim, max_evals, method, seed):
    import minionpy
    import numpy as np

    # By default the DE methods stop early, and the CMA-ES methods restart before they reach 1e-8.
    options = {} if method == "ARRDE" else {"x_tol": 1e-8 if "CMA" in method else -1.0}
    errors = []
    for number in numbers:
        problem = getattr(minionpy, f"CEC{year}Functions")(number, dim)

        def evaluate_clipped(rows, problem=problem):  # RDEx proposes points outside the bounds
            return problem.cpp_func(np.clip(rows, -100, 100).tolist())

        function = evaluate_clipped if method == "RDEX" else problem.cpp_func
        settings = {"algo": method, "maxevals": max_evals, "seed": seed, "options": options}
        errors.append(minionpy.Minimizer(function, problem.bounds, **settings).optimize().fun - problem.f_opt)
    return errors


def time_minion_suite(method, dim, max_evals):
    """CPU seconds for CEC2017's 30 functions in its own C++ driver, which never calls Python."""
    import time

    import minionpy

    start = time.process_time()
    minionpy.benchmark("cec", 1, dim, method, year=2017, max_evals=max_evals, dump_results=False)
    return time.process_time() - start


def get_cached(cache, key, function, *arguments):
    if (value := cache.get(key, None)) is None:
        cache.set(key, value := function(*arguments))
    return value


def measure_errors(method, year, dim, max_evals, run_count):
    """Shape (runs, functions)."""
    problems = [getattr(objectives, f"cec{year}")(number, dim) for number in FUNCTIONS[year]]
    settings = {"method": method, "max_evals": max_evals}
    return np.transpose(
        [repeat_search(p, p.bounds, range(run_count), 1, **settings)["fun"] - p.minimum for p in problems]
    )


def rank_runs(errors):
    """Each method's rank on each function, averaged over all combinations of one run of each method."""
    rounded = {
        method: np.vectorize(lambda error: float(f"{error:.7g}") * (error >= 1e-8))(values)
        for method, values in errors.items()
    }
    return pd.DataFrame(
        {
            method: 0.5
            + sum((np.sign(own - other[:, None]).mean((0, 1)) + 1) / 2 for other in rounded.values())
            for method, own in rounded.items()
        }
    )


@pytest.mark.parametrize("evals_per_variable", CASES)
def test_default_rank(evals_per_variable, cache, record_metric):
    tables = {}
    for year, dim, peer_run_count in CASES[evals_per_variable]:
        max_evals = evals_per_variable * dim
        errors = {"auto": measure_errors("auto", year, dim, max_evals, RUN_COUNT)}
        for method in MINION_METHODS:
            arguments = (
                OPTIMIZERS_PYTHON_VARIABLE,
                run_minion,
                year,
                FUNCTIONS[year],
                dim,
                max_evals,
                method,
            )
            key = f"minionpy/{year}-{dim}-{evals_per_variable}-{method}"
            errors[method] = [
                get_cached(cache, f"{key}-{seed}", run_in_peer_interpreter, *arguments, seed)
                for seed in range(1, peer_run_count + 1)
            ]
        tables[f"CEC{year}, {dim}"] = rank_runs(errors)
    for label, table in (tables | {"all": pd.concat(tables)}).items():
        peer_ranks = table.mean().drop("auto").round(2)
        target = peer_ranks.min() if label == "all" else None
        record_metric(f"mean rank, {label}", table["auto"].mean(), target, True, str(peer_ranks.to_dict()))


@pytest.mark.parametrize("dim", [10, 30])
@pytest.mark.parametrize(("method", "entry"), [("jso", "jSO"), ("lsrtde", "L-SRTDE")])
def test_competition_errors(method, entry, dim, data_dir, record_metric):
    reference = pd.read_csv(data_dir / "cec2017_reference_errors.csv", index_col=[0, 2, 1]).sort_index()
    errors = pd.DataFrame(
        measure_errors(method, 2017, dim, 10_000 * dim, max(1, RUN_COUNT * 10 // dim)),
        columns=FUNCTIONS[2017],
    )
    # L-SRTDE's published errors on F29 and F30 cannot be reproduced.
    errors = errors.drop(columns=[29, 30] if method == "lsrtde" else [])
    reference, mean = reference.loc[entry, dim].loc[errors.columns], errors.mean()
    is_within = (mean - reference["mean"]).abs() <= reference["sd"] + 1e-5 * reference["mean"] + 1e-8
    note = "; ".join(
        f"F{k} {mean[k]:.3g} against {reference['mean'][k]:.3g} ± {reference['sd'][k]:.2g}"
        for k in mean.index[~is_within]
    )
    record_metric(f"of {len(mean)} means within one sd", is_within.sum(), note=note)


@pytest.mark.parametrize(("dim", "max_evals"), [(10, 10_000), (30, 6000)])
@pytest.mark.parametrize(("method", "peer"), [("jso", "jSO"), ("lsrtde", "LSRTDE")])
def test_whole_run_speed(method, peer, dim, max_evals, record_metric):
    problems = [objectives.cec2017(number, dim) for number in range(1, 31)]
    fastmeta.minimize(problems[0], method=method, max_evals=1000)
    start = time.process_time()
    for problem in problems:
        fastmeta.minimize(problem, method=method, max_evals=max_evals, rng=0)
    seconds = time.process_time() - start
    peer_seconds = run_in_peer_interpreter(
        OPTIMIZERS_PYTHON_VARIABLE, time_minion_suite, peer, dim, max_evals
    )
    record_metric(
        "x minionpy", peer_seconds / seconds, 3, note=f"{seconds:.3g} s against {peer_seconds:.3g} s"
    )


def count_solved(costs, problem):
    """Within 1e-6 of the minimum, both absolutely and relatively."""
    return int(np.sum(np.array(costs) - problem.minimum <= 1e-6 * min(1, problem.minimum)))


@pytest.mark.parametrize("name", [*DESIGN_PROBLEMS, "gear_train"])
def test_design_problem(name, record_metric):
    problem = objectives.engineering(name)
    results = [fastmeta.minimize(problem, max_evals=DESIGN_EVALS, rng=seed) for seed in range(DESIGN_RUNS)]
    costs = [result.fun if result.constr_violation == 0 else np.inf for result in results]
    record_metric(
        f"of {DESIGN_RUNS} solved", count_solved(costs, problem), 28 if name in DESIGN_PROBLEMS else None
    )


@pytest.mark.parametrize("peer", constrained_peers.PEERS)
def test_design_peer(peer, cache, record_metric):
    pytest.importorskip(peer.split()[0].lower())
    counts = {}
    for name in (*DESIGN_PROBLEMS, "gear_train"):
        problem = objectives.engineering(name)
        arguments = (constrained_peers.measure_best_cost, peer, problem, DESIGN_EVALS)
        costs = [
            get_cached(cache, f"design/{peer}-{name}-{seed}", *arguments, seed)
            for seed in range(DESIGN_PEER_RUNS)
        ]
        counts[name] = count_solved(costs, problem)
    record_metric(f"of {DESIGN_PEER_RUNS * len(counts)} solved", sum(counts.values()), note=str(counts))

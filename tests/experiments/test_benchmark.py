import json

import numba
import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import fastmeta
from fastmeta import benchmark
from fastmeta.cli import main
from fastmeta.experiments import benchmark as experiment
from fastmeta.experiments.execution.cluster import connect_cluster
from fastmeta.objectives import classic
from fastmeta.optimizers import METHODS
from tests.reference.user_algorithm import GaussianSearch

SMALL_OPTIONS = {"dim": 4, "runs": 3, "max_evals": 300, "random_state": 0}


@pytest.fixture(scope="module")
def result():
    return benchmark(
        ["dbo", "pso", "de"], ["F1", "rosenbrock", "F8"], dim=10, runs=12, max_evals=3000, random_state=0
    )


def test_each_run_matches_minimize():
    methods = {name: name for name in METHODS} | {"own": GaussianSearch}
    result = benchmark(methods, "F5", variants="rotated", n_jobs=2, **SMALL_OPTIONS)
    objective = classic("F5", 4, shift=True, rotate=True)
    curves, solutions = result.curves("F5", "rotated"), result.solutions("F5", "rotated")
    for run in result.runs.itertuples():
        expected_run = fastmeta.minimize(objective, method=methods[run.method], max_evals=300, rng=run.seed)
        assert (run.fun, run.nfev) == (expected_run.fun, 300)
        assert np.array_equal(solutions[run.method][run.run], expected_run.x)
        curve = curves[run.method].iloc[run.run].dropna()
        generation_indices = np.searchsorted(expected_run.history_nfev, curve.index + 1e-9) - 1
        assert np.array_equal(curve, expected_run.history[generation_indices])


def test_summary_matches_pandas(result):
    costs = result.runs.groupby(["function", "variant", "method"], sort=False)["fun"]
    expected = costs.agg(["min", "mean", "median", "max", "std"])
    np.testing.assert_allclose(
        result.summary[["best", "mean", "median", "worst", "std"]], expected, rtol=1e-9
    )
    assert (result.summary["nfev"] == 3000).all() and (result.runs["error"] >= 0).all()
    assert result.summary.xs("random", level="method")["rank"].isna().all()


def test_statistics_match_scipy(result):
    errors = result.runs.assign(error=result.runs["error"].clip(lower=1e-8))
    errors = errors.set_index(["variant", "function", "method"]).sort_index()["error"]
    means = errors["shifted"].groupby(["function", "method"]).mean().unstack()[result.methods]
    np.testing.assert_allclose(result.ranks["shifted"], means.rank(axis=1).mean())
    np.testing.assert_allclose(result.friedman.loc["shifted"], stats.friedmanchisquare(*means.T.to_numpy()))
    for (function, variant), tests in result.tests.groupby(["function", "variant"]):
        first, *rivals = (errors[variant, function, method] for method in result.methods)
        oracles = [stats.mannwhitneyu(first, rival) for rival in rivals]
        np.testing.assert_allclose(
            tests["p_holm"], multipletests([o.pvalue for o in oracles], method="holm")[1]
        )
        for test, oracle in zip(tests.itertuples(), oracles, strict=True):
            assert test.verdict == (
                "level" if test.p_holm >= 0.05 else "better" if oracle[0] < 72 else "worse"
            )


def test_origin_bias_is_reported(result):
    assert list(result.ranks["origin_bias"] > 10) == [True, False, False]
    assert "moved for dbo:" in repr(result) and "plain" in repr(result) and "shifted" in repr(result)


def test_evaluation_budgets_are_equal_by_default():
    options = {"methods": ["gwo", "ngo"], "functions": "F1", "population": 10, "generations": 5, "runs": 2}
    assert set(benchmark(**options).runs["nfev"]) == {60}
    assert set(benchmark(**options, equal="generations").runs["nfev"]) == {60, 110}


def test_custom_functions_and_settings_are_accepted():
    bounds = [(-1, 2)] * 2
    functions = {"python": (lambda x: x[0] - 5, bounds), "compiled": (numba.njit(lambda x: x[0] - 5), bounds)}
    functions |= {"never": (lambda x: np.nan, bounds), "objective": classic("F1", 2)}
    result = benchmark(["ga", fastmeta.GA(mutation=0.5)], functions, **SMALL_OPTIONS)
    assert result.methods == ["ga", "ga(mutation=0.5)"]
    assert result.summary.xs("python").equals(result.summary.xs("compiled"))
    assert np.isinf(result.summary.xs("never")["mean"]).all() and len(result.tests) == 4
    assert json.loads(fastmeta.report.of(result).to_json())["summary"]


def test_exception_in_compiled_function_propagates():
    with pytest.raises(ZeroDivisionError):
        benchmark(
            "gwo", {"f": (numba.njit(lambda x: 1.0 / (x[0] - x[0])), [(0, 1)])}, n_jobs=2, **SMALL_OPTIONS
        )


def test_result_is_independent_of_threads_cluster_and_resume(tmp_path, monkeypatch):
    def run_benchmark(**options):
        return benchmark(["dbo", GaussianSearch], "F9", **SMALL_OPTIONS, **options).runs

    expected = run_benchmark(n_jobs=1, resume=tmp_path)
    assert run_benchmark(n_jobs=2).equals(expected)
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=1, **local) as workers,
        connect_cluster(workers.scheduler_address),
    ):
        assert run_benchmark().equals(expected)

    next(tmp_path.glob("*.npz")).unlink()
    calls, repeat_search = [], experiment.repeat_search
    monkeypatch.setattr(
        experiment, "repeat_search", lambda *a, **k: calls.append(1) or repeat_search(*a, **k)
    )
    assert run_benchmark(n_jobs=2, resume=tmp_path).equals(expected) and len(calls) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["gwo", "GWO"]}, "same name"),
        ({"methods": []}, "at least one"),
        ({"functions": [np.sum]}, "by name"),
        ({"functions": {"f": np.sum}}, "pair"),
        ({"variants": ["tilted"]}, "variants"),
        ({"generations": 5}, "not both"),
        ({"equal": "generations"}, "requires generations"),
        ({"population": 2}, "population for dbo"),
        ({"runs": 10**9}, "at most"),
    ],
)
def test_invalid_argument_raises(options, message):
    with pytest.raises(ValueError, match=message):
        benchmark(**SMALL_OPTIONS | options)


def test_command_matches_function(capsys, tmp_path):
    command = ["benchmark", "--methods", "gwo,de", "--functions", "F1", "--dim", "4", "--runs", "3"]
    assert main([*command, "--max-evals", "300", "--json", "--out", str(tmp_path)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [run["fun"] for run in printed["runs"]] == list(
        benchmark(["gwo", "de"], "F1", **SMALL_OPTIONS).runs["fun"]
    )
    assert (tmp_path / "report.html").exists() and len(list(tmp_path.rglob("convergence*.png"))) == 2
    assert main(command) == 0
    assert "Results: shifted" in capsys.readouterr().out
    assert main([*command, "--methods", "wolf"]) == 1
    assert "Unknown method 'wolf'" in capsys.readouterr().err

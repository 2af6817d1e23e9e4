"""The tables and figures of an optimizer paper."""

import importlib.util
import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import fastmeta
from fastmeta import benchmark, report
from fastmeta.cli import main
from fastmeta.experiments.results.benchmark import Benchmark
from fastmeta.report.model import get_by_name
from fastmeta.report.writers.figures import draw_figure
from fastmeta.report.writers.latex import to_latex

SMALL_OPTIONS = {"runs": 2, "max_evals": 100, "baseline": False, "random_state": 0}
requires_cec_files = pytest.mark.skipif(
    not importlib.util.find_spec("opfunu"), reason="needs the CEC data files: pip install opfunu"
)


def create_result(runs_by_function):
    """A result from {function: {method: [(cost, violation), ...]}}, with all minima at 0."""
    outcomes = {}
    for function, runs_by_method in runs_by_function.items():
        for method, runs in runs_by_method.items():
            costs, violations = np.array(runs, float).T
            outcomes[function, "plain", method] = {
                "fun": costs,
                "constr_violation": violations,
                "nfev": np.ones(len(runs)),
                "x": costs[:, None] + 0.5,
            }
    settings = {"tolerance": 1e-8, "runs": len(runs), "max_evals": 1}
    minima = {(function, "plain"): 0.0 for function in runs_by_function}
    return Benchmark(outcomes, list(runs_by_method), minima, list(range(len(runs))), settings)


def create_feasible_runs(start):
    return [(start + index, 0) for index in range(10)]


def test_paper_table_has_means_ranks_marks_and_bold_winners():
    starts = {"f": (0, 100, 0.5), "g": (100, 0, 200)}
    result = create_result(
        {name: dict(zip("abc", map(create_feasible_runs, row), strict=True)) for name, row in starts.items()}
    )
    table = get_by_name(report.of(result).tables, "results")
    assert table.shown.to_numpy().tolist() == [
        ["f", "Mean", "4.50E+00", "1.04E+02", "5.00E+00"],
        ["", "Std", "3.03E+00", "3.03E+00", "3.03E+00"],
        ["", "Rank", "1", "3 (+)", "2 (=)"],
        ["g", "Mean", "1.04E+02", "4.50E+00", "2.04E+02"],
        ["", "Std", "3.03E+00", "3.03E+00", "3.03E+00"],
        ["", "Rank", "2", "1 (-)", "3 (+)"],
        ["All", "+/=/-", "–", "1/0/1", "1/1/0"],
        ["", "Mean rank", "1.50", "2.00", "2.50"],
        ["", "Overall rank", "1", "2", "3"],
    ]
    assert table.bold_cells == [(0, "a"), (3, "b"), (7, "a")]
    assert r"\textbf{4.50E+00}" in to_latex(table)


def test_feasible_runs_outrank_cheaper_infeasible_ones():
    runs = {
        "feasible": create_feasible_runs(50),
        "once_infeasible": [(1, 0.1), *create_feasible_runs(20)[1:]],
        "slightly_infeasible": [(9, 0.001)] * 10,
        "far_infeasible": [(1, 5.0)] * 10,
    }
    result = create_result({"f": runs})
    assert result.summary["rank"].tolist() == [1, 2, 3, 4]
    assert result.summary["feasible"].tolist() == [1, 0.9, 0, 0]
    np.testing.assert_array_equal(result.summary["best"], [50, 21, np.nan, np.nan])
    assert result.tests["verdict"].tolist() == ["worse", "better", "better"]
    assert result.get_best_designs("f").loc["once_infeasible"].tolist() == [21.5, 21, 0]
    assert "21 runs found no feasible point" in result.notes[-1]


@pytest.mark.parametrize(("method_count", "quantile"), [(2, 1.960), (4, 2.569), (8, 3.031)])
def test_critical_difference_matches_demsars_table(method_count, quantile):
    runs = {str(method): [(method, 0)] for method in range(method_count)}
    result = create_result(dict.fromkeys("fghijk", runs))
    expected = quantile * np.sqrt(method_count * (method_count + 1) / 36)
    assert result.compute_critical_difference() == pytest.approx(expected, rel=1e-3)


def test_diagram_joins_only_methods_within_the_critical_difference():
    ax = report.plots.critical_difference({"a": 1.2, "b": 1.9, "c": 2.7, "d": 4.2}, threshold=1.0)
    bars = [line.get_xdata() for line in ax.lines if line.get_linewidth() > 2]
    np.testing.assert_allclose(bars, [(1.2, 1.9), (1.9, 2.7)], atol=0.05)


def test_each_function_has_a_panel_with_distinct_markers():
    result = benchmark(["dbo", "gwo", "pso"], "classic23", dim=3, variants="plain", **SMALL_OPTIONS)
    figures = report.of(result, x_axis="iteration").figures
    pages = [draw_figure(figure) for figure in figures if figure.name.startswith("convergence")]
    panels = [panel for page in pages for panel in page.axes[0].child_axes]
    assert [panel.get_title() for panel in panels] == [f"F{k}" for k in range(1, 24)]
    assert len({(line.get_marker(), line.get_linestyle()) for line in panels[0].lines}) == 3
    assert panels[0].get_xlabel() == "Iteration"
    expected = result.runs.query("function == 'F1' and method == 'gwo'")["error"].median()
    assert panels[0].lines[1].get_ydata()[-1] == pytest.approx(expected)


def test_engineering_suite_reports_feasible_designs():
    result = benchmark(["de", "pso"], "engineering", **SMALL_OPTIONS | {"max_evals": 3000})
    problem = fastmeta.objectives.engineering("pressure_vessel")
    designs = get_by_name(report.of(result).tables, "design_pressure_vessel").frame
    points = designs[list(problem.variable_names)].to_numpy()
    assert (problem.constraints(points) <= 0).all() and (points[:, :2] % 1 == 0).all()
    np.testing.assert_array_equal(problem(points), designs["cost"])
    assert (result.runs["error"] > -1e-6).all()


def test_constraints_apply_to_own_and_classic_functions():
    def compute_constraint(x):
        return 1 - x[0]

    own = (lambda x: x @ x, [(-3, 3)] * 2)
    options = SMALL_OPTIONS | {"max_evals": 1500, "variants": "plain", "dim": 2}
    shared = benchmark("de", {"own": own, "classic": "F1"}, constraints=compute_constraint, **options)
    separate = benchmark("de", {"own": (*own, compute_constraint)}, **options)
    assert shared.runs["fun"].between(1, 1.01).all() and shared.runs["error"].isna().all()
    assert separate.runs.equals(shared.runs[:2])


@requires_cec_files
def test_cec_table_shows_errors():
    result = benchmark("de", "cec2022", **SMALL_OPTIONS)
    table = get_by_name(report.of(result).tables, "results").frame
    assert result.settings["dim"] == 20
    assert table.loc[("F1", "Mean"), "de"] == pytest.approx(result.runs["fun"][:2].mean() - 300)


def test_command_runs_the_ablation_of_a_variant(capsys):
    options = ["--functions", "F1", "--dim", "3", "--runs", "2", "--max-evals", "100", "--json"]
    assert main(["benchmark", "--methods", "dbo+tent+levy,gwo", "--ablation", *options]) == 0
    methods = [row["method"] for row in json.loads(capsys.readouterr().out)["ranks"]]
    assert methods == ["dbo+tent+levy", "dbo", "dbo+tent", "dbo+levy", "gwo"]


@requires_cec_files
def test_paper_example_reports_every_suite(monkeypatch):
    """The example takes minutes, so its runs are shortened and its figures are not drawn."""
    reports = {}
    shortened = {"runs": 2, "generations": 2}
    monkeypatch.setattr(
        fastmeta, "benchmark", lambda *args, **options: benchmark(*args, **options | shortened)
    )
    monkeypatch.setattr(report.Report, "write", lambda self, directory: reports.update({directory: self}))
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "improved_dbo.py"))
    assert len(reports) == 4
    assert all("IDBO" in get_by_name(written.tables, "ranks").frame.index for written in reports.values())

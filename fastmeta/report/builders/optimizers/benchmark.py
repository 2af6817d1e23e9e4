"""The report of a benchmark of optimizers."""

import numpy as np
import pandas as pd

from fastmeta._utils.validation import check_choice
from fastmeta.report.builders.optimizers.figures import X_AXES, build_benchmark_figures
from fastmeta.report.formatting import MISSING_TEXT, format_cell
from fastmeta.report.model import Report, Table
lazy from fastmeta.experiments.results.benchmark import Benchmark

TEST_MARKS = {"better": " (+)", "level": " (=)", "worse": " (-)"}
MAX_DIGITS, MAX_PAPER_DIGITS, DESIGN_DIGITS = 15, 5, 7


def _count_digits(costs: pd.DataFrame, tolerance: float, minimum: int = 4) -> int:
    """Significant digits that show each gap over ``tolerance`` within a column, to two digits of its own."""
    values = np.sort(np.where(np.isfinite(costs), costs, np.nan), axis=0)
    magnitudes = np.abs(values)
    gaps, larger = np.diff(values, axis=0), np.maximum(magnitudes[1:], magnitudes[:-1])
    is_distinct = gaps > tolerance
    digit_counts = np.floor(np.log10(larger[is_distinct])) - np.floor(np.log10(gaps[is_distinct])) + 2
    return int(min(MAX_DIGITS, digit_counts.max(initial=minimum)))


def _format_cost(cost: float, digits: int) -> str:
    # Costs of ordinary size are compared with published optima, such as 263.8958.
    return f"{cost:.{max(digits, 7 if 0.001 <= abs(cost) < 1e7 else 4)}g}"


def _format_cost_table(result: Benchmark) -> pd.DataFrame:
    """A row for each function and method, with each variant's mean ± std, median, best and rank."""
    marks = {
        (row.function, row.variant, row.rival): TEST_MARKS[row.verdict] for row in result.tests.itertuples()
    }
    rows: dict[tuple[str, str], dict[str, object]] = {}
    by_problem = result.summary[["mean", "median", "best"]].groupby(["function", "variant"], sort=False)
    digits = {key: _count_digits(costs, result.settings["tolerance"]) for key, costs in by_problem}
    for (function, variant, method), row in result.summary.iterrows():
        std_text = f" ± {row['std']:.2g}" if row["std"] > 0 else ""
        cells = rows.setdefault((function, method), {"function": function, "method": method})
        texts = {
            name: _format_cost(row[name], digits[function, variant]) for name in ("mean", "median", "best")
        }
        cells[f"{variant}: mean"] = f"{texts['mean']}{std_text}{marks.get((function, variant, method), '')}"
        if len(result.variants) < 3:
            cells |= {f"{variant}: {name}": texts[name] for name in ("median", "best")}
        cells[f"{variant}: rank"] = row["rank"]
    frame = pd.DataFrame(list(rows.values()))
    # Only the first column of a variant needs its name.
    return frame.rename(columns=lambda name: name if name.endswith("mean") else name.rpartition(": ")[2])


def build_rank_table(result: Benchmark) -> Table:
    tests = result.friedman.dropna()
    friedman = "; ".join(f"{variant} p = {p:.2g}" for variant, p in tests["p_value"].items())
    note = "Mean rank over the functions; 1 is best."
    if "origin_bias" in result.ranks:
        note += " origin_bias is how many times larger the error is once the optimum is shifted."
    if friedman:
        note += f" Friedman's test: {friedman}."
    formats = dict.fromkeys(result.variants, ".2f") | {"origin_bias": ".3g"}
    return Table("ranks", result.ranks, "Ranks", note, formats=formats)


def _describe_tests(result: Benchmark) -> str:
    if len(result.methods) < 2:
        return ""
    note = (
        f" {result.methods[0]} is better than (+), level with (=) or worse than (-) the method, by"
        " Wilcoxon's rank-sum test with Holm's correction at 5%."
        f" In ranks and tests, errors below {result.settings['tolerance']:g} are equal."
    )
    if result.runs["error"].isna().any():
        note += " Where the minimum is unknown, errors are measured from the lowest cost of any run."
    return note


def _select_statistics(result: Benchmark, function: str, variant: str) -> pd.DataFrame:
    """The rows that a paper prints for one function, with one column a method."""
    summary = result.summary.xs((function, variant), level=("function", "variant"))
    names = (
        ["best", "mean", "std", "feasible", "rank"] if result.is_design(function) else ["mean", "std", "rank"]
    )
    if (problem := result.problems.get((function, variant))) and problem.is_reported_as_error:
        summary = summary.assign(mean=(summary["mean"] - problem.minimum).clip(lower=0))
    return summary[names].T.rename(index=str.capitalize).rename_axis(index="statistic", columns=None)


def _format_statistics(statistics: pd.DataFrame, tolerance: float, is_design: bool) -> pd.DataFrame:
    """Three significant digits, or up to five where the means are close. More would not fit a page."""
    digits = min(_count_digits(statistics.loc["Mean"].to_frame(), tolerance, minimum=3), MAX_PAPER_DIGITS)
    cost_format = f"#.{max(digits, DESIGN_DIGITS)}g" if is_design else f".{digits - 1}E"
    formats = {"Best": cost_format, "Mean": cost_format, "Std": ".2E", "Feasible": ".0%", "Rank": "g"}
    return statistics.apply(
        lambda row: row.map(lambda value: format_cell(value, formats[row.name])), axis=1
    ).astype(object)


def _build_paper_table(result: Benchmark, variant: str) -> Table:
    """Functions by methods, with the winners in bold, and closing rows that count the tests' verdicts."""
    tests = result.tests[result.tests["variant"] == variant]
    marks = tests.set_index(["function", "rival"])["verdict"].map(TEST_MARKS).to_dict()
    values = {name: _select_statistics(result, name, variant) for name in result.list_functions(variant)}
    frame = pd.concat(values, names=["function"])
    methods, rows, bold_cells = list(frame), list[list[str]](), []
    for function, statistics in values.items():
        texts = _format_statistics(statistics, result.settings["tolerance"], result.is_design(function))
        texts.loc["Rank"] += [marks.get((function, method), "") for method in methods]
        ranks = statistics.loc["Rank"]
        bold_cells += [
            (len(rows) + texts.index.get_loc("Mean"), m) for m in ranks.index[ranks == ranks.min()]
        ]
        rows += [[function * (i == 0), *row] for i, row in enumerate(texts.itertuples())]
    if len(result.methods) > 1:
        counts = {
            rival: "/".join(str((verdicts == verdict).sum()) for verdict in TEST_MARKS)
            for rival, verdicts in tests.groupby("rival")["verdict"]
        }
        mean_ranks = result.ranks[variant].reindex(methods)
        rows.append(["All", "+/=/-", *(counts.get(method, MISSING_TEXT) for method in methods)])
        bold_cells += [(len(rows), method) for method in mean_ranks.index[mean_ranks == mean_ranks.min()]]
        rows.append(["", "Mean rank", *(format_cell(rank, ".2f") for rank in mean_ranks)])
        rows.append(["", "Overall rank", *(format_cell(rank, "g") for rank in mean_ranks.rank())])
    shown = pd.DataFrame(rows, columns=["Function", "Statistic", *methods])
    note = "Final cost over the runs, with the best mean in bold."
    if any(problem.is_reported_as_error for problem in result.problems.values()):
        note += " For a CEC function, the error above its minimum is shown."
    has_variants = len(result.variants) > 1
    return Table(
        f"results_{variant}" if has_variants else "results",
        frame,
        f"Results: {variant}" if has_variants else "Results",
        note + _describe_tests(result),
        shown,
        terminal_rows=len(shown),
        bold_cells=bold_cells,
        rows_per_group=len(next(iter(values.values()))),
    )


def _build_design_table(result: Benchmark, function: str, variant: str) -> Table:
    designs = result.get_best_designs(function, variant)
    feasible_costs = designs["cost"].where(designs["constr_violation"] == 0)
    is_best = feasible_costs <= feasible_costs.min() + result.settings["tolerance"]
    note = "Each method's best run. Violation is the largest constraint value, and 0 at a feasible design."
    problem = result.problems.get((function, variant))
    if problem and result.runs.loc[result.runs["function"] == function, "error"].notna().all():
        note += f" The best known cost is {problem.minimum:.10g}."
    shown = designs.rename(columns={"cost": "Cost", "constr_violation": "Violation"}).rename_axis("Method")
    return Table(
        f"design_{function}" + f"_{variant}" * (variant != "plain"),
        designs,
        f"Best designs: {function}",
        note,
        shown,
        {name: ".0f" if (column % 1 == 0).all() else "#.7g" for name, column in shown.items()}
        | {"Cost": "#.10g", "Violation": ".2g"},
        bold_cells=[(row, "Cost") for row in np.flatnonzero(is_best).tolist()],
    )


def build_benchmark_report(
    result: Benchmark, title: str = "Benchmark of optimizers", x_axis: str | None = None
) -> Report:
    """``x_axis`` is "iteration" or "evaluation"; by default, the one that is equal for all methods."""
    check_choice("x_axis", x_axis, (None, *X_AXES))
    note = f"Final cost, with ± its standard deviation.{_describe_tests(result)}"
    problems = result.summary.index.droplevel("method").unique()
    tables = [
        Table(
            "summary",
            result.summary,
            "Costs",
            note,
            _format_cost_table(result),
            {"rank": "g"},
            terminal_rows=0,
        ),
        *(_build_paper_table(result, variant) for variant in result.variants),
        *(_build_design_table(result, *key) for key in problems if result.is_design(key[0])),
        build_rank_table(result),
        Table("tests", result.tests, "Wilcoxon tests", terminal_rows=0),
        Table("friedman", result.friedman, "Friedman tests", terminal_rows=0),
        Table("runs", result.runs, "Every run", terminal_rows=0),
    ]
    figures = build_benchmark_figures(
        result, x_axis or ("evaluation" if result.settings["max_evals"] else "iteration")
    )
    names = [*result.methods, *problems.get_level_values("function")]
    return Report(title, list(result.notes), tables, figures, dict(result.settings), verbatim=names)

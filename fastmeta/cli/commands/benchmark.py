"""``fastmeta benchmark``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fastmeta.cli.options.common import Runs, split_names
from fastmeta.cli.options.execution import ExperimentOptions
from fastmeta.cli.options.output import OutputOptions
lazy from fastmeta.experiments.benchmark import DEFAULT_METHODS, benchmark
lazy from fastmeta.optimizers.text_form import format_method, split_top_level
lazy from fastmeta.optimizers.variant import build_ablation
lazy from fastmeta.report.builders.optimizers.benchmark import build_benchmark_report
lazy from fastmeta.search.arguments import resolve_optimizer


class XAxis(StrEnum):
    EVALUATION = "evaluation"
    ITERATION = "iteration"


def _parse_methods(text: str | None, ablation: bool) -> Any:
    names = (
        DEFAULT_METHODS
        if text is None
        else [name for name in split_top_level(text.replace("，", ","), ",") if name]
    )
    if not (ablation and names):
        return names
    return build_ablation(names[0]) | {
        format_method(rival): rival for rival in map(resolve_optimizer, names[1:])
    }


def run_benchmark(
    *,
    methods: Annotated[
        str | None,
        Option(
            metavar="NAMES",
            help="Comma-separated names or variants, such as dbo+tent+levy,dbo,gwo; or all. The first is "
            "tested against the rest. "
            "[default: dbo,gwo,woa,ssa,ngo,lshade,cmaes]",
        ),
    ] = None,
    functions: Annotated[
        str | None,
        Option(
            metavar="NAMES",
            help="Such as F1,F5,rastrigin, or a suite: classic23, cec2017, cec2022 or engineering. "
            "[default: F1 to F13]",
        ),
    ] = None,
    variants: Annotated[
        str, Option(metavar="NAMES", help="Any of plain, shifted and rotated.")
    ] = "plain,shifted",
    dim: Annotated[
        int | None, Option(min=1, help="Variables of each function. [default: 30, or 20 for cec2022]")
    ] = None,
    population: Annotated[int | None, Option(min=1, help="By default each method has its own.")] = None,
    max_evals: Annotated[int | None, Option(min=1, help="Evaluations of each run. [default: 15000]")] = None,
    generations: Annotated[
        int | None, Option(min=0, help="Allow population x (generations + 1) evaluations instead.")
    ] = None,
    equal: Annotated[
        str, Option(metavar="UNIT", help="The unit of the equal budget: evaluations or generations.")
    ] = "evaluations",
    tolerance: Annotated[float, Option(min=0, help="Errors below this are equal in ranks and tests.")] = 1e-8,
    ablation: Annotated[
        bool, Option("--ablation", help="Add the first method's base, and each of its strategies alone.")
    ] = False,
    data_directory: Annotated[
        Path | None, Option(metavar="DIR", help="The CEC suite's input_data. Default: opfunu's copy.")
    ] = None,
    x_axis: Annotated[
        XAxis | None, Option(help="Of the convergence curves. Default: the unit of --equal.")
    ] = None,
    runs: Runs = 30,
    execution: ExperimentOptions,
    output: OutputOptions,
) -> None:
    """Compare optimizers on test functions, plain and shifted, at equal evaluations."""
    with execution.start_experiment("Searching") as run_arguments:
        result = benchmark(
            _parse_methods(methods, ablation),
            split_names(functions),
            dim=dim,
            runs=runs,
            population=population,
            generations=generations,
            max_evals=max_evals,
            equal=equal,
            variants=split_names(variants) or (),
            data_directory=data_directory,
            tolerance=tolerance,
            **run_arguments,
        )
    output.emit_report(build_benchmark_report(result, x_axis=x_axis and x_axis.value))

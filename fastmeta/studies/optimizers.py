"""The dung beetle optimizer against four others on test functions, from the DBO-LSSVM study."""

from typing import Any

import pandas as pd

from fastmeta.experiments.benchmark import benchmark
from fastmeta.objectives.suites.classic import resolve_function_id
from fastmeta.studies.results import OptimizerStudy

DEFAULT_RUNS = 30
METHODS = ("dbo", "gwo", "ssa", "woa", "ngo")
FUNCTIONS = tuple(f"F{number}" for number in range(1, 14))
_GWO_MEANS = (
    6.59e-28,
    7.18e-17,
    3.29e-6,
    5.61e-7,
    26.81,
    0.817,
    0.00221,
    -6123,
    0.311,
    1.06e-13,
    0.00449,
    0.0534,
    0.654,
)
PUBLISHED_MEANS = {("gwo", function): mean for function, mean in zip(FUNCTIONS, _GWO_MEANS, strict=True)} | {
    ("woa", "F1"): 1.41e-30
}
NOTES = (
    "Published: DBO against GWO, SSA, WOA and NGO, with 30 members for 500 iterations and 30 runs.",
    "The study's table, and which four functions it used, are lost. All thirteen classic ones are run, in 30 "
    "dimensions, beside the means published for GWO and WOA themselves with these settings.",
    "Ours: random search, the shifted functions, and the ranks at equal evaluations.",
)


def run_study(options: dict[str, Any]) -> OptimizerStudy:
    arguments: dict[str, Any] = options | {"dim": 30, "population": 30, "generations": 500, "tolerance": 1e-8}
    result = benchmark(METHODS, FUNCTIONS, equal="generations", variants=("plain", "shifted"), **arguments)
    equal_cost = benchmark(
        METHODS, FUNCTIONS, equal="evaluations", variants="shifted", baseline=False, **arguments
    )
    rows = []
    for (method, function), mean in PUBLISHED_MEANS.items():
        plain, shifted = (
            result.summary.xs((resolve_function_id(function), variant, method)) for variant in result.variants
        )
        rows.append(
            (method, resolve_function_id(function), mean, *plain[["mean", "std", "median"]], shifted["mean"])
        )
    columns = ["method", "function", "published", "measured", "measured_std", "median", "shifted"]
    published = pd.DataFrame(rows, columns=columns).set_index(columns[:2])
    settings = {"study": "optimizers", "methods": list(METHODS)} | result.settings
    return OptimizerStudy(published, result, equal_cost, settings, [*NOTES, *result.notes])

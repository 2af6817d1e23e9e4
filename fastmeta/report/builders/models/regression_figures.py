"""The figures of a comparison's numeric predictions."""

import pandas as pd

from fastmeta.air.standards import LABELS
from fastmeta.report import plots
from fastmeta.report.builders.models.comparison_figures import (
    MAX_PLOTTED_OUTPUTS,
    describe_first_repeat,
    list_plotted_models,
)
from fastmeta.report.model import Figure
lazy from fastmeta.experiments.results.comparison import Comparison

MAX_PLOTTED_ROWS = 400
MAX_TAYLOR_POINTS = 11


def _build_output_figures(
    result: Comparison, model: str, standard: str | None, output_index: int
) -> list[Figure]:
    def select_output(values: pd.Series | pd.DataFrame) -> pd.Series:
        return values if values.ndim == 1 else values.iloc[:, output_index]

    runs, rows = result.repeats[0], describe_first_repeat(result)
    actual = select_output(result.actual(runs))
    predicted = {name: select_output(result.predicted(name, runs)) for name in result.outcomes}
    target = LABELS.get(str(actual.name), str(actual.name))
    suffix = f" {target}" if result.data.y.ndim > 1 else ""
    row_slice = slice(-MAX_PLOTTED_ROWS, None)
    lines = {name: predicted[name].iloc[row_slice] for name in list_plotted_models(result, model)}
    series_rows = rows if len(actual) <= MAX_PLOTTED_ROWS else f"the last {MAX_PLOTTED_ROWS} of {rows}"
    figures = [
        Figure(
            f"predictions{suffix}",
            lambda ax: plots.series(actual.iloc[row_slice], lines, standard, ylabel=target, ax=ax),
            f"Actual and predicted {target} on {series_rows}.",
            (7, 3.2),
        ),
        Figure(
            f"scatter{suffix}",
            lambda ax: plots.scatter(actual, predicted[model], name=target, ax=ax),
            f"Predicted against actual {target} for {model} on {rows}, with the least-squares line.",
            (4.2, 4.3),
        ),
    ]
    if actual.nunique() > 1:
        points = {name: predicted[name] for name in [*result.models, *result.baselines][:MAX_TAYLOR_POINTS]}
        caption = (
            f"Taylor diagram of {target} on {rows}. Dashed arcs are the centred RMSE, in actual standard "
            "deviations: nearer the star is better."
        )
        figures.append(
            Figure(f"taylor{suffix}", lambda ax: plots.taylor(actual, points, ax=ax), caption, (6, 4.2))
        )
    return figures


def build_prediction_figures(result: Comparison, model: str, standard: str | None) -> list[Figure]:
    indices = range(min(max(1, len(result.data.target.outputs)), MAX_PLOTTED_OUTPUTS))
    return [figure for index in indices for figure in _build_output_figures(result, model, standard, index)]

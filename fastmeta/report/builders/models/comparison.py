"""The report of a comparison."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fastmeta.air.standards import LABELS
from fastmeta.report.builders.models.classification import build_class_figures, build_class_tables
from fastmeta.report.builders.models.comparison_figures import (
    build_curve_figures,
    build_dependence_figures,
    build_error_figure,
    build_importance_figure,
    describe_first_repeat,
)
from fastmeta.report.builders.models.regression_figures import build_prediction_figures
from fastmeta.report.builders.models.scores import find_best_cells, format_scores
from fastmeta.report.formatting import MISSING_TEXT, choose_number_format
from fastmeta.report.model import Report, Table
lazy from fastmeta.experiments.results.class_comparison import ClassComparison
lazy from fastmeta.experiments.results.comparison import Comparison
lazy from fastmeta.experiments.trials import MAX_SCORED_TRAINING_ROWS

# For each task: the metrics of the first table, of the second, and of the training and pooled scores.
_METRICS = {
    "regression": (
        ("mae", "mse", "rmse", "mape", "accuracy"),
        ("ec", "r2", "r"),
        ("mae", "rmse", "mape", "r2"),
    ),
    "classification": (
        ("accuracy", "macro_precision", "macro_recall", "macro_f1"),
        ("kappa", "log_loss", "auc"),
        ("accuracy", "macro_f1", "kappa", "log_loss"),
    ),
}
SIGNIFICANCE_LEVEL = 0.05


def _format_p_value(value: float) -> str:
    return "no test" if np.isnan(value) else "p<0.001" if value < 0.001 else f"p={value:.3f}"


def _format_scores(result: Comparison, summary: pd.DataFrame, metrics: Iterable[str]) -> pd.DataFrame:
    target = result.data.target
    return format_scores(summary, metrics, target.classes is not None or target.class_codes is not None)


def _build_summary_tables(result: Comparison) -> list[Table]:
    run_count, summary, task = len(result.seeds), result.summary, result.data.target.task
    unit = "runs" if result.data.partitioner.split_count == 1 else "folds"
    note = f"Mean ± standard deviation of {run_count} {unit}." if run_count > 1 else "One run."
    note += " The best mean is bold." * (len(summary) > 1)
    if result.controls:
        models_by_control = {
            control: [model for model, model_control in result.controls.items() if model_control == control]
            for control in result.controls.values()
        }
        pairs = "; ".join(
            f"{control} for {', '.join(models)}" for control, models in models_by_control.items()
        )
        note += f" A control spends at least as much arithmetic on random restarts: {pairs}."
    # Two tables, since one would fit neither a terminal nor a page.
    error_metrics, agreement_metrics, _ = _METRICS[task]
    errors = _format_scores(result, summary, error_metrics)
    columns = [metric + suffix for metric in agreement_metrics for suffix in ("", "_std")]
    agreement = summary[[*columns, "seconds", "evaluations"]]
    formatted = format_scores(agreement, [*agreement_metrics, "seconds", "evaluations"])
    cost_note = "The median time of a fit, and the mean number of candidates that its search evaluated."
    title = "Errors on the test rows" if task == "regression" else "Scores on the test rows"
    return [
        Table("summary", summary, title, note, errors, bold_cells=find_best_cells(errors, summary)),
        Table(
            "agreement",
            agreement,
            "Agreement on the test rows, and cost",
            cost_note,
            formatted,
            bold_cells=find_best_cells(formatted, agreement),
        ),
    ]


def _build_subset_tables(result: Comparison) -> list[Table]:
    """The scores on the training rows, and on the folds' test rows together."""
    metrics = _METRICS[result.data.target.task][2]
    training = result.summary.filter(regex="^train_").rename(columns=lambda name: name.removeprefix("train_"))
    training = training.dropna(how="all")
    note = "Scores far better than those on the test rows show overfitting."
    if result.settings["train_rows"] > MAX_SCORED_TRAINING_ROWS:
        note += f" They are on a sample of {MAX_SCORED_TRAINING_ROWS:,} rows."
    tables = [
        Table(
            "training",
            training,
            "Scores on the training rows",
            note,
            _format_scores(result, training, metrics),
        )
    ]
    if len(result.repeats[0]) > 1:
        pooled, note = result.pooled_scores, "Each row is predicted by the fold that held it out."
        tables.insert(
            0,
            Table(
                "pooled",
                pooled,
                "Scores on all folds together",
                note,
                _format_scores(result, pooled, metrics),
            ),
        )
    return tables


def _build_test_table(result: Comparison) -> Table:
    tests, has_classes = result.tests, result.data.target.classes is not None
    # A class target's differences are printed as gains in accuracy, as papers give them.
    factor, spec = (
        (-100, "+z.2f") if has_classes else (1, "+" + choose_number_format(result.summary["mae"], trim=False))
    )
    formatted: dict[str, dict[str, str]] = {model: {} for model in result.models}
    for row in tests.itertuples():
        against = "its control" if row.against == result.controls.get(row.model) else row.against
        mark = "*" if row.p_holm < SIGNIFICANCE_LEVEL else ""
        formatted[row.model][f"vs {against}"] = (
            f"{factor * row.difference:{spec}}{mark} ({_format_p_value(row.p_holm)})"
        )
    order = [f"vs {name}" for name in (result.models[0], "its control", *result.baselines)]
    table = (
        pd.DataFrame(list(formatted.values()), pd.Index(list(formatted), name="Model"))
        .filter(order)
        .fillna(MISSING_TEXT)
    )
    unit = "splits" if result.data.partitioner.is_resampled else "test rows"
    note = (
        f"{'Positive' if has_classes else 'Negative'} is better. "
        "* marks a difference that should hold on new rows like these: "
        f"p < {SIGNIFICANCE_LEVEL} by the {result.test_name} over the {unit}, "
        "with Holm's correction in each column."
    )
    title = "Differences in accuracy (percentage points)" if has_classes else "Differences in MAE"
    return Table("tests", tests, title, note, table)


def _build_importance_table(result: Comparison) -> Table:
    target = result.data.target
    rises = pd.DataFrame(
        {name: rows["rise"].to_numpy() for name, rows in result.importance.groupby("model", sort=False)}
    )
    formatted = rises.set_axis(
        pd.Index([LABELS.get(name, name) for name in result.data.inputs], name="Input")
    )
    formats = dict.fromkeys(formatted, choose_number_format(result.summary[target.loss], trim=False))
    note = (
        f"The rise in test {target.loss_label} when one input is shuffled. "
        "Correlated inputs share or inflate their credit."
    )
    return Table("importance", result.importance, "Permutation importance", note, formatted, formats)


def _build_prediction_table(result: Comparison, model: str) -> Table:
    runs = result.repeats[0]
    parts = [result.actual(runs), *(result.predicted(name, runs) for name in result.outcomes)]
    frame = pd.concat(parts, axis="columns", keys=["actual", *result.outcomes], sort=False)
    if isinstance(result, ClassComparison) and "probabilities" in result.outcomes[model][0]:
        probabilities = result.probabilities(model, runs).add_prefix(f"{model} probability_")
        frame = pd.concat([frame, probabilities], axis="columns")
    if frame.index.nlevels == 1:
        frame = frame.rename_axis(
            frame.index.name
            or ("date" if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) else "row")
        )
    return Table("predictions", frame, f"Predictions on {describe_first_repeat(result)}", terminal_rows=0)


def build_comparison_report(
    result: Comparison,
    title: str = "Comparison of models",
    standard: str | None = None,
    model: str | None = None,
) -> Report:
    """``standard`` names the index whose levels are drawn behind the predictions of an AQI.

    Figures of a single model show ``model``, by default the first. The test rows never choose it.
    """
    result = result.with_baseline()
    model = result.models[0] if model is None else model
    if model not in result.outcomes:
        raise ValueError(f"model must be one of {', '.join(result.outcomes)}; got {model!r}.")
    target, figures = result.data.target, [build_error_figure(result)]
    tables = [*_build_summary_tables(result), *([_build_test_table(result)] if len(result.tests) else [])]
    tables += _build_subset_tables(result)
    if isinstance(result, ClassComparison):
        tables += build_class_tables(result, model)
        figures += build_class_figures(result, model)
    else:
        figures += build_prediction_figures(result, model, standard)
    figures += build_curve_figures(result, model)
    if result.data.y.ndim > 1:
        tables.append(Table("outputs", result.output_scores, "Errors by output", "Means over the runs."))
    if "importance" in result.outcomes[model][0]:
        tables.append(_build_importance_table(result))
        figures += [build_importance_figure(result, model), *build_dependence_figures(result, model)]
    tables += [
        Table("runs", result.runs, "Every run", terminal_rows=0),
        _build_prediction_table(result, model),
    ]
    verbatim = [
        *result.data.inputs,
        target.name,
        *target.outputs,
        *result.settings.get("classes", ()),
        *result.models,
    ]
    return Report(title, list(result.notes), tables, figures, dict(result.settings), verbatim=verbatim)

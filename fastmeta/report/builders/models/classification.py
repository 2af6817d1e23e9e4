"""The tables and figures that only a comparison of classifiers has."""

from typing import Any

import numpy as np
import pandas as pd

from fastmeta.report import plots
from fastmeta.report.builders.models.comparison_figures import describe_first_repeat, list_plotted_models
from fastmeta.report.formatting import format_mean_and_std
from fastmeta.report.model import Figure, Table
lazy from fastmeta.experiments.results.class_comparison import ClassComparison
lazy from fastmeta.report.plots.classes import compute_confusion_size

MAX_PLOTTED_CLASSES = 14
CLASS_HEADINGS = {"precision": "Precision %", "recall": "Recall %", "f1": "F1 %"}


def _format_percentages(scores: pd.DataFrame, metric: str) -> list[str]:
    return format_mean_and_std(100 * scores[metric], 100 * scores[f"{metric}_std"], ".1f")


def _build_size_table(result: ClassComparison) -> Table:
    data = result.data
    train, _, test = data.partition_rows(result.seeds[0])
    subsets: dict[str, Any] = {"rows": slice(None), "train_rows": train, "test_rows": test}
    counts = {
        name: np.bincount(data.y[rows], minlength=len(result.classes)) for name, rows in subsets.items()
    }
    frame = pd.DataFrame(counts, result.classes.rename("class"))
    shown = frame.set_axis(["All rows", "Training rows", "Test rows"], axis="columns").rename_axis("Class")
    return Table("classes", frame, "Rows by class", "The split is the first run's.", shown)


def build_class_tables(result: ClassComparison, model: str) -> list[Table]:
    scores, classes = result.class_scores, result.classes.rename("Class")
    own_scores = scores.loc[model]
    by_metric = {
        heading: _format_percentages(own_scores, metric) for metric, heading in CLASS_HEADINGS.items()
    }
    if own_scores["auc"].notna().any():
        by_metric["AUC"] = format_mean_and_std(own_scores["auc"], own_scores["auc_std"], ".3f")
    names = [name for name in (*result.models, *result.baselines) if name in result.informed_models]
    recalls = pd.DataFrame({name: scores.loc[name, "recall"] for name in names})
    is_best = recalls.round(3).eq(recalls.round(3).max(axis="columns"), axis="index") & (len(names) > 1)
    confusion = result.confusion_matrix(model, result.repeats[0])
    repeat_count = len(result.repeats)
    note = f"Mean ± standard deviation of {repeat_count} repeats, on the test rows." * (repeat_count > 1)
    return [
        _build_size_table(result),
        Table("class_scores", scores, f"Scores by class for {model}", note, pd.DataFrame(by_metric, classes)),
        Table(
            "class_recall",
            recalls,
            "Recall by class (%)",
            f"{note} The best in each row is bold.".strip(),
            pd.DataFrame({name: _format_percentages(scores.loc[name], "recall") for name in names}, classes),
            bold_cells=[(row, names[column]) for row, column in np.argwhere(is_best.to_numpy()).tolist()],
        ),
        Table(
            "confusion",
            confusion,
            f"Confusion matrix of {model}",
            f"Counts on {describe_first_repeat(result)}, with a column for each predicted class.",
            confusion.rename_axis("Actual class"),
        ),
    ]


def _average_roc_curves(curves: dict[Any, pd.DataFrame]) -> np.ndarray:
    """The mean of the classes' curves, whose area is the mean of their areas."""
    points = [curve.to_numpy().T for curve in curves.values()]
    false_rates = np.unique(np.concatenate([rates for rates, _ in points]))
    # A curve rises vertically at a repeated rate, so both ends of each rise are kept.
    grid = np.column_stack([np.nextafter(false_rates, -1), false_rates]).ravel()
    true_rates = np.mean([np.interp(grid, x, y, left=0) for x, y in points], axis=0)
    return np.column_stack([grid.clip(0), true_rates])


def _build_roc_figures(result: ClassComparison, model: str) -> list[Figure]:
    runs, rows, figures = result.repeats[0], describe_first_repeat(result), []
    names = [*list_plotted_models(result, model), *result.baselines]
    by_model = {
        name: curves
        for name in dict.fromkeys(names)
        if name in result.informed_models and (curves := result.roc_curves(name, runs))
    }
    is_binary = len(result.classes) == 2
    if model in by_model and not is_binary and len(result.classes) <= MAX_PLOTTED_CLASSES:
        caption = f"ROC curves of {model} on {rows}, each class against the rest."
        figures.append(
            Figure("roc classes", lambda ax: plots.roc(by_model[model], ax=ax), caption, (4.4, 4.2))
        )
    if by_model:
        positive = result.classes[-1]
        means = {
            name: curves[positive] if is_binary else _average_roc_curves(curves)
            for name, curves in by_model.items()
        }
        caption = f"ROC curves on {rows}, " + (
            f"with {positive} as the positive class." if is_binary else "averaged over the classes."
        )
        figures.append(Figure("roc", lambda ax: plots.roc(means, ax=ax), caption, (4.4, 4.2)))
    return figures


def build_class_figures(result: ClassComparison, model: str) -> list[Figure]:
    runs, rows, class_count = result.repeats[0], describe_first_repeat(result), len(result.classes)
    names = list_plotted_models(result, model)

    def build_confusion_figure(name: str) -> Figure:
        counts = result.confusion_matrix(name, runs)
        accuracy = counts.to_numpy().trace() / counts.to_numpy().sum()
        return Figure(
            "confusion" if name == model else f"confusion {name}",
            lambda ax: plots.confusion_matrix(counts, ax=ax),
            f"Confusion matrix of {name} on {rows} (accuracy {accuracy:.1%}).",
            compute_confusion_size(class_count),
        )

    figures = [
        build_confusion_figure(model),
        *_build_roc_figures(result, model),
        Figure(
            "predictions",
            lambda ax: plots.class_predictions(
                result.actual(runs), result.predicted(model, runs), result.classes, ax=ax
            ),
            f"Actual classes and the predictions of {model} on {rows}.",
            (7, min(1.5 + 0.26 * class_count, 8)),
        ),
    ]
    if len(names) > 1 and class_count <= MAX_PLOTTED_CLASSES:
        recalls = pd.DataFrame(
            {name: 100 * result.class_scores.loc[name, "recall"] for name in result.outcomes if name in names}
        )
        figures.append(
            Figure(
                "class recall",
                lambda ax: plots.class_bars(recalls, ylabel="Recall (%)", ax=ax),
                "The share of each class's test rows that are classified correctly, averaged over the runs.",
                (7, 3.0),
            )
        )
    return [*figures, *map(build_confusion_figure, names[1:])]

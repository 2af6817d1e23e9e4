"""Scores formatted as mean ± standard deviation."""

from collections.abc import Iterable

import pandas as pd

from fastmeta.experiments.statistics.metrics import HIGHER_IS_BETTER
from fastmeta.report.formatting import choose_number_format, flatten_frame, format_mean_and_std

HEADINGS = {
    "mae": "MAE",
    "mse": "MSE",
    "rmse": "RMSE",
    "mape": "MAPE %",
    "accuracy": "Accuracy %",
    "ec": "EC",
    "r2": "R2",
    "r": "R",
    "seconds": "Fit (ms)",
    "evaluations": "Evaluations",
    "epochs": "Epochs",
    "validation_mae": "Validation MAE",
    "validation_accuracy": "Validation accuracy %",
    "macro_precision": "Macro precision %",
    "macro_recall": "Macro recall %",
    "macro_f1": "Macro F1 %",
    "kappa": "Kappa",
    "log_loss": "Log loss",
    "auc": "AUC",
}
_FACTORS = {metric: 100 for metric, heading in HEADINGS.items() if heading.endswith("%")} | {"seconds": 1000}
_FORMATS = {"ec": ".4f", "r2": ".4f", "r": ".4f", "seconds": ",.1f", "evaluations": ",.0f", "epochs": ",.0f"}
_FORMATS |= dict.fromkeys(("kappa", "log_loss", "auc"), ".4f")


def format_scores(
    summary: pd.DataFrame, metrics: Iterable[str], has_class_codes: bool = False
) -> pd.DataFrame:
    """The summary's index, then each of ``metrics`` that has a value in any row.

    With ``has_class_codes``, accuracy is the fraction of correct classes; otherwise it is 1 - MAPE.
    """
    headings = HEADINGS if has_class_codes else HEADINGS | {"accuracy": "100 - MAPE %"}
    formatted = flatten_frame(summary[[]]).rename(columns={"model": "Model"})
    for metric in metrics:
        valid_values = summary[metric].dropna() if metric in summary else pd.Series()
        if valid_values.any() if metric == "evaluations" else len(valid_values):
            factor = _FACTORS.get(metric, 1)
            means = summary[metric] * factor
            stds = summary.get(f"{metric}_std", means * 0) * factor
            spec = _FORMATS.get(metric) or choose_number_format(means, trim=False)
            formatted[headings[metric]] = format_mean_and_std(means, stds, spec)
    return formatted


def find_best_cells(formatted: pd.DataFrame, summary: pd.DataFrame) -> list[tuple[int, str]]:
    """The cells of `format_scores` that show the best mean of a metric, ties as printed included."""
    cells = []
    for metric, heading in [*HEADINGS.items(), ("accuracy", "100 - MAPE %")]:
        if heading in formatted and metric not in ("seconds", "evaluations", "epochs") and len(summary) > 1:
            values = summary[metric] * (-1 if metric in HIGHER_IS_BETTER else 1)
            means = [text.partition(" ")[0] for text in formatted[heading]]
            cells += [(row, heading) for row, mean in enumerate(means) if mean == means[values.argmin()]]
    return cells

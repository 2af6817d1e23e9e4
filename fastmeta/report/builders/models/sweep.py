"""The report of a sweep."""

import itertools

from fastmeta.report import plots
from fastmeta.report.builders.models.scores import format_scores
from fastmeta.report.model import Figure, Report, Table, compute_figure_size
lazy from fastmeta.experiments.sweep import Sweep

MAX_BOXES = 30


def build_sweep_report(result: Sweep, title: str = "Sweep of settings") -> Report:
    summary, run_count = result.summary, result.settings["runs"]
    has_classes, is_validated = "classes" in result.settings, f"validation_{result.loss}" in summary
    metric = "validation_" * is_validated + result.loss
    label = f"{'Validation' if is_validated else 'Test'} {'error rate' if has_classes else 'MAE'}"
    varied_settings = [name for name, values in result.settings["grid"].items() if len(values) > 1]

    def build_heatmap_figure(rows: str, columns: str) -> Figure:
        suffix = " and the other settings" if len(varied_settings) > 2 else ""
        return Figure(
            f"{rows} by {columns}",
            lambda ax: plots.heatmap(result.table(rows, columns, metric), label=label, ax=ax),
            f"{label} by {rows} and {columns}, averaged over {run_count} runs{suffix}.",
            (5.5, 4),
        )

    figures = [build_heatmap_figure(*pair) for pair in itertools.combinations(varied_settings, 2)]
    if len(varied_settings) == 1 and len(summary) <= MAX_BOXES:
        names = [f"{varied_settings[0]} = {value}" for value in result.settings["grid"][varied_settings[0]]]
        errors = dict(zip(names, result.runs[metric].to_numpy().reshape(-1, run_count), strict=True))
        caption = f"{label} of every run (dots), with the median, quartiles and range."
        figures.append(
            Figure(
                "errors",
                lambda ax: plots.boxes(errors, label=label, ax=ax),
                caption,
                compute_figure_size(len(errors)),
            )
        )
    metrics = ["validation_mae", "mae", "rmse", "mape", "accuracy", "r2", "seconds"]
    if has_classes:
        metrics = ["validation_accuracy", "accuracy", "macro_f1", "kappa", "log_loss", "seconds"]
    formatted = format_scores(summary, metrics, has_classes or "class_codes" in result.settings)
    note = f"Mean ± standard deviation of {run_count} runs, on the test rows unless marked as validation."
    tables = [
        Table("summary", summary, "Errors by setting", note, formatted),
        Table("runs", result.runs, "Every run", terminal_rows=0),
    ]
    verbatim = [*result.settings["inputs"], *result.settings["grid"], *result.settings.get("classes", ())]
    return Report(title, list(result.notes), tables, figures, dict(result.settings), verbatim=verbatim)

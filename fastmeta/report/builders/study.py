"""The reports of the published studies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fastmeta.report.builders.models.comparison import build_comparison_report
from fastmeta.report.builders.models.scores import HEADINGS, format_scores
from fastmeta.report.builders.models.sweep import build_sweep_report
from fastmeta.report.builders.optimizers.benchmark import build_benchmark_report, build_rank_table
from fastmeta.report.builders.study_figures import iter_study_figures
from fastmeta.report.formatting import MISSING_TEXT
from fastmeta.report.model import Report, Table, get_by_name
lazy from fastmeta.experiments.hidden_size import HiddenSize
lazy from fastmeta.studies.results import ModelStudy, OptimizerStudy

SPLIT_LABELS = {"chronological": "split by date", "random": "shuffled", "interleaved": "interleaved"}
METRIC_HEADINGS = HEADINGS | {
    "hidden": "Hidden units",
    "components": "Components",
    "f_statistic": "F",
    "p_value": "p",
}
FORMATS = {
    "ec": ".4f",
    "r": ".3f",
    "r2": ".4f",
    "p_value": ".2g",
    "epochs": ".0f",
    "hidden": "g",
    "components": "g",
}
EXTRA_TABLES = {
    "tuned": ("Hyperparameters", "Those of the first run.", ".4g"),
    "regression": (
        "Regression of the grade on the weather",
        "With 95% intervals, on all rows as published: a description, not a test error.",
        ".4f",
    ),
}


def _format_measurement(mean: float, std: float, spec: str) -> str:
    return MISSING_TEXT if np.isnan(mean) else f"{mean:{spec}}" + (f" ± {std:{spec}}" if std > 0 else "")


def _build_published_table(study: ModelStudy) -> Table:
    rows = []
    for (model, metric), row in study.published.iterrows():
        row, spec = row * (100 if METRIC_HEADINGS[metric].endswith("%") else 1), FORMATS.get(metric, ".2f")
        measured_cells = (
            _format_measurement(row[column], row[f"{column}_std"], spec)
            for column in ("measured", "other_split")
        )
        rows.append(
            (model, METRIC_HEADINGS[metric], _format_measurement(row["published"], 0, ".6g"), *measured_cells)
        )
    headings = [
        "Model",
        "Measure",
        "Published",
        *(f"Ours, {SPLIT_LABELS[split]}" for split in study.paper.splits),
    ]
    note = f"Mean ± standard deviation of {len(study.comparison.seeds)} runs. " + (
        "The tables below use the interleaved split, as published."
        if study.paper.splits[0] == "interleaved"
        else "The study does not say whether it shuffles, so both are shown; the tables below split by date."
    )
    title = "Published and measured" + " (not comparable)" * (study.comparable is False)
    return Table("published", study.published, title, note, pd.DataFrame(rows, columns=headings))


def _build_hidden_size_table(choice: HiddenSize) -> Table:
    summary, metric = choice.summary, choice.metric
    validation_scores = summary.filter([f"validation_{metric}", f"validation_{metric}_std"])
    formatted_validation = format_scores(
        validation_scores.rename(columns=lambda name: name.removeprefix("validation_")), [metric]
    )
    formatted = format_scores(summary, dict.fromkeys([metric, "mae", "r"])).add_prefix("Test ")
    formatted.insert(1, f"Validation {HEADINGS[metric]}", formatted_validation[HEADINGS[metric]])
    note = f"{choice.notes[-1]} A quarter of the training rows validate, and the test errors have no say."
    return Table(
        "hidden",
        summary,
        "Hidden size, with no search",
        note,
        formatted.rename(columns={"Test hidden": "Hidden units"}),
    )


def _iter_step_tables(study: ModelStudy) -> Iterator[Table]:
    for name, frame in study.tables.items():
        title, note, spec = EXTRA_TABLES[name]
        yield Table(name, frame, title, note, formats=dict.fromkeys(frame, spec))
    if study.hidden is not None:
        yield _build_hidden_size_table(study.hidden)
    if study.trainers is not None:
        summary = study.trainers.summary
        formatted = format_scores(summary, ["mae", "rmse", "mape", "r", "epochs", "seconds"])
        note = "Test errors, which choose nothing, with no search. trainbr never holds out validation rows."
        yield Table("trainers", summary, "Trainers", note, formatted.rename(columns={"Model": "Trainer"}))
    for name, sweep in study.sweeps.items():
        table = get_by_name(build_sweep_report(sweep).tables, "summary")
        note = "The grid is ours, and changes no setting above. Errors are on the test rows unless marked."
        title = f"Sweep of {' and '.join(sweep.settings['grid'])}"
        terminal_rows = table.terminal_rows if len(table.frame) <= 20 else 0
        yield replace(table, name=f"sweep_{name}", title=title, note=note, terminal_rows=terminal_rows)


def build_model_study_report(study: ModelStudy) -> Report:
    main_report = build_comparison_report(study.comparison)
    other_split_title = f"Errors on the test rows, {SPLIT_LABELS[study.paper.splits[1]]}"
    other_summary = get_by_name(build_comparison_report(study.other_split).tables, "summary")
    tables = [
        _build_published_table(study),
        *main_report.tables,
        *_iter_step_tables(study),
        replace(other_summary, name="other_split", title=other_split_title, terminal_rows=0),
    ]
    figures = [get_by_name(main_report.figures, "errors"), *iter_study_figures(study)]
    values = {"comparable": study.comparable, "chosen_hidden": study.hidden and study.hidden.hidden}
    return Report(
        f"The {study.paper.model} study", list(study.notes), tables, figures, dict(study.settings), values
    )


def build_optimizer_study_report(study: OptimizerStudy) -> Report:
    main_report = build_benchmark_report(study.benchmark)
    ranks = get_by_name(main_report.tables, "ranks")
    details = [replace(table, terminal_rows=0) for table in main_report.tables if table is not ranks]
    note = "Mean final costs; compare them on a logarithmic scale. shifted has the optimum moved."
    published = Table(
        "published",
        study.published,
        "Published and measured",
        note,
        formats=dict.fromkeys(study.published, ".4g"),
    )
    means = study.benchmark.summary["mean"].unstack("method", sort=False).reset_index()
    equal_cost = study.equal_cost
    equal_ranks = replace(
        build_rank_table(equal_cost),
        name="equal_cost",
        title=f"Ranks at {equal_cost.settings['max_evals']:,} evaluations each",
    )
    tables = [
        published,
        Table("means", means, "Mean final cost", formats=dict.fromkeys(means.columns[2:], ".3g")),
        replace(ranks, title="Ranks at equal iterations"),
        equal_ranks,
        *details,
    ]
    return Report(
        "The study of optimizers", list(study.notes), tables, main_report.figures, dict(study.settings)
    )

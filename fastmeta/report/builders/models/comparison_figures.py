"""The figures that comparisons of regressors and of classifiers share."""

from typing import Any

from fastmeta.air.standards import LABELS
from fastmeta.report import plots
from fastmeta.report.model import Figure, compute_figure_size
lazy from fastmeta.experiments.results.class_comparison import ClassComparison
lazy from fastmeta.experiments.results.comparison import Comparison
lazy from fastmeta.report.plots.panels import compute_grid_size

MAX_BARS = 20
MAX_PLOTTED_MODELS = 6
MAX_PLOTTED_OUTPUTS = 6
MAX_DEPENDENCE_PANELS = 9


def describe_first_repeat(result: Comparison) -> str:
    """The rows that the figures of predictions show."""
    return "the first run's test rows" if len(result.repeats[0]) == 1 else "all folds' test rows"


def list_plotted_models(result: Comparison, featured_model: str) -> list[str]:
    return list(dict.fromkeys([featured_model, *result.models]))[:MAX_PLOTTED_MODELS]


def build_error_figure(result: Comparison) -> Figure:
    if isinstance(result, ClassComparison):
        # The majority class is so far from the others that it would flatten their boxes.
        names, metric, factor, label = result.informed_models, "accuracy", 100, "Test accuracy (%)"
    else:
        names, metric, factor, label = list(result.outcomes), "mae", 1, "Test MAE"
    values = {name: [factor * outcome[metric] for outcome in result.outcomes[name]] for name in names}
    caption = f"{label} of every run (dots), with the median, quartiles and range."
    muted = [name for name in values if name not in result.models]
    return Figure(
        "errors",
        lambda ax: plots.boxes(values, label=label, muted=muted, ax=ax),
        caption + " Controls and baselines are grey." * bool(muted),
        compute_figure_size(len(values)),
    )


def _build_search_figure(result: Comparison, models: list[str]) -> Figure:
    curves, label = (
        {model: result.search_curves(model) for model in models},
        result.outcomes[models[0]][0]["search_cost"],
    )
    return Figure(
        f"search {models[0]}",
        lambda ax: plots.convergence(curves, ylabel=label, ax=ax),
        f"The search of {', '.join(models)}: median best cost on the scaled training rows, in a band that "
        "holds the middle half of the runs.",
        (4.8, 3.2) if len(models) > 2 else (3.7, 2.8),
    )


def build_curve_figures(result: Comparison, featured_model: str) -> list[Figure]:
    """The searches that minimise the same cost are overlaid."""
    models_by_cost: dict[str, list[str]] = {}
    for model in result.models:
        if key := result.outcomes[model][0].get("search_cost_key"):
            models_by_cost.setdefault(key, []).append(model)
    figures = [_build_search_figure(result, models) for models in models_by_cost.values()]
    if networks := [model for model in result.models if result.training_curves(model)]:
        model = featured_model if featured_model in networks else networks[0]
        label = "Loss (scaled)" if result.data.target.classes is None else "Cross-entropy"
        figures.append(
            Figure(
                "training",
                lambda ax: plots.training(result.training_curves(model), ylabel=label, ax=ax),
                f"The training of {model} in its first run. The test curve has no influence on it.",
                (6.5, 3.2),
            )
        )
    return figures


def build_importance_figure(result: Comparison, model: str) -> Figure:
    largest_rises = result.importance.loc[model].nlargest(MAX_BARS, "rise").rename(index=LABELS)
    label = f"Rise in test {result.data.target.loss_label} when shuffled"
    return Figure(
        "importance",
        lambda ax: plots.bars(largest_rises["rise"], largest_rises["rise_std"], xlabel=label, ax=ax),
        f"Permutation importance for {model}: mean and standard deviation over the runs.",
        compute_figure_size(len(largest_rises)),
    )


def build_dependence_figures(result: Comparison, model: str) -> list[Figure]:
    """One figure for all classes, or one for each output, since outputs may have different units."""
    tables = list(result.partial_dependence(model).items())[:MAX_DEPENDENCE_PANELS]
    target = result.data.target

    def build_figure(name: str, columns: slice, label: str) -> Figure:
        curves = {LABELS.get(input_name, input_name): table.iloc[:, columns] for input_name, table in tables}
        return Figure(
            name,
            lambda ax: plots.partial_dependence(curves, ylabel=label, ax=ax),
            f"Partial dependence for {model} in its first run: the mean prediction on training rows when one "
            "input is set to each value. It describes the model, not a cause.",
            compute_grid_size(len(curves)),
        )

    if not tables:
        return []
    if target.classes is not None:
        return [
            build_figure(
                "dependence",
                slice(-1 if len(target.classes) == 2 else 0, None),
                _label_probability(target.classes),
            )
        ]
    outputs: list[str] = (target.outputs or [target.name])[:MAX_PLOTTED_OUTPUTS]
    return [
        build_figure(
            "dependence" + f" {output}" * (len(outputs) > 1),
            slice(index, index + 1),
            LABELS.get(output, output),
        )
        for index, output in enumerate(outputs)
    ]


def _label_probability(classes: Any) -> str:
    return f"Probability of {classes[-1]}" if len(classes) == 2 else "Probability"

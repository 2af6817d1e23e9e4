"""Scores of predicted classes. Classes are indices from 0, and the definitions are scikit-learn's."""

import numpy as np
lazy from scipy import stats

from fastmeta._utils.array_types import Floats, Ints

CLASS_METRICS = (
    "accuracy",
    "error_rate",
    "macro_precision",
    "macro_recall",
    "macro_f1",
    "kappa",
    "log_loss",
    "auc",
)
MIN_PROBABILITY = float(np.finfo(np.float64).eps)


def count_confusions(actual: Ints, predicted: Ints, class_count: int) -> Ints:
    """The confusion matrix: a row for each actual class, and a column for each predicted one."""
    counts = np.bincount(actual * class_count + predicted, minlength=class_count**2)
    return counts.reshape(class_count, class_count)


def compute_class_scores(confusion: Ints) -> dict[str, Floats]:
    """Each class's precision, recall and F1: NaN if it is neither actual nor predicted, else 0 for 0 / 0."""
    hits, actual_counts, predicted_counts = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    mask = np.where(actual_counts + predicted_counts, 1.0, np.nan)
    return {
        "precision": mask * hits / np.maximum(predicted_counts, 1),
        "recall": mask * hits / np.maximum(actual_counts, 1),
        "f1": mask * 2 * hits / np.maximum(actual_counts + predicted_counts, 1),
    }


def compute_class_aucs(actual: Ints, class_scores: Floats) -> Floats:
    """The area under each class's one-against-rest ROC curve; NaN if ``actual`` has only one of the sides."""
    row_count, class_count = class_scores.shape
    positives = np.bincount(actual, minlength=class_count)
    ranks = stats.rankdata(class_scores, axis=0)[np.arange(row_count), actual]
    wins = np.bincount(actual, ranks, class_count) - positives * (positives + 1) / 2
    pair_counts = positives * (row_count - positives)
    return np.divide(wins, pair_counts, out=np.full(class_count, np.nan), where=pair_counts > 0)


def score_classes(
    actual: Ints,
    predicted: Ints,
    class_count: int,
    probabilities: Floats | None = None,
    decision_values: Floats | None = None,
) -> dict[str, float]:
    """`CLASS_METRICS`. Log loss needs ``probabilities``, and AUC those or ``decision_values``."""
    confusion = count_confusions(actual, predicted, class_count)
    accuracy = float(confusion.trace() / len(actual))
    chance = float(confusion.sum(axis=0) @ confusion.sum(axis=1) / len(actual) ** 2)
    metrics = {"accuracy": accuracy, "error_rate": 1 - accuracy}
    for name, values in compute_class_scores(confusion).items():
        metrics[f"macro_{name}"] = float(np.nanmean(values))
    metrics["kappa"] = (accuracy - chance) / (1 - chance) if chance < 1 else np.nan
    metrics["log_loss"] = metrics["auc"] = np.nan
    if probabilities is not None:
        likelihoods = probabilities[np.arange(len(actual)), actual]
        metrics["log_loss"] = float(-np.log(likelihoods.clip(MIN_PROBABILITY)).mean())
    class_scores = decision_values if probabilities is None else probabilities
    if class_scores is not None and not np.isnan(aucs := compute_class_aucs(actual, class_scores)).all():
        metrics["auc"] = float(np.nanmean(aucs))
    return metrics

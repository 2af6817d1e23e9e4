"""The choice of a network's hidden size by the square-root rule, on validation rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from fastmeta._utils.validation import check_choice, check_integer
from fastmeta.experiments.statistics.classification import CLASS_METRICS
from fastmeta.experiments.statistics.metrics import METRICS
from fastmeta.experiments.sweep import Sweep, sweep


@dataclass(repr=False, eq=False)
class HiddenSize(Sweep):
    """A sweep of hidden sizes. ``hidden`` is the one with the best mean ``metric`` on the validation rows."""

    metric: str

    @property
    def hidden(self) -> int:
        (size,) = self.best(self.metric).values()
        return int(size)

    def best(self, metric: str | None = None) -> dict[str, Any]:
        """The choice as arguments for ``set_params``."""
        return super().best(metric or self.metric)


def hidden_sizes(inputs: int, outputs: int = 1) -> range:
    """The integers from √(inputs + outputs) + 1 to √(inputs + outputs) + 10."""
    root = math.sqrt(check_integer("inputs", inputs, 1) + check_integer("outputs", outputs, 1))
    return range(math.ceil(root) + 1, math.floor(root) + 11)


def choose_hidden(
    model: Any,
    X: Any,
    y: Any,
    *,
    sizes: Iterable[int] | None = None,
    metric: str | None = None,
    validation_size: float = 0.25,
    **options: Any,
) -> HiddenSize:
    """Fit a network with each hidden size, and choose the best on rows held out of the training rows.

    ``model`` is a fastmeta network, or a pipeline that holds one. ``sizes`` defaults to `hidden_sizes` of X
    and y, and ``metric`` to the MAE or the error rate. The other arguments are `sweep`'s. Test errors are
    reported, but do not affect the choice.
    """
    params = model.get_params() if hasattr(model, "get_params") and not isinstance(model, type) else {}
    keys = [key for key in params if key.rpartition("__")[2] == "hidden"]
    if len(keys) != 1:
        raise ValueError(f"model must have one parameter named hidden, as BP() does; got {model!r}.")
    has_classes = is_classifier(model)
    metric = metric or ("error_rate" if has_classes else "mae")
    check_choice("metric", metric, CLASS_METRICS if has_classes else METRICS)
    if not validation_size:
        raise ValueError(
            f"validation_size must be above 0, to select on validation rows; got {validation_size!r}."
        )
    if sizes is None:
        output_count = len(set(np.ravel(y))) if has_classes else math.prod(np.shape(y)[1:])
        sizes = hidden_sizes(math.prod(np.shape(X)[1:]), output_count)
    result = sweep(model, {keys[0]: sizes}, X, y, validation_size=validation_size, **options)
    notes = [note for note in result.notes if not note.startswith("Lowest validation")]
    choice = HiddenSize(result.runs, result.summary, result.combinations, result.settings, notes, metric)
    notes.append(f"Best validation {metric.upper()}: {choice.hidden} hidden units.")
    return choice

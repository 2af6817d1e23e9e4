"""What a fitted model chose, for the report of ``fastmeta fit``."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fastmeta.air.standards import LABELS
from fastmeta.report.model import Table


def describe_fitted_model(model: Any, inputs: Sequence[str]) -> tuple[list[str], list[Table]]:
    """Notes and tables on an automatic model's members and inputs; none for any other model."""
    if not hasattr(model, "timed_out_"):
        return [], []
    notes = [
        *["The rows are a time series, so the errors are on contiguous folds."] * model.time_ordered_,
        *["--max-time was reached. A longer fit may have lower errors."] * model.timed_out_,
    ]
    members = pd.DataFrame(model.members_)
    if members["output"].nunique() == 1:
        members = members.drop(columns="output")
    error = "log loss" if hasattr(model, "classes_") else "RMSE"
    importances = pd.DataFrame({"input": inputs, "importance": model.feature_importances_})
    importances = importances.sort_values("importance", ascending=False, ignore_index=True)
    return notes, [
        Table(
            "members",
            members,
            "What it chose",
            f"The error is each member's {error} on training rows that it was not fitted to.",
            formats={"weight": ".2f"},
        ),
        Table(
            "importance",
            importances,
            "Which inputs matter",
            "Each input's share of the variation in the predictions.",
            importances.replace({"input": dict(LABELS)}),
            formats={"importance": ".1%"},
            terminal_rows=20,
        ),
    ]

"""The report of a saved model's predictions."""

from typing import Any

import pandas as pd

from fastmeta.report.model import Report, Table


def build_prediction_report(predictions: pd.DataFrame, metadata: dict[str, Any], title: str) -> Report:
    """``predictions`` is from `air.tasks.predictions`, and ``metadata`` from the model file."""
    notes = []
    if {"task", "target"} <= metadata.keys():
        target = metadata["target"]
        names = ", ".join(map(str, target)) if isinstance(target, list | tuple) else target
        notes.append(f"Predicted {names} ({metadata['task']}).")
    if metadata.get("task") == "next-day":
        notes.append("Each date is the day predicted, from the inputs of the day before.")
    notes += predictions.attrs["notes"]
    formats = {
        name: ".3f" for name in predictions if str(name).removeprefix("new_").startswith("probability_")
    }
    table = Table("predictions", predictions, formats=formats, terminal_rows=20)
    return Report(title, notes, [table], settings=metadata, verbatim=list(predictions))

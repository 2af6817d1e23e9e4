"""Options that select the target, the inputs and the weights."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from typer import Option
lazy import pandas as pd

from fastmeta.cli.options.common import split_names
lazy from fastmeta.air.source import DataSource
lazy from fastmeta.air.task_selection import select_task
lazy from fastmeta.experiments.tasks.task import Task


class TaskName(StrEnum):
    NEXT_DAY = "next-day"
    SAME_DAY = "same-day"
    REGRESSION = "regression"
    CLASSIFICATION = "classification"


@dataclass(frozen=True)
class TaskOptions:
    task_name: Annotated[
        TaskName | None,
        Option(
            "--task",
            help="Default: next-day for dated air-quality data, and classification for a target of text. "
            "Classification of the AQI predicts the next day's grade.",
            show_default=False,
        ),
    ] = None
    targets: Annotated[
        list[str] | None,
        Option(
            "--target", metavar="COLUMN", help="The column to predict, or several: A,B. Default: the AQI."
        ),
    ] = None
    inputs: Annotated[
        str | None,
        Option("--inputs", metavar="A,B,...", help="The input columns. Default: all suitable ones."),
    ] = None
    weights: Annotated[
        str | None,
        Option("--weights", metavar="COLUMN", help="The column with each row's weight in training."),
    ] = None

    def load_frame(self, source: DataSource) -> pd.DataFrame:
        return source.load_for_target(
            *(name for text in self.targets or () for name in split_names(text) or ())
        )

    def build_task(self, frame: pd.DataFrame) -> Task:
        # A column's own name may contain a comma.
        targets = [
            name
            for text in self.targets or ()
            for name in ([text] if text in frame else split_names(text) or ())
        ]
        return select_task(frame, self.task_name, targets, split_names(self.inputs), self.weights)

"""The default inputs of air-quality models, and their display names."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from fastmeta.air.reading.names import WEATHER
from fastmeta.air.standards import LABELS
from fastmeta.experiments.tasks.inputs import MIN_COVERAGE
from fastmeta.experiments.tasks.task import format_columns

# The columns that each daily mean makes redundant. Next to it they mostly add to a network's overfitting.
_REDUNDANT_WEATHER = {
    "temp": ("temp_max", "temp_min"),
    "humidity": ("humidity_min",),
    "pressure": ("pressure_max", "pressure_min"),
    "wind_speed": ("wind_max", "wind_gust", "wind_level"),
}


def format_labels(columns: Iterable[Any]) -> str:
    """Format ``columns`` for a message, with display names such as PM2.5."""
    return format_columns(columns, LABELS)


def list_weather_inputs(frame: pd.DataFrame) -> list[str]:
    """List the weather columns, except the extremes of a quantity whose daily mean ``frame`` has."""
    means = [key for key in _REDUNDANT_WEATHER if key in frame and frame[key].notna().mean() >= MIN_COVERAGE]
    return [key for key in WEATHER if not any(key in _REDUNDANT_WEATHER[mean] for mean in means)]

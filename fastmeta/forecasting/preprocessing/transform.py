"""The scale on which a series is modelled, and the bounds of its forecasts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# The gain in log-likelihood for each step that logarithms must bring.
MIN_LOG_GAIN = 0.005
# A series is bounded at an extreme if this fraction of its values is within BOUND_TOLERANCE of its range.
MIN_BOUND_FRACTION, BOUND_TOLERANCE = 0.03, 0.002


@dataclass
class ValueTransform:
    """Standardizes values, or their logarithms if the changes of a positive series grow with its level."""

    log_floor: float | None
    """None for no logarithm. Below this value the logarithm is continued by its tangent."""
    offset: float
    scale: float
    lower_bound: float
    upper_bound: float

    @classmethod
    def fit(cls, values: np.ndarray, lags: list[int]) -> Self:
        """Fit to ``values``, which may be NaN. The likelihood is that of the changes over ``lags``."""
        present = values[~np.isnan(values)]
        low, high = float(present.min()), float(present.max())
        log_floor = None
        if low > 0 and high > low:
            logs = np.log(values)
            gains = [
                np.log(_compute_mean_change(values, lag) / _compute_mean_change(logs, lag))
                for lag in lags
                if lag < len(values) // 2
            ]
            log_floor = low / 2 if np.mean(gains) - np.nanmean(logs) > MIN_LOG_GAIN else None
        is_bounded = [
            np.sum(np.abs(present - extreme) <= BOUND_TOLERANCE * (high - low))
            >= max(MIN_BOUND_FRACTION * len(present), 5)
            and high > low
            for extreme in (low, high)
        ]
        # A positive series may cross zero if it is still falling.
        is_falling = np.median(present[-len(present) // 5 :]) < np.quantile(present, 0.2)
        is_positive = low >= 0 and (log_floor is not None or not is_falling)
        lower_bound = low if is_bounded[0] else 0.0 if is_positive else -np.inf
        modelled = present if log_floor is None else np.log(present)
        scale = float(modelled.std()) if high > low else max(abs(high), 1.0)
        return cls(log_floor, float(modelled.mean()), scale, lower_bound, high if is_bounded[1] else np.inf)

    def apply(self, values: np.ndarray) -> np.ndarray:
        if (floor := self.log_floor) is not None:
            values = np.log(np.maximum(values, floor)) + np.minimum(values / floor - 1, 0)
        return (values - self.offset) / self.scale

    def invert(self, scaled: np.ndarray) -> np.ndarray:
        values = scaled * self.scale + self.offset
        if (floor := self.log_floor) is None:
            return values
        return np.exp(np.clip(values, np.log(floor), 700)) + floor * np.minimum(values - np.log(floor), 0)

    def compute_slope(self, scaled: np.ndarray) -> np.ndarray:
        """The derivative of `invert`, up to a constant factor."""
        return np.ones_like(scaled) if self.log_floor is None else np.exp(np.clip(scaled, -6, 6) * self.scale)

    def clip_forecasts(self, forecasts: np.ndarray, history: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Clip ``forecasts`` (..., n_origins, n_leads) to each bound that ``history`` has not yet crossed."""
        lower, upper = np.fmin.accumulate(history)[origins, None], np.fmax.accumulate(history)[origins, None]
        margin = 0.0 if self.log_floor else 0.1 * self.scale
        lower = np.where(lower < self.lower_bound - margin, -np.inf, np.fmin(lower, self.lower_bound))
        upper = np.where(upper > self.upper_bound + margin, np.inf, np.fmax(upper, self.upper_bound))
        return np.clip(forecasts, lower, upper)


def _compute_mean_change(values: np.ndarray, lag: int) -> float:
    changes = np.abs(values[lag:] - values[:-lag])
    return max(float(np.nansum(changes)) / max(int(np.count_nonzero(~np.isnan(changes))), 1), 1e-300)

"""The expanding windows of a backtest, one for each fit."""

from typing import NamedTuple

import pandas as pd


class BacktestWindow(NamedTuple):
    """The data for one fit and its forecasts, which are issued on the rows from ``train_count`` - 1."""

    history: pd.DataFrame
    """It ends on the window's last row of issue, so no later outcome can leak."""
    exogenous: pd.DataFrame | None
    """Inputs that are known in advance. They end on the window's last target row."""
    train_count: int


def build_windows(
    history: pd.DataFrame,
    exogenous: pd.DataFrame | None,
    max_horizon: int,
    first_test_row: int,
    refit_every: int | None,
) -> list[BacktestWindow]:
    """A window for every ``refit_every`` rows from ``first_test_row``, or a single one for None.

    The latest window is first, since starting the longest fits first balances the threads' load.
    """
    step, windows = refit_every or len(history), []
    for start in reversed(range(first_test_row, len(history), step)):
        stop = min(start + step, len(history)) - 1
        known_ahead = None if exogenous is None else exogenous.iloc[: stop + max_horizon]
        windows.append(BacktestWindow(history.iloc[:stop], known_ahead, start))
    return windows

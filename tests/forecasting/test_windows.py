import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from fastmeta.forecasting.windows import build_windows


@given(st.integers(1, 49), st.none() | st.integers(1, 60), st.integers(1, 7))
def test_each_row_of_issue_is_in_exactly_one_window(first_test_row, refit_every, max_horizon):
    table = pd.DataFrame({"value": range(60)})
    windows = build_windows(table[:50], table, max_horizon, first_test_row, refit_every)
    issue_rows = [
        row for window in windows[::-1] for row in range(window.train_count - 1, len(window.history))
    ]
    assert issue_rows == list(range(first_test_row - 1, 49))
    assert all(len(window.exogenous) == len(window.history) + max_horizon for window in windows)

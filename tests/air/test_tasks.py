import numpy as np
import pandas as pd
import pytest

from fastmeta import air
from fastmeta.air import tasks


@pytest.fixture
def city():
    return air.simulated_city(60)


def test_next_day_pairs_calendar_days_and_never_crosses_a_gap(city):
    days = city.drop(city.index[20:25])[::-1]
    task = tasks.next_day(days)
    assert task.y.index.equals(city.index[1:20].append(city.index[26:]))
    before = city.loc[task.y.index - pd.Timedelta(days=1)]
    assert np.array_equal(task.X, before[task.X.columns])
    assert np.array_equal(task.baselines["Persistence"], before["aqi"])
    assert np.array_equal(task.y, city.loc[task.y.index, "aqi"])
    assert "53 of 55 rows" in task.notes[-1]


def test_next_day_inputs_are_independent_of_the_target_day(city):
    changed = city.copy()
    changed.iloc[-1] += 100
    assert tasks.next_day(changed).X.equals(tasks.next_day(city).X)


def test_same_day_has_the_formula_baseline_and_its_note(city):
    task = tasks.same_day(city)
    assert list(task.X) == list(air.POLLUTANTS)
    assert task.baselines["Formula"].tolist() == task.y.tolist()
    assert "re-learns a formula and forecasts nothing" in task.notes[1]


def test_another_countrys_index_gets_no_formula(city):
    city.attrs["standard"] = None
    assert list(tasks.same_day(city).baselines) == ["Linear"]


def test_a_sparse_column_is_dropped_instead_of_its_rows(city):
    city.loc[city.index[5:], "co"] = np.nan
    task = tasks.same_day(city.assign(rank=1.0))
    assert len(task.y) == 60 and not {"co", "rank"} & set(task.X) and "missing: CO" in task.notes[-1]
    with pytest.raises(ValueError, match=r"Too few rows: 5 of 60.*CO"):
        tasks.same_day(city, inputs=["pm25", "co"])


@pytest.mark.parametrize(
    ("build_task", "cause"),
    [
        (lambda city: tasks.same_day(city, inputs=["aqi"]), "is the target"),
        (lambda city: tasks.same_day(city[["aqi"]]), "No column is left"),
        (lambda city: tasks.next_day(city, "ozone"), "no column 'ozone'"),
        (lambda city: tasks.next_day(city.reset_index()), "needs a date"),
        (lambda city: tasks.next_day(pd.concat([city, city[:1]])), "2021-01-01 has several"),
        (lambda city: tasks.next_day(city[::2]), "Too few rows"),
        (lambda city: tasks.regression(city.assign(y="high"), "y"), "numbers, but has 'high'"),
        (lambda city: tasks.regression(city.assign(x=np.inf), "aqi"), "'x' holds an infinite"),
    ],
)
def test_bad_input_is_named(city, build_task, cause):
    with pytest.raises(ValueError, match=cause):
        build_task(city)


def test_extremes_of_the_weather_are_inputs_only_without_its_mean(city):
    assert {"temp", "temp_max", "rain"} & set(tasks.next_day(city).X) == {"temp", "rain"}
    assert {"temp_max", "temp_min"} <= set(tasks.next_day(city.drop(columns="temp")).X)

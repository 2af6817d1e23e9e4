"""The forecaster's accuracy, coverage and speed on real histories.

Every model is fitted on the first 70% of the days and tested on the rest. AutoETS needs
STATSFORECAST_PYTHON, the Python of an environment with statsforecast. Peers' forecasts are kept in
pytest's cache: --cache-clear makes them anew.
"""

import functools
import os
import timeit

import numpy as np
import pandas as pd
import pytest

from bench import air_sites, forecast_peers
from fastmeta import air
from fastmeta.air.forecasting.history import prepare_history
from fastmeta.air.forecasting.screening import Fault, screen_history

NEXT_DAY_TARGETS = {
    "Chengdu": 0.89,
    "Beijing": 0.81,
    "Xi'an": 0.82,
    "Xi'an, weather": 0.69,
    "Contest city, weather": 0.69,
}
HORIZONS = (1, 2, 3)


@pytest.fixture(scope="module")
def cases(data_dir):
    return air_sites.load_cases(data_dir)


@pytest.fixture(scope="module")
def get_forecasts(cases):
    """get_forecasts(refit_every): the scorable forecasts of every case, in one table."""

    @functools.cache
    def run_backtest(refit_every):
        histories, weather = ({name: case[part] for name, case in cases.items()} for part in (0, 1))
        result = air.backtest(histories, weather, neighbors=False, refit_every=refit_every, random_state=0)
        assert not result.failed
        return result.forecasts.dropna(subset=["actual", "persistence"])

    return run_backtest


def compute_relative_mae(forecasts, column="aqi"):
    """MAE as a fraction of persistence's, by site and horizon."""
    errors = forecasts[[column, "persistence"]].sub(forecasts["actual"], axis=0).abs()
    totals = errors.groupby([forecasts["site"], forecasts["horizon"]], sort=False).sum()
    return (totals[column] / totals["persistence"]).unstack().loc[forecasts["site"].unique()]


def compute_peer_relative_mae(forecasts, cases, forecast_case):
    """``forecast_case(name, train_count)`` gives a peer's table for one case. It is scored on our days."""
    parts = []
    for name, days in forecasts.groupby("site", sort=False):
        start = cases[name][0].index[0]
        train_count = len(pd.date_range(start, cases[name][0].index[-1])) * 7 // 10
        table = np.array(forecast_case(name, train_count))
        parts.append(
            days.assign(peer=table[(days["issued"] - start).dt.days + 1 - train_count, days["horizon"] - 1])
        )
    return compute_relative_mae(pd.concat(parts), "peer")


def load_or_compute(request, key, compute):
    key = f"forecast/{key.encode().hex()}"
    if (value := request.config.cache.get(key, None)) is None:
        request.config.cache.set(key, value := compute())
    return value


@pytest.mark.parametrize("refit_every", [None, 90], ids=["one_fit", "refits"])
def test_forecast_error(get_forecasts, record_metric, refit_every):
    own_mae, linear = (
        compute_relative_mae(get_forecasts(refit_every), column) for column in ("aqi", "linear")
    )
    for name, row in own_mae.iterrows():
        note = f"day 2 {row[2]:.3f}, day 3 {row[3]:.3f}; linear regression {linear.loc[name, 1]:.3f}"
        record_metric(f"of persistence, {name}", row[1], NEXT_DAY_TARGETS.get(name), at_most=True, note=note)
    for day in HORIZONS:
        record_metric(
            f"of persistence, mean, day {day}", own_mae[day].mean(), note=f"linear {linear[day].mean():.3f}"
        )


@pytest.mark.parametrize("refit_every", [None, 90], ids=["one_fit", "refits"])
def test_forecast_coverage(get_forecasts, record_metric, refit_every):
    for day, days in get_forecasts(refit_every).groupby("horizon"):
        inside = days["actual"].between(days["lower"], days["upper"])
        by_site = inside.groupby(days["site"]).mean()
        record_metric(
            f"covered, day {day}",
            inside.mean(),
            0.76,
            note=f"sites {by_site.min():.3f} to {by_site.max():.3f}",
        )
        record_metric(f"covered, day {day}", inside.mean(), 0.84, at_most=True)
        record_metric(
            f"covered in winter, day {day}", inside[days["date"].dt.month.isin([12, 1, 2])].mean(), 0.72
        )
        brier = days[["p_polluted", "p_climatology"]].sub(days["actual"] > 100, axis=0).pow(2).mean()
        record_metric(
            f"Brier score, day {day}", brier["p_polluted"], note=f"climatology {brier['p_climatology']:.4f}"
        )


def test_forecast_accepts_real_episodes(cases, record_metric):
    """Days on which the AQI doubles to above 200: dust storms, fireworks and sudden haze."""
    is_accepted, has_fault = [], []
    for history, _ in cases.values():
        days = prepare_history(history)
        faults = screen_history(days, days.attrs["standard"]).faults
        is_episode = (days["aqi"] > 200) & (days["aqi"] > 2 * days["aqi"].shift())
        is_accepted.extend(faults.loc[is_episode, "aqi"] == Fault.NONE)
        has_fault.extend(faults[days["aqi"].notna()].any(axis=1))
    record_metric("of sudden episodes accepted", np.mean(is_accepted), 0.95, note=f"{len(is_accepted)} days")
    record_metric("of days with a rejected value", np.mean(has_fault), 0.01, at_most=True)


def test_forecast_after_particle_outage(cases, record_metric):
    """Both PM columns are blank on every tenth test day, whose AQI then comes from the gases."""
    parts = []
    for name in ("Chengdu", "Beijing", "Xi'an"):
        history = cases[name][0].copy()
        outages = history.index[len(history) * 3 // 4 :: 10]
        history.loc[outages, ["pm25", "pm10"]] = np.nan
        history.loc[outages, "aqi"] = air.sub_indices(history, history.attrs["standard"]).max(axis=1)
        forecasts = air.backtest(history, days=1, refit_every=None, random_state=0).forecasts
        parts.append(forecasts[forecasts["issued"].isin(outages)].dropna(subset=["actual", "persistence"]))
    days = pd.concat(parts)
    errors = days[["aqi", "persistence"]].sub(days["actual"], axis=0).abs().mean()
    record_metric("MAE", errors["aqi"], note=f"persistence {errors['persistence']:.1f}; {len(days)} days")
    record_metric("covered", days["actual"].between(days["lower"], days["upper"]).mean(), 0.76)


def record_peer_comparison(record_metric, peer, own_mae, peer_mae):
    for day in HORIZONS:
        wins = f"lower on {(own_mae < peer_mae)[day].sum()} of {len(own_mae)}"
        note = f"{own_mae[day].mean():.3f} against {peer_mae[day].mean():.3f}; {wins}"
        record_metric(
            f"of {peer}'s MAE, day {day}",
            own_mae[day].mean() / peer_mae[day].mean(),
            1,
            at_most=True,
            note=note,
        )


def test_forecast_against_boosting(get_forecasts, cases, record_metric, request):
    def forecast_with_boosting(name, train_count):
        return load_or_compute(
            request,
            f"boosting {name}",
            lambda: forecast_peers.forecast_with_boosting(*cases[name], train_count).tolist(),
        )

    record_peer_comparison(
        record_metric,
        "boosting",
        compute_relative_mae(get_forecasts(None)),
        compute_peer_relative_mae(get_forecasts(None), cases, forecast_with_boosting),
    )


def test_forecast_against_auto_ets(get_forecasts, cases, record_metric, request):
    if not (python := os.environ.get("STATSFORECAST_PYTHON")):
        pytest.skip("needs STATSFORECAST_PYTHON")

    def forecast_with_ets(scale, name, train_count):
        return load_or_compute(
            request,
            f"ets {name}",
            lambda: forecast_peers.forecast_with_auto_ets(cases[name][0], train_count, python),
        )[scale]

    plain, log = (
        compute_peer_relative_mae(get_forecasts(None), cases, functools.partial(forecast_with_ets, s))
        for s in ("plain", "log")
    )
    # The peer gets whichever scale did better on each case's test days.
    record_peer_comparison(
        record_metric, "AutoETS", compute_relative_mae(get_forecasts(None)), np.minimum(plain, log)
    )


def test_forecast_from_one_year(get_forecasts, cases, record_metric):
    """The same test days, with only the 365 days before them to learn from."""
    parts = []
    for name, days in get_forecasts(None).groupby("site", sort=False):
        (history, weather), start = cases[name], days["date"].min()
        year = history[start - pd.Timedelta(days=365) :]
        result = air.backtest(year, weather, test_start=start, refit_every=None, random_state=0)
        parts.append(result.forecasts.dropna(subset=["actual", "persistence"]).assign(site=name))
    for day, column in compute_relative_mae(pd.concat(parts)).items():
        record_metric(
            f"of persistence, worst, day {day}",
            column.max(),
            1,
            at_most=True,
            note=f"mean {column.mean():.3f}",
        )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("days", [1, 3])
def test_forecast_fit_speed(data_dir, compare_speed, record_metric, days):
    history = air.read(data_dir / "chengdu_official_2014_2022.csv")[:2922]

    def fit_forecaster():
        air.Forecaster(days, random_state=0).fit(history)

    compare_speed(
        fit_forecaster,
        {"scikit-learn": lambda: forecast_peers.fit_scikit_learn_ensemble(history, days)},
        2,
        rounds=2,
    )
    record_metric(
        "seconds for eight years", min(timeit.repeat(fit_forecaster, number=1, repeat=2)), 2, at_most=True
    )

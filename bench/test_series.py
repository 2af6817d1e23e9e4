"""Forecasts of any series, regional forecasts and today's hours: accuracy, coverage and speed in CPU time.

Every model is fitted once, on the first 70% of the steps. FASTMETA_SERIES_PYTHON names an interpreter with
statsforecast and lightgbm, and FASTMETA_CHRONOS_PYTHON one with chronos-forecasting. Their results are kept
in pytest's cache. FASTMETA_SITE_COUNT, by default 200, sets the larger region of the scaling benchmark.
"""

import functools
import json
import os
import time

import numpy as np
import pandas as pd
import pytest

from bench import series_cases, series_peers
from bench.peer_interpreter import run_in_peer_interpreter
from fastmeta import SeriesForecaster, air

CHRONOS_STRIDE = 8


def measure_cpu_seconds(function):
    start = time.process_time()
    return function(), time.process_time() - start


@pytest.fixture(scope="module")
def cases(data_dir):
    return series_cases.load_series(data_dir)


@pytest.fixture(scope="module")
def run_backtest(cases):
    """run_backtest(name): the forecasts from the case's origins, and the seconds to fit and backtest."""

    @functools.cache
    def run_case(name):
        case = cases[name]
        series, forecaster = case.table[case.target], SeriesForecaster(case.horizon, random_state=0, n_jobs=1)
        SeriesForecaster(2).backtest(series[:100], refit_every=None)  # loads the kernels
        result, seconds = measure_cpu_seconds(
            lambda: forecaster.backtest(
                series, test_start=series.index[case.train_count], refit_every=None, issue_every=case.stride
            )
        )
        return result.forecasts[: case.actual.size], seconds

    return run_case


def load_peer_results(request, variable, function, case, stride=1):
    path = request.config.cache.mkdir("series") / f"{function.__name__}_{case.target}.json"
    if not path.exists():
        arguments = case.values, case.train_count, case.origins[::stride], case.horizon, case.seasons
        path.write_text(json.dumps(run_in_peer_interpreter(variable, function, *arguments)))
    return json.loads(path.read_text())


def compute_mae(forecasts, actual):
    return np.nanmean(np.abs(np.reshape(np.asarray(forecasts), actual.shape) - actual))


def test_series_against_simple_forecasts(cases, run_backtest, record_metric):
    for name, case in cases.items():
        forecasts = run_backtest(name)[0]
        errors = {
            model: compute_mae(forecasts[model], case.actual)
            for model in ("forecast", "naive", "seasonal_naive", "linear")
        }
        note = (
            ", ".join(f"{model} {error:.4g}" for model, error in errors.items())
            + f"; {len(case.origins)} origins"
        )
        record_metric(
            f"of seasonal naive, {name}", errors["forecast"] / errors["seasonal_naive"], 1, True, note
        )
        scored = forecasts.dropna(subset="actual")
        coverage = scored["actual"].between(scored["lower"], scored["upper"]).mean()
        record_metric(f"covered, {name}", coverage, 0.76 if coverage < 0.8 else 0.84, at_most=coverage >= 0.8)


def test_series_against_peers(cases, run_backtest, record_metric, request):
    ratios = []
    for name, case in cases.items():
        peers = {}
        for function in (series_peers.forecast_with_statsforecast, series_peers.forecast_with_lightgbm):
            peers |= load_peer_results(request, "FASTMETA_SERIES_PYTHON", function, case)
        forecasts, seconds = run_backtest(name)
        errors = pd.Series(
            {peer: compute_mae(result["forecasts"], case.actual) for peer, result in peers.items()}
        )
        own_error = compute_mae(forecasts["forecast"], case.actual)
        ratios.append(own_error / errors.min())
        record_metric(f"of the best peer, {name}", ratios[-1], note=str(errors.round(3).to_dict()))
        rivals = errors.index[errors <= max(1.05 * own_error, errors.min())]
        rival = min(rivals, key=lambda peer: peers[peer]["seconds"])
        record_metric(f"x {rival}, {name}", peers[rival]["seconds"] / seconds, 5, note=f"{seconds:.2f} s")
    record_metric("of the best peer's MAE, mean", np.mean(ratios), 0.95, at_most=True)


def test_series_against_chronos(cases, run_backtest, record_metric, request):
    for name, case in cases.items():
        (result,) = load_peer_results(
            request, "FASTMETA_CHRONOS_PYTHON", series_peers.forecast_with_chronos, case, CHRONOS_STRIDE
        ).values()
        own = run_backtest(name)[0]["forecast"].to_numpy().reshape(case.actual.shape)[::CHRONOS_STRIDE]
        own_error, error = (
            compute_mae(table, case.actual[::CHRONOS_STRIDE]) for table in (own, result["forecasts"])
        )
        record_metric(
            f"of Chronos-2, {name}",
            own_error / error,
            note=f"{own_error:.4g} against {error:.4g}; {len(own)} origins",
        )


@pytest.mark.parametrize("case", ["region", "one_year", "distant"])
def test_regional_error(data_dir, record_metric, case):
    if case == "distant":
        sites = air.read_sites(data_dir / "cities10_daily_2022_2025.csv")
    else:
        sites = series_cases.load_region(data_dir)
    options = {"days": 1, "refit_every": None, "random_state": 0}
    if case == "one_year":
        sites, options = (
            {name: days["2015-02-20":] for name, days in sites.items()},
            options | {"test_start": "2016-02-20"},
        )
    result = air.backtest(sites, **options)
    assert not result.failed
    days = result.forecasts.dropna(subset=["actual", "persistence"])
    errors = (
        days[["aqi", "alone", "persistence"]].sub(days["actual"], axis=0).abs().groupby(days["site"]).mean()
    )
    regional, alone = (errors[name] / errors["persistence"] for name in ("aqi", "alone"))
    target = 0.81 if case == "region" else alone.mean()
    record_metric(
        "of persistence, mean", regional.mean(), target, at_most=True, note=f"alone {alone.mean():.4f}"
    )
    record_metric(
        "of alone, worst site", (regional / alone).max(), 1.01 if case == "region" else None, at_most=True
    )
    record_metric("covered", days["actual"].between(days["lower"], days["upper"]).mean(), 0.76)


def test_regional_time_is_linear_in_sites(record_metric):
    """Simulated sites of 150 days. Each site uses at most 24 neighbours, so 20 sites use 19."""
    counts = 20, int(os.environ.get("FASTMETA_SITE_COUNT", "200"))
    sites = [
        (f"site {seed}", air.simulated_city(150, seed)[["aqi", *air.POLLUTANTS]]) for seed in range(counts[1])
    ]
    forecast_sites = functools.partial(air.forecast_sites, forecaster=air.Forecaster(1, 0), n_jobs=1)
    forecast_sites(dict(sites[:2]))
    small, large = (
        measure_cpu_seconds(functools.partial(forecast_sites, dict(sites[:count])))[1] for count in counts
    )
    note = f"{small:.1f} s for {counts[0]} sites, {large:.1f} s for {counts[1]}"
    record_metric("time per site, large over small", large / counts[1] / (small / counts[0]), 1.3, True, note)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_first_hours_error(data_dir, record_metric):
    """Dongsi at noon on every eleventh test day. The file is read once, as if it ended at that hour."""
    path = data_dir / "prsa_dongsi.csv"
    days, hours = air.read(path), air.read(path, hourly=True)[list(air.POLLUTANTS)]
    forecaster, rows = air.Forecaster(1, random_state=0).fit(days[: len(days) * 7 // 10]), []
    mornings = hours[hours.index.hour < 12].groupby(lambda time: time.normalize())
    means, lasts, account = mornings.mean(), mornings.last(), air.account(days)
    for end in range(len(days) * 7 // 10, len(days), 11):
        history = days[:end]
        account.last = account.last_row = f"{history.index[-1]:%Y-%m-%d}"
        without_hours = forecaster.predict(history).iloc[0]
        columns = {name: [table[name][: end + 1].tolist() for table in (means, lasts)] for name in hours}
        numbers = (means.index[: end + 1] - pd.Timestamp(0)).days.tolist()
        account.attach_to(history).attrs["first_hours"] = json.dumps(
            {"hour_count": 12, "days": numbers, "columns": columns}
        )
        history.attrs["last_hour"] = f"{days.index[end]:%Y-%m-%d} 11:00"
        forecast = forecaster.predict(history).iloc[0]
        rows.append((days["aqi"].iloc[end], without_hours["aqi"], *forecast[["aqi", "lower", "upper"]]))
    actual, without_hours, updated, lower, upper = pd.DataFrame(rows).dropna().to_numpy().T
    note = f"{compute_mae(without_hours, actual):.1f} without the hours; {len(actual)} days"
    record_metric("MAE of today's AQI at noon", compute_mae(updated, actual), note=note)
    record_metric("covered", np.mean((lower <= actual) & (actual <= upper)))

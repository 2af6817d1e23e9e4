"""Air quality: reading files, the official index, forecasts and backtests."""

lazy from fastmeta.air import tasks
lazy from fastmeta.air.forecasting.backtest import Backtest, backtest
lazy from fastmeta.air.forecasting.forecaster import Forecaster
lazy from fastmeta.air.forecasting.sites import forecast_sites
lazy from fastmeta.air.index import aqi, levels, sub_indices
lazy from fastmeta.air.reading.columns import find_column
lazy from fastmeta.air.reading.daily import check_for_modelling, read, read_sites, read_weather
lazy from fastmeta.air.reading.names import WEATHER
lazy from fastmeta.air.simulate import simulated_city
lazy from fastmeta.air.standards import POLLUTANTS, STANDARDS
lazy from fastmeta.io.account import Account, account
lazy from fastmeta.io.table import read_table

__all__ = [
    "POLLUTANTS",
    "STANDARDS",
    "WEATHER",
    "Account",
    "Backtest",
    "Forecaster",
    "account",
    "aqi",
    "backtest",
    "check_for_modelling",
    "find_column",
    "forecast_sites",
    "levels",
    "read",
    "read_sites",
    "read_table",
    "read_weather",
    "simulated_city",
    "sub_indices",
    "tasks",
]

"""Forecasts of the daily AQI, and backtests of them."""

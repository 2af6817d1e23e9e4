"""The reports of forecasts and backtests."""

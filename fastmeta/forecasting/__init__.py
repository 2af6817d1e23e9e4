"""Building blocks for forecasting any series: the ensemble, its calibration, baselines and backtests."""

"""The reports of comparisons, sweeps, fits and predictions."""

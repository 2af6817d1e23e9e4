"""Linear regression: the estimator, and the solvers that other models share."""

"""AutoRegressor and AutoClassifier: searched kernels, networks and linear models, stacked."""

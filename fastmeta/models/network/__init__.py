"""The network estimators."""

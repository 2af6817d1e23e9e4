"""Hyperparameter tuning for any model: a space of named parameters, searched by any method."""

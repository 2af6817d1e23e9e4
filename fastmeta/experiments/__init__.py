"""Repeated runs: metrics, splits, comparisons and their statistics."""

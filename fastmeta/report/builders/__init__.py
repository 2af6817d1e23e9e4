"""Functions that build a ``Report`` from a result."""

"""Functions that write a ``Report`` to a terminal or to files."""

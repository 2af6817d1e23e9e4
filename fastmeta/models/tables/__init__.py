"""Input tables with category columns and missing cells, and their encoding as finite floats."""

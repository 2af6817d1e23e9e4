"""One reader for each file format. Each returns grids."""

"""The data of an experiment: its inputs, its target, and the rows of each run."""

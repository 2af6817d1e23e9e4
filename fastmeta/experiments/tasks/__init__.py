"""Tasks from any table: input selection, baselines and predictions."""

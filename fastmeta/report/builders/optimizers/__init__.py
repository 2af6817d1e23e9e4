"""The reports of benchmarks of optimizers."""

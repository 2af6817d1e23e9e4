"""Array-level operators from which the optimizers are composed."""

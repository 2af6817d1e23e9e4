"""Running independent tasks, and resuming them."""

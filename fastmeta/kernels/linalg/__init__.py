"""Dense linear algebra whose results do not depend on a thread count."""

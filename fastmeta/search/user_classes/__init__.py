"""Adapters that run a user's ask/tell class, or subclass of a built-in method, in the search loop."""

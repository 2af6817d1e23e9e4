"""The standard test problems."""

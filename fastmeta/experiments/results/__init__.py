"""The objects that experiments return."""

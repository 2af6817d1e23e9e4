"""Constraints: parsing them, evaluating them inside the loop, and projecting candidates onto equalities."""

"""Slow, plain NumPy versions of the methods: the oracles of the tests."""

"""Kernel functions and solvers of the least-squares support vector machine."""

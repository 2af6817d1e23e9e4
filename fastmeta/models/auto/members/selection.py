"""The members that a table gets."""

import functools

import numpy as np

from fastmeta.models.auto.members.discriminant import fit_discriminant_member
from fastmeta.models.auto.members.kernel import fit_kernel_member
from fastmeta.models.auto.members.linear import fit_logistic_member, fit_mean, fit_ridge_member
from fastmeta.models.auto.members.network import fit_relu_network_member, fit_smooth_network_member
from fastmeta.models.auto.problem import Member, Problem
from fastmeta.models.lssvm.learnt.members import MEMBERS, select_members
from fastmeta.models.lssvm.learnt.table import build_table

MIN_RIDGE_ROWS, MIN_KERNEL_ROWS, MIN_NETWORK_ROWS = 3, 6, 30
MAX_RELU_ROWS, MAX_RELU_INPUTS = 500, 20
MAX_DISCRIMINANT_SIZE = 100_000  # classes times inputs squared
# Exact 0/1 targets let the evidence gain without limit from the pure regions, at the boundaries' expense.
LABEL_JITTER = 0.15
# On a series the evidence rewards following the errors, unless the rows are this far apart.
SERIES_THINNING = 8


def select_baseline(problem: Problem) -> tuple[str, Member]:
    """Return the member that is fitted whatever the time limit."""
    is_trivial = len(problem.X) < MIN_RIDGE_ROWS or not np.ptp(problem.Y, axis=0).any()
    return ("mean", fit_mean) if is_trivial else ("ridge", fit_ridge_member)


def select_kernel_members(problem: Problem) -> dict[str, Member]:
    """Return the LSSVMs by name, the most valuable first."""
    if len(problem.X) < MIN_KERNEL_ROWS or select_baseline(problem)[1] is fit_mean:
        return {}
    specs = select_members(build_table(problem.X, problem.Y, problem.weights))
    settings: dict[str, dict] = {name: {"spec": spec} for name, spec in specs.items()}
    if problem.has_classes():
        composite = MEMBERS["composite"]
        settings = {"composite": {"spec": composite, "jitter": LABEL_JITTER}}
        if "warped" in specs:
            settings["warped"] = {"spec": specs["warped"]._replace(robust=False), "jitter": LABEL_JITTER}
        settings |= {"sharp composite": {"spec": composite}, "isotropic": {"spec": specs["isotropic"]}}
    if problem.is_ordered:
        settings["thinned"] = {"spec": MEMBERS["composite"], "thinning": SERIES_THINNING}
    return {name: functools.partial(fit_kernel_member, **values) for name, values in settings.items()}


def select_other_members(problem: Problem) -> dict[str, Member]:
    """Return the discriminant, logistic and network members by name, the fastest first."""
    (row_count, input_count), members = problem.X.shape, dict[str, Member]()
    if row_count < MIN_KERNEL_ROWS or select_baseline(problem)[1] is fit_mean:
        return members
    if problem.has_classes():
        if problem.Y.shape[1] * input_count**2 <= MAX_DISCRIMINANT_SIZE:
            for name, is_quadratic, removes_skew in (
                ("linear discriminant", False, False),
                ("quadratic discriminant", True, False),
                ("unskewed discriminant", True, True),
            ):
                members[name] = functools.partial(
                    fit_discriminant_member, is_quadratic=is_quadratic, removes_skew=removes_skew
                )
        members["logistic"] = fit_logistic_member
    if row_count >= MIN_NETWORK_ROWS:
        members["network"] = fit_smooth_network_member
        if not problem.has_classes() and row_count <= MAX_RELU_ROWS and input_count <= MAX_RELU_INPUTS:
            members["relu network"] = fit_relu_network_member
    return members

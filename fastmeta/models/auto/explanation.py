"""Which inputs a fitted stack depends on, and its summary as text."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastmeta._utils.array_types import Floats, Ints

MIN_PROBE_ROWS, MAX_PROBE_ROWS, MAX_PROBE_PAIRS = 16, 256, 2048
MAX_LISTED_INPUTS, MIN_LISTED_IMPORTANCE = 10, 0.005


def compute_importances(
    evaluate_stacks: Callable[[Floats], list[Floats]], probes: Floats, sources: Ints, source_count: int
) -> Floats:
    """Return each source column's total Sobol effect by Jansen's estimator, as a share of their sum.

    ``sources`` has the source of each column of ``probes``. A source's columns are taken together from each
    of two other rows, so that neither point is a training row, which a kernel may have memorized.
    """
    rng, distinct_sources = np.random.default_rng(0), np.unique(sources)
    if not len(distinct_sources):
        return np.zeros(source_count)
    pair_count = min(MAX_PROBE_ROWS, max(MIN_PROBE_ROWS, MAX_PROBE_PAIRS // len(distinct_sources)))
    base, *donors = (probes[np.resize(rng.permutation(len(probes)), pair_count)] for _ in range(3))
    effects = []
    for batch in np.array_split(distinct_sources, -(-len(distinct_sources) * pair_count // MAX_PROBE_PAIRS)):
        points = np.concatenate(
            [np.where(sources == source, rows, base) for rows in donors for source in batch]
        )
        first, second = np.split(np.array(evaluate_stacks(points)), 2, axis=1)
        effects.append(np.square(first - second).reshape(len(first), len(batch), -1).sum(axis=2))
    importances = np.zeros(source_count)
    importances[distinct_sources] = _normalize_shares(np.hstack(effects)).sum(axis=0)
    return _normalize_shares(importances)


def _normalize_shares(values: Floats) -> Floats:
    totals = values.sum(axis=-1, keepdims=True)
    return values / np.where(totals > 0, totals, 1.0)


def format_summary(
    members: list[dict[str, Any]],
    errors: list[tuple[str, float]],
    error_name: str,
    importances: list[tuple[str, float]],
    notes: list[str],
) -> str:
    """``errors`` has each output's name and its stack's error, and ``importances`` each input's share."""
    width, lines = max(len(member["member"]) for member in members) + 2, []
    for output, (output_name, error) in enumerate(errors):
        lines += [f"{output_name}:"] * (len(errors) > 1)
        lines.append(f"{'member':<{width}}weight{error_name:>11}")
        lines += [
            "{member:<{width}}{weight:6.2f}{error:11.4g}  {description}".format(width=width, **member)
            for member in sorted(members, key=lambda member: (-member["weight"], member["error"]))
            if member["output"] == output
        ]
        lines += [f"{'stack':<{width}}{1:6.2f}{error:11.4g}", ""]
    lines += ["The errors are on held-out training rows, which also chose the settings.", *notes]
    ranked = sorted(importances, key=lambda item: -item[1])[:MAX_LISTED_INPUTS]
    listed = [f"{name} {share:.0%}" for name, share in ranked if share >= MIN_LISTED_IMPORTANCE]
    return "\n".join([*lines, f"Inputs that matter: {', '.join(listed) or 'none'}."])

"""A published study's data, results and settings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Paper:
    name: str
    model: str
    """The model that the study proposes."""
    city: tuple[str, str]
    """In English and in Chinese."""
    periods: tuple[tuple[str, str], ...]
    """The first and last day of each period."""
    published_values: dict[tuple[str, str], float]
    """By model and metric."""
    models_by_cost: dict[str, tuple[str, ...]]
    """Each cost that a search minimises, and the models that use it."""
    notes: tuple[str, ...]
    """Which settings are ours, and where we exclude test rows that the study uses for tuning."""
    splits: tuple[str, str] = ("chronological", "random")
    """The protocol's split, and the one shown beside it."""
    test_size: float = 0.3

import pytest

from fastmeta.models.auto.members import kernel, network


@pytest.fixture
def shorten_tuning(monkeypatch):
    """Run every member on a small budget, for tests of the interface that fit many times."""
    tune_kernel, train_network = kernel.tune_kernel, network._train_network
    monkeypatch.setattr(
        kernel,
        "tune_kernel",
        lambda table, spec, *rest: tune_kernel(table, spec._replace(evaluation_counts=(1, 1)), *rest),
    )
    budget = {"epochs": 3, "n_restarts": 1, "n_networks": 1}
    monkeypatch.setattr(
        network,
        "_train_network",
        lambda rows, inputs, settings: train_network(rows, inputs, settings | budget),
    )

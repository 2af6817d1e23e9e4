"""Experiments on a cluster of two worker processes, started here on loopback."""

import json
import os
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import ExtraTreeRegressor

import fastmeta
from fastmeta.cli import main
from fastmeta.experiments.execution.cluster import connect_cluster
from fastmeta.experiments.execution.runner import run_tasks

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

X = np.random.default_rng(0).normal(size=(400, 5))
Y = np.sin(X).sum(axis=1)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as local:
        yield local.scheduler_address


def assert_same_bits(first, second):
    first, second = (result.runs.drop(columns="seconds") for result in (first, second))
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def run_comparison(**options):
    models = {"tree": ExtraTreeRegressor(), "hybrid": fastmeta.GAACOBP(epochs=10, generations=5)}
    return fastmeta.compare(models, X, Y, split="random", random_state=3, **options)


def get_process_id(task):
    time.sleep(0.05)
    return os.getpid()


def test_tasks_run_in_the_workers(address):
    with connect_cluster(address):
        workers = set(distributed.get_client().run(os.getpid).values())
        assert set(run_tasks(get_process_id, range(8))) <= workers


def test_compare_and_sweep_match_local_results(address):
    def run_sweep():
        return fastmeta.sweep(ExtraTreeRegressor(), {"max_depth": [2, 5]}, X, Y, runs=3, random_state=0)

    with connect_cluster(address):
        remote = run_comparison(), run_sweep()
    assert_same_bits(remote[0], run_comparison())
    assert_same_bits(remote[1], run_sweep())


def test_model_error_propagates(address):
    with connect_cluster(address), pytest.raises(ValueError, match=r"mine: .*alpha"):
        fastmeta.compare({"mine": Ridge(-1)}, X, Y, runs=2)


def test_result_survives_a_killed_worker(address, tmp_path):
    with connect_cluster(address):
        worker = psutil.Process(min(distributed.get_client().run(os.getpid).values()))
        remote = run_comparison(progress=lambda done, total: done == 8 and worker.kill(), resume=tmp_path)
    worker.wait(30)
    assert not worker.is_running()
    assert_same_bits(remote, run_comparison())
    assert_same_bits(remote, run_comparison(resume=tmp_path))


def test_command_uses_the_scheduler(address, capsys):
    def get_errors(*extra_arguments):
        assert (
            main(
                ["compare", "--json", "--models", "bp", "--set", "epochs=5", "--runs", "3", *extra_arguments]
            )
            == 0
        )
        return [run["mae"] for run in json.loads(capsys.readouterr().out)["runs"]]

    assert get_errors("--scheduler", address) == get_errors()


def test_unreachable_scheduler_gives_one_error_message(monkeypatch, capsys):
    def raise_timeout(address, timeout):
        raise OSError("Timed out")

    monkeypatch.setattr(distributed, "Client", raise_timeout)
    assert main(["compare", "--scheduler", "nowhere"]) == 1
    assert "Error: Cannot reach a Dask scheduler at nowhere" in capsys.readouterr().err

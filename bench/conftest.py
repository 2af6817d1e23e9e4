"""Benchmarks against peer libraries. Each prints its ratio to every peer, and its target if it has one."""

import json
import os
import time
from pathlib import Path

import pytest

# One thread on each side, unless a benchmark sets more. The libraries read these variables on import.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NPROC"):
    os.environ[variable] = "1"
os.environ["XLA_FLAGS"] = f"--xla_cpu_multi_thread_eigen=false {os.environ.get('XLA_FLAGS', '')}".strip()

from tests.conftest import data_dir, enable_sigint_handler  # noqa: E402, F401

METRICS = []


def pytest_addoption(parser):
    parser.addoption("--ratios", type=Path, help="also write the ratios to this JSON file")


def measure_seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


@pytest.fixture
def record_metric(request):
    """record_metric(label, value, target=None, at_most=False, note=""): add a row to the summary table."""

    def append_metric(label, value, target=None, at_most=False, note=""):
        is_met = None if target is None else bool(value <= target if at_most else value >= target)
        METRICS.append(
            {"benchmark": request.node.name.removeprefix("test_"), "label": label, "value": float(value)}
            | {"target": target, "at_most": at_most, "met": is_met, "note": note}
        )

    return append_metric


@pytest.fixture
def compare_speed(benchmark, record_metric):
    """compare_speed(ours, {peer: callable}, target): the ratio of minimum times over interleaved rounds.

    ``target`` is the minimum ratio, for all peers or as {peer: ratio}. A peer that runs in another
    interpreter is given as its measured seconds.
    """

    def run_rounds(ours, peers, target=None, rounds=7, note=""):
        peer_seconds = {name: [] if callable(peer) else [peer] for name, peer in peers.items()}

        def time_peers():
            for name, peer in peers.items():
                if callable(peer):
                    peer_seconds[name].append(measure_seconds(peer))

        time_peers()
        ours()
        benchmark.pedantic(ours, setup=time_peers, rounds=rounds)
        our_seconds = benchmark.stats.stats.min
        for name, seconds in peer_seconds.items():
            peer_target = target.get(name) if isinstance(target, dict) else target
            detail = f"{our_seconds * 1e3:.4g} ms against {min(seconds) * 1e3:.4g} ms {note}".strip()
            record_metric(f"x {name}", min(seconds) / our_seconds, peer_target, note=detail)

    return run_rounds


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("ratios and targets")
    for row in METRICS:
        status = ""
        if row["target"] is not None:
            status = f"{'<=' if row['at_most'] else '>='} {row['target']:g} "
            status += "met" if row["met"] else "MISSED"
        terminalreporter.line(
            f"{row['benchmark']:<46} {row['value']:>8.4g} {row['label']:<32} {status:<16} {row['note']}"
        )
    if path := config.getoption("--ratios"):
        path.write_text(json.dumps(METRICS, indent=1), encoding="utf-8")

"""BPClassifier and the ELMs against MLPClassifier, MetaPerceptron and IntelELM, in CPU time on one thread.

FASTMETA_MAX_ROWS limits the training rows (2,000), and FASTMETA_SPLITS sets the number of splits (3).
"""

import os
import time

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from bench.peer_interpreter import run_in_peer_interpreter
from bench.tables import CLASSIFICATION_TABLES, load_table
from fastmeta import ELM, BPClassifier, ELMClassifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PEER_VARIABLE = "FASTMETA_INTELELM_PYTHON"
MAX_ROWS, SPLIT_COUNT = (
    int(os.environ.get("FASTMETA_MAX_ROWS", "2000")),
    int(os.environ.get("FASTMETA_SPLITS", "3")),
)
FIRST_SEED, PEER_EPOCHS, EPOCH_LADDER = 1000, 200, (1, 2, 3, 4, 6, 8, 12, 20, 40)
HIDDEN, POPULATION, GENERATIONS = 20, 20, 50


def split_table(data_directory, name, seed):
    """Return standardised training and test inputs, then their targets, with classes as indices."""
    X, y = load_table(data_directory, name)
    if name in CLASSIFICATION_TABLES:
        y = np.unique(y, return_inverse=True)[1]
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
    scaler = StandardScaler().fit(X_train[:MAX_ROWS])
    return scaler.transform(X_train[:MAX_ROWS]), scaler.transform(X_test), y_train[:MAX_ROWS], y_test


def measure_fit_seconds(model, X, y, rounds=3):
    seconds = []
    for _ in range(rounds):
        start = time.process_time()
        model.fit(X, y)
        seconds.append(time.process_time() - start)
    return min(seconds)


@pytest.mark.parametrize("name", CLASSIFICATION_TABLES)
def test_errors(name, data_dir, record_metric):
    splits = [split_table(data_dir, name, FIRST_SEED + index) for index in range(SPLIT_COUNT)]
    for label, model in {
        "logistic regression": LogisticRegression(max_iter=1000),
        "BPClassifier": BPClassifier(random_state=0),
        "BPClassifier, auto": BPClassifier(input_transform="auto", random_state=0),
        "ELMClassifier": ELMClassifier(random_state=0),
    }.items():
        error, loss = np.mean(
            [
                (
                    1 - model.fit(X, y).score(X_test, y_test),
                    log_loss(y_test, model.predict_proba(X_test), labels=model.classes_),
                )
                for X, X_test, y, y_test in splits
            ],
            axis=0,
        )
        record_metric(label, error, note=f"log loss {loss:.3f}")


@pytest.mark.parametrize("name", CLASSIFICATION_TABLES)
def test_time_to_accuracy(name, data_dir, record_metric):
    """Each side gets the fewest epochs at which its mean test accuracy reaches the peer's best."""
    splits = [split_table(data_dir, name, FIRST_SEED + index) for index in range(SPLIT_COUNT)]
    curves = []
    for X, X_test, y, y_test in splits:
        peer, classes = MLPClassifier(random_state=np.random.RandomState(0)), np.unique(y)
        curves.append(
            [
                np.mean(peer.partial_fit(X, y, classes=classes).predict(X_test) == y_test)
                for _ in range(PEER_EPOCHS)
            ]
        )
    curve, (X_first, _, y_first, _) = np.mean(curves, axis=0), splits[0]
    peer = MLPClassifier(max_iter=int(curve.argmax()) + 1, n_iter_no_change=PEER_EPOCHS, random_state=0)
    peer_seconds, accuracies = measure_fit_seconds(peer, X_first, y_first, rounds=1), []
    for epochs in EPOCH_LADDER:
        model = BPClassifier(epochs=epochs, calibrate=False, random_state=0)
        accuracies.append(np.mean([model.fit(X, y).score(X_test, y_test) for X, X_test, y, y_test in splits]))
        if accuracies[-1] >= curve.max() - 1e-12:
            seconds = measure_fit_seconds(model, X_first, y_first)
            note = f"accuracy {curve.max():.3f} in {seconds * 1e3:.1f} ms against {peer_seconds * 1e3:.0f} ms"
            record_metric("x MLPClassifier", peer_seconds / seconds, 10, note=note)
            return
    record_metric(
        "x MLPClassifier", 0, 10, note=f"accuracy {max(accuracies):.3f}, short of {curve.max():.3f}"
    )


def run_peers(problems, hidden, population, generations):
    import time

    import numpy as np
    import torch
    from intelelm import MhaElmClassifier, MhaElmRegressor
    from metaperceptron import MhaMlpClassifier

    torch.set_num_threads(1)
    search = {"optim": "OriginalPSO", "optim_params": {"epoch": generations, "pop_size": population}}
    search |= {"seed": 0, "verbose": False}
    # The peers' losses are their cheapest: accuracy, and the mean squared error.
    create = {
        "ELM": lambda: MhaElmRegressor((hidden,), "tanh", "MSE", **search),
        "ELMClassifier": lambda: MhaElmClassifier((hidden,), "tanh", "AS", **search),
        "BPClassifier": lambda: MhaMlpClassifier((hidden,), "Tanh", None, obj_name="AS", **search),
    }
    results = []
    for kind, *arrays in problems:
        X, X_test, y, _ = map(np.array, arrays)
        start = time.process_time()
        model = create[kind]().fit(X, y)
        results.append((time.process_time() - start, np.ravel(model.predict(X_test)).tolist()))
    return results


def test_searched_models(data_dir, record_metric):
    """PSO with the same population, generations and hidden layer on both sides."""
    cases = [
        (ELM, "concrete"),
        (ELM, "yacht"),
        (ELMClassifier, "vehicle"),
        (BPClassifier, "vehicle"),
        (BPClassifier, "glass"),
    ]
    problems = [(cls.__name__, *split_table(data_dir, name, FIRST_SEED)) for cls, name in cases]
    peers = run_in_peer_interpreter(PEER_VARIABLE, run_peers, problems, HIDDEN, POPULATION, GENERATIONS)
    for (cls, name), (kind, X, X_test, y, y_test), (peer_seconds, predictions) in zip(
        cases, problems, peers, strict=True
    ):
        model = cls(HIDDEN, search="pso", population=POPULATION, generations=GENERATIONS, random_state=0)
        seconds = measure_fit_seconds(model, X, y)
        error, peer_error = (
            np.sqrt(np.mean((values - y_test) ** 2)) if cls is ELM else np.mean(values != y_test)
            for values in (model.predict(X_test), np.array(predictions))
        )
        note = f"{seconds * 1e3:.0f} ms against {peer_seconds * 1e3:.0f} ms; "
        note += f"error {error:.3f} against {peer_error:.3f}"
        record_metric(f"x peer, {kind} on {name}", peer_seconds / seconds, 50, note=note)

"""A searched LSSVMClassifier against SVC under a 5-fold search of as many candidates, on one thread.

FASTMETA_BENCH_SPLITS sets the number of 70/30 splits (default 5), and FASTMETA_BENCH_TABLES the tables. SVC's
results are kept in pytest's cache: clear it (--cache-clear) on another machine.
"""

import os
import time

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bench.tables import load_table
from fastmeta import KELMClassifier, LSSVMClassifier, SearchCV

SPLIT_COUNT = int(os.environ.get("FASTMETA_BENCH_SPLITS", "5"))
TABLES = os.environ.get("FASTMETA_BENCH_TABLES", "glass,wheat_seeds,sonar,vehicle,bearing,dga").split(",")
# 60 candidates. A larger search favors the LSSVM, whose cache and surrogate then answer most candidates.
SEARCH = {"search": "dbo", "population": 10, "generations": 5, "random_state": 0}
SVC_RANGES = {"C": (0.1, 1e3, "log"), "gamma": (1e-4, 10.0, "log")}


def measure_fit(model, X, X_test, y, y_test):
    """Return the CPU seconds, the error rate, and the log loss or NaN."""
    start = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - start
    loss = log_loss(y_test, model.predict_proba(X_test)) if hasattr(model, "predict_proba") else np.nan
    return seconds, 1 - model.score(X_test, y_test), loss


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("table", TABLES)
def test_searched_classifier(table, data_dir, record_metric, cache):
    X, y = load_table(data_dir, table)
    LSSVMClassifier(**SEARCH).fit(X[::3], y[::3])
    results = []
    for seed in range(SPLIT_COUNT):
        data = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
        scaled = *map(StandardScaler().fit(data[0]).transform, data[:2]), *data[2:]
        if (peer := cache.get(key := f"svc/{table}/{seed}", None)) is None:
            cache.set(key, peer := measure_fit(SearchCV(SVC(), SVC_RANGES, **SEARCH), *scaled))
        models = LSSVMClassifier(**SEARCH), KELMClassifier(**SEARCH), LSSVMClassifier()
        ours = [measure_fit(model, *data) for model in models]
        results.append([peer, *ours, measure_fit(LogisticRegression(max_iter=1000), *scaled)])
    seconds, errors, losses = np.mean(results, axis=0).T
    note = f"{seconds[1] * 1e3:.3g} ms against {seconds[0] * 1e3:.4g} ms"
    record_metric("x SVC", seconds[0] / seconds[1], 10, note=note)
    for name, error, loss in zip(
        ("SVC", "LSSVM", "KELM", "default", "logistic"), errors, losses, strict=True
    ):
        record_metric(f"% error, {name}", 100 * error, note="" if np.isnan(loss) else f"log loss {loss:.3f}")

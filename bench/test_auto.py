"""AutoRegressor and AutoClassifier against CatBoost: error, interval coverage and CPU time on one thread.

FASTMETA_CATBOOST_PYTHON is an interpreter with catboost, optuna, scikit-learn, pandas and python-calamine.
Its results are kept in pytest's cache: --cache-clear makes them anew. FASTMETA_SPLITS (5) and
FASTMETA_TUNED_SPLITS (1) set the number of splits, and FASTMETA_ROWS the sizes of the simulated tables.
The defaults were chosen on the seeds 0 and 1 only.
"""

import functools
import os
import time

import numpy as np
import pandas as pd
import pytest
import statsmodels.datasets
from sklearn import datasets
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.peer_interpreter import run_in_peer_interpreter
from bench.simulated import simulate_regression
from bench.tables import CLASSIFICATION_TABLES, REGRESSION_TABLES, score_model, split_table
from bench.test_accuracy import AQISTUDY, STUDY_B
from fastmeta import AutoClassifier, AutoRegressor, air, compare

pytestmark = pytest.mark.filterwarnings("ignore::fastmeta.models.input_range.OutOfRangeWarning")
SEEDS = range(1000, 1000 + int(os.environ.get("FASTMETA_SPLITS", 5)))
TUNED_SEEDS = SEEDS[: int(os.environ.get("FASTMETA_TUNED_SPLITS", 1))]
ROW_COUNTS = [int(count) for count in os.environ.get("FASTMETA_ROWS", "20,1000000").split(",")]
CONFIDENCES = (0.8, 0.95)


def call_catboost_peer(function_name, *arguments):
    from bench import catboost_peer

    return getattr(catboost_peer, function_name)(*arguments)


@pytest.fixture(scope="module")
def measure_peer(pytestconfig):
    """measure_peer(key, function name, *arguments): the cached result of a function of ``catboost_peer``."""

    def load_or_measure(key, *call):
        if (record := pytestconfig.cache.get(f"catboost/{key}", None)) is None:
            record = run_in_peer_interpreter("FASTMETA_CATBOOST_PYTHON", call_catboost_peer, *call)
            pytestconfig.cache.set(f"catboost/{key}", record)
        return record

    return load_or_measure


def measure_auto(estimator_class, X_train, X_test, y_train, y_test):
    start = time.process_time()
    model = estimator_class(random_state=0, n_jobs=1).fit(X_train, y_train)
    record = {"seconds": time.process_time() - start, "rows": len(y_test)} | score_model(
        model, X_test, y_test
    )
    if estimator_class is AutoRegressor:
        for confidence in CONFIDENCES:
            lower, upper = model.predict_interval(X_test, confidence).T
            record[confidence] = np.mean((lower <= y_test) & (y_test <= upper))
    linear = LinearRegression() if estimator_class is AutoRegressor else LogisticRegression(max_iter=1000)
    baseline = make_pipeline(StandardScaler(), linear).fit(X_train, y_train)
    return record | {f"linear {name}": value for name, value in score_model(baseline, X_test, y_test).items()}


@functools.cache
def measure_split(data_directory, table, seed):
    estimator_class = AutoRegressor if table in REGRESSION_TABLES else AutoClassifier
    return measure_auto(estimator_class, *split_table(data_directory, table, seed))


def average_splits(tables, seeds, measure):
    """Return a frame with one row for each table: the mean of ``measure(table, seed)``."""
    return pd.DataFrame(
        {table: pd.DataFrame(measure(table, seed) for seed in seeds).mean() for table in tables}
    ).T


@pytest.fixture(scope="module")
def compare_tables(data_dir, measure_peer):
    """compare_tables(tables, seeds, tuned): the frames of our results and of CatBoost's."""

    def measure_both(tables, seeds, tuned=False):
        def measure_catboost(table, seed):
            return measure_peer(
                f"{table}-{seed}-{tuned}", "measure_catboost", str(data_dir), table, seed, tuned
            )

        peer = average_splits(tables, seeds, measure_catboost)
        return average_splits(tables, seeds, functools.partial(measure_split, data_dir)), peer

    measure_auto(AutoRegressor, *train_test_split(*simulate_regression(100)))  # loads the kernels
    return measure_both


def record_ratios(record_metric, own, peer, metric, target=None):
    ratios = own[metric] / peer[metric]
    for table, ratio in ratios.items():
        note = (
            f"{own[metric][table]:.4g} against {peer[metric][table]:.4g} "
            f"(linear {own[f'linear {metric}'][table]:.4g}); "
            f"{own['seconds'][table]:.2f} s against {peer['seconds'][table]:.2f} s"
        )
        record_metric(f"{metric}: {table}", ratio, target, at_most=True, note=note)
    return ratios


def test_regression_against_default_catboost(compare_tables, record_metric):
    ratios = record_ratios(record_metric, *compare_tables(REGRESSION_TABLES, SEEDS), "rmse", 1.02)
    record_metric("median RMSE ratio", ratios.median(), 0.82, at_most=True, note=f"{len(SEEDS)} splits")


def test_regression_against_tuned_catboost(compare_tables, record_metric):
    own, peer = compare_tables(REGRESSION_TABLES, TUNED_SEEDS, tuned=True)
    ratios, note = record_ratios(record_metric, own, peer, "rmse"), f"{len(TUNED_SEEDS)} splits"
    record_metric("tables won", (ratios < 1).sum(), 6, note=note)
    record_metric("won in a tenth of the time", ((ratios < 1) & (own.seconds < peer.seconds / 10)).sum(), 6)
    record_metric("total time ratio", own.seconds.sum() / peer.seconds.sum(), 0.1, at_most=True)


def test_interval_coverage(data_dir, record_metric):
    own = average_splits(REGRESSION_TABLES, SEEDS, functools.partial(measure_split, data_dir))
    for confidence in CONFIDENCES:
        pooled, coverages = np.average(own[confidence], weights=own["rows"]), own[confidence]
        note = f"{pooled:.1%} of rows; tables {coverages.min():.1%} to {coverages.max():.1%}"
        record_metric(
            f"points from {confidence:.0%}", 100 * abs(pooled - confidence), 3, at_most=True, note=note
        )


def test_classification_against_default_catboost(compare_tables, record_metric):
    own, peer = compare_tables(CLASSIFICATION_TABLES, SEEDS)
    for metric, target in (("error_rate", 0.95), ("log_loss", 1.0)):
        ratios = record_ratios(record_metric, own, peer, metric)
        record_metric(
            f"median {metric} ratio", ratios.median(), target, at_most=True, note=f"{len(SEEDS)} splits"
        )


def load_library_tables():
    """scikit-learn's and statsmodels' own regression tables."""
    tables = {
        "diabetes": datasets.load_diabetes(return_X_y=True),
        "friedman1 (simulated)": datasets.make_friedman1(1250, 10, noise=1.0, random_state=1000),
    }
    for name in ("star98", "fair", "engel", "ccard", "statecrime", "scotland", "committee", "copper"):
        dataset = getattr(statsmodels.datasets, name).load_pandas()
        y = dataset.endog.NABOVE / dataset.endog.sum(axis=1) if name == "star98" else dataset.endog
        tables[name] = np.array(dataset.exog, float), np.array(y, float)
    return tables


def test_regression_on_library_tables(measure_peer, record_metric):
    tables = load_library_tables()

    def split_rows(table, seed):
        return train_test_split(*tables[table], test_size=0.2, random_state=seed)

    peer = average_splits(
        tables,
        SEEDS,
        lambda table, seed: measure_peer(f"{table}-{seed}", "measure_regressor", *split_rows(table, seed)),
    )
    own = average_splits(
        tables, SEEDS, lambda table, seed: measure_auto(AutoRegressor, *split_rows(table, seed))
    )
    record_metric("median RMSE ratio", record_ratios(record_metric, own, peer, "rmse").median())


def test_fit_time_on_1000_rows(record_metric):
    split = train_test_split(
        *datasets.make_friedman1(1250, 10, noise=1.0, random_state=0), random_state=0, test_size=0.2
    )
    own, peer = [], []
    for _ in range(3):
        peer.append(
            run_in_peer_interpreter(
                "FASTMETA_CATBOOST_PYTHON", call_catboost_peer, "measure_regressor", *split
            )
        )
        own.append(measure_auto(AutoRegressor, *split))
    own_seconds, peer_seconds = (min(record["seconds"] for record in records) for records in (own, peer))
    note = f"{own_seconds:.2f} s against {peer_seconds:.2f} s"
    record_metric("time over CatBoost's", own_seconds / peer_seconds, 2, at_most=True, note=note)


def measure_mean_errors(task, split):
    models = {"Auto": AutoRegressor(n_jobs=1, verbose=False)}
    result = compare(
        models, task.X, task.y, split=split, random_state=0, baselines=task.baselines, runs=len(SEEDS)
    )
    return result.runs.groupby("model", sort=False)["mae"].mean()


def test_same_day_aqi(data_dir, record_metric):
    days = air.read(data_dir / "chengdu_official_2014_2022.csv", start="2021-03-01", end="2022-03-31")
    errors = measure_mean_errors(air.tasks.same_day(days), "random")
    record_metric("MAE", errors["Auto"], 1.0, at_most=True, note=f"linear {errors['Linear']:.4g}")


@pytest.mark.parametrize(("city", "periods"), [("xian", STUDY_B), ("mianyang", [("2014", "2016")])])
def test_next_day_aqi(data_dir, record_metric, city, periods):
    days = air.read(data_dir / f"{city}_aqistudy_2013_2017_nohdr.csv", columns=AQISTUDY)
    task = air.tasks.next_day(pd.concat([days[first:last] for first, last in periods]))
    errors = measure_mean_errors(task, "chronological")
    record_metric("MAE against linear", errors["Auto"], errors["Linear"], at_most=True)


@pytest.mark.parametrize("row_count", ROW_COUNTS)
def test_tall_table(record_metric, row_count):
    (X, y), (X_test, y_test) = simulate_regression(row_count), simulate_regression(5000, seed=1)
    record = measure_auto(AutoRegressor, X, X_test, y, y_test)
    note = f"RMSE {record['rmse']:.4f} (noise 0.1); 80% interval covers {record[0.8]:.1%}"
    record_metric("CPU seconds", record["seconds"], note=note)

"""Test errors of the networks' options on the public regression tables.

FASTMETA_SPLITS sets the number of splits (3), and FASTMETA_LARGE_SPLITS that of tables of over 2,000 rows.
"""

import os
import time

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

from bench.tables import REGRESSION_TABLES, load_table
from fastmeta import BP, ELM, GAACOBP

FIRST_SEED = 1000
MODELS = {
    "linear regression": lambda seed: LinearRegression(),
    "BP": lambda seed: BP(random_state=seed),
    "BP, auto": lambda seed: BP("auto", "auto", input_transform="auto", random_state=seed),
    "GAACOBP": lambda seed: GAACOBP(random_state=seed),
    "GAACOBP, averaged": lambda seed: GAACOBP(average_restarts=True, random_state=seed),
    "ELM": lambda seed: ELM(random_state=seed),
    "DBO-ELM": lambda seed: ELM(search="dbo", random_state=seed),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", REGRESSION_TABLES)
def test_rmse(name, data_dir, record_metric):
    X, y = load_table(data_dir, name)
    split_count = int(os.environ.get("FASTMETA_SPLITS", "3"))
    if len(X) > 2000:
        split_count = int(os.environ.get("FASTMETA_LARGE_SPLITS", split_count))
    for label, create_model in MODELS.items():
        errors, start = [], time.process_time()
        for seed in range(FIRST_SEED, FIRST_SEED + split_count):
            X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=seed)
            errors.append(
                root_mean_squared_error(y_test, create_model(seed).fit(X_train, y_train).predict(X_test))
            )
        record_metric(
            label, np.mean(errors), note=f"{(time.process_time() - start) / split_count:.2f} s a fit"
        )

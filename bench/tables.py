"""The public tables under FASTMETA_DATA as (X, y) arrays, read without fastmeta so that peers share them."""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

WHITESPACE = {"sep": r"\s+", "header": None}
REGRESSION_TABLES = {
    "concrete": ("concrete.txt", WHITESPACE),
    "energy": ("energy.txt", WHITESPACE),
    "yacht": ("yacht.txt", WHITESPACE),
    "wine_red": ("wine_red.txt", WHITESPACE),
    "airfoil": ("airfoil_self_noise.dat", {"sep": r"\s+"}),
    "abalone": ("abalone.csv", {"header": None}),
    "kin8nm": ("kin8nm.txt", WHITESPACE),
    "power": ("power.txt", WHITESPACE),
}
CLASSIFICATION_TABLES = {
    "glass": ("glass.csv", {"header": None}),
    "wheat_seeds": ("wheat-seeds.csv", {"header": None}),
    "sonar": ("sonar.csv", {"header": None}),
    "vehicle": ("Vehicle.csv", {}),
    "dry_bean": ("Dry_Bean_Dataset.csv", {"sep": ";", "decimal": ",", "index_col": 0}),
    "dga": ("dga_china.xlsx", {"engine": "calamine"}),
    "bearing": ("cwru_bearing.csv", {}),
}


def load_table(data_directory, name):
    """The target is the last column. Categories are one-hot encoded."""
    file_name, options = (REGRESSION_TABLES | CLASSIFICATION_TABLES)[name]
    read_file = pd.read_excel if file_name.endswith(".xlsx") else pd.read_csv
    frame = read_file(f"{data_directory}/tables/{file_name}", **options)
    X = np.ascontiguousarray(pd.get_dummies(frame.iloc[:, :-1]), dtype=float)
    return X, np.array(frame.iloc[:, -1].tolist(), dtype=float if name in REGRESSION_TABLES else None)


def split_table(data_directory, name, seed):
    """Return X_train, X_test, y_train and y_test of an 80/20 split, which is stratified for classes."""
    X, y = load_table(data_directory, name)
    strata = None if name in REGRESSION_TABLES else y
    return train_test_split(X, y, test_size=0.2, random_state=seed, stratify=strata)


def score_model(model, X_test, y_test):
    predicted = model.predict(X_test).ravel()
    if not hasattr(model, "predict_proba"):
        return {"rmse": float(np.sqrt(np.mean((predicted - y_test) ** 2)))}
    loss = log_loss(y_test, model.predict_proba(X_test), labels=model.classes_)
    return {"error_rate": float(np.mean(predicted != y_test)), "log_loss": float(loss)}

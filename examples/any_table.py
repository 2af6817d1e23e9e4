"""Regression on a general table: the one-year progression of diabetes in 442 patients.

The data (Efron, Hastie, Johnstone and Tibshirani, 2004) ships with scikit-learn.
"""

from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

import fastmeta

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)

# Patients have no order in time, so each run draws its own test rows.
models = {
    "GA-BP": fastmeta.GABP(hidden=4),
    "DBO-LSSVM": fastmeta.DBOLSSVM(generations=15),
    "Random forest": RandomForestRegressor(30, min_samples_leaf=5),
}
result = fastmeta.compare(
    models,
    X,
    y,
    split="random",
    baselines={"Linear": LinearRegression()},
    importance=True,
    runs=5,
    random_state=0,
)
fastmeta.report.of(result, title="Progression of diabetes").show()

# Settings are chosen on validation rows; the test rows are used only for reporting.
grid = {"gamma": [0.1, 1, 10, 100], "sigma2": [1, 10, 100]}
sweep_result = fastmeta.sweep(fastmeta.LSSVM(), grid, X, y, split="random", runs=5, random_state=0)
print(f"\nBest LSSVM settings: {sweep_result.best()}")
ax = fastmeta.report.plots.heatmap(
    sweep_result.table("gamma", "sigma2", "validation_mae"), label="Validation MAE"
)
ax.figure.savefig("lssvm_settings.png", dpi=200)

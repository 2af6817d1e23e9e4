"""Other ways to forecast the AQI. Rows are days of issue, from ``train_count`` - 1; columns are horizons."""

import json
import subprocess
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import ParameterGrid
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from fastmeta import air
from fastmeta.air.forecasting.features import FeatureBuilder, from_log, select_schema
from fastmeta.air.forecasting.history import prepare_history, prepare_weather

MAX_HORIZON = 3
BOOSTING_GRID = ParameterGrid({"loss": ["absolute_error", "squared_error"], "max_depth": [2, 4, 6]})


def forecast_with_boosting(history, weather, train_count):
    """On the forecaster's features and target, tuned on the last quarter of the training days."""
    days = prepare_history(history)
    weather = None if weather is None else prepare_weather(weather, days, MAX_HORIZON)
    schema = select_schema(days[:train_count], None if weather is None else weather[:train_count])
    builder, columns = FeatureBuilder(days, weather, schema), []
    for lead in range(1, MAX_HORIZON + 1):
        X = np.column_stack(list(builder.build_features(lead, weather is not None).values()))
        current, target = builder.log_indices[:, 0], builder.build_targets(lead)[:, 0]
        rows = builder.find_training_rows(lead, weather is not None)
        rows = rows[rows + lead < train_count]
        train, validation = np.split(rows, [len(rows) * 3 // 4])
        trials = []
        for settings in BOOSTING_GRID:
            model = HistGradientBoostingRegressor(
                learning_rate=0.04, max_iter=400, max_features=0.4, max_bins=63, random_state=0, **settings
            ).fit(X[train], (target - current)[train])
            stages = current[validation] + np.array(list(model.staged_predict(X[validation])))
            errors = np.abs(np.exp(stages) - np.exp(target[validation])).mean(axis=1)
            trials.append((errors.min(), model.set_params(max_iter=int(errors.argmin()) + 1)))
        best = min(trials, key=lambda trial: trial[0])[1].fit(X[rows], (target - current)[rows])
        columns.append(from_log(current + best.predict(X))[train_count - 1 : -1])
    return np.column_stack(columns)


def forecast_with_auto_ets(history, train_count, python):
    """{scale: forecasts}. A missing day takes the value of the day before."""
    request = {
        "aqi": prepare_history(history)["aqi"].ffill().bfill().tolist(),
        "train_count": train_count,
        "days": MAX_HORIZON,
    }
    script = Path(__file__).with_name("auto_ets.py")
    process = subprocess.run(
        [python, script], input=json.dumps(request), capture_output=True, text=True, check=True
    )
    return json.loads(process.stdout)


def fit_scikit_learn_ensemble(history, days):
    """Kernel ridge and five small regularised nets for each horizon, with no search and no calibration."""
    logs = np.log(history.asfreq("D")[["aqi", *air.POLLUTANTS]])
    angle = 2 * np.pi * logs.index.day_of_year / 365.25
    means = [logs["aqi"].rolling(window, min_periods=1).mean() for window in (7, 30)]
    X = np.column_stack([logs, logs.shift(), *means, np.sin(angle), np.cos(angle)])
    for lead in range(1, days + 1):
        y = (logs["aqi"].shift(-lead) - logs["aqi"]).to_numpy()
        is_complete = np.isfinite(X).all(axis=1) & np.isfinite(y)
        scaled = StandardScaler().fit_transform(X[is_complete])
        KernelRidge(kernel="rbf", gamma=0.01, alpha=0.3).fit(scaled, y[is_complete])
        for seed in range(5):
            net = MLPRegressor(
                hidden_layer_sizes=(8,),
                activation="tanh",
                solver="lbfgs",
                alpha=3,
                max_iter=200,
                random_state=seed,
            )
            net.fit(scaled, y[is_complete])

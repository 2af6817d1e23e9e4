"""One small model of each kind, on fixed simulated data.

The files in version_1_files hold these models as format 1 wrote them, each with its ``outputs``. Every later
release must open them, so they are never written again.
"""

import functools
from pathlib import Path

import numpy as np
import pandas as pd

import fastmeta
from fastmeta import air

VERSION_1_DIRECTORY = Path(__file__).with_name("version_1_files")
_SEARCH = {"generations": 2, "random_state": 0}
_HYBRID = {"hidden": 2, "epochs": 5, "n_restarts": 1} | _SEARCH
KINDS = {
    "BP": lambda: fastmeta.BP(2, epochs=5, n_networks=2, random_state=0),
    "GABP": lambda: fastmeta.GABP(**_HYBRID),
    "ACOBP": lambda: fastmeta.ACOBP(**_HYBRID),
    "GAACOBP": lambda: fastmeta.GAACOBP(**_HYBRID),
    "SCGBP": lambda: fastmeta.SCGBP(2, epochs=5, random_state=0),
    "LSSVM": lambda: fastmeta.LSSVM(landmarks=9, search=fastmeta.GA(crossover=0.6), **_SEARCH),
    "DBOLSSVM": lambda: fastmeta.DBOLSSVM(ard=True, **_SEARCH),
    "GWOLSSVM": lambda: fastmeta.GWOLSSVM(kernel="poly", **_SEARCH),
    "MLR": fastmeta.MLR,
    "MapMinMax": fastmeta.MapMinMax,
    "PreStd": fastmeta.PreStd,
    "PrePCA": fastmeta.PrePCA,
    "Forecaster": lambda: air.Forecaster(1, random_state=0),
}
_DAY = np.arange(71)
DAYS = pd.DataFrame(
    {"pm25": 20.0 + _DAY * 37 % 90, "pm10": 40.0 + _DAY * 53 % 140, "wind_speed": 1.0 + _DAY * 3 % 7},
    pd.date_range("2024-01-01", periods=len(_DAY)),
)
AQI = np.ceil(np.maximum(1.3 * DAYS["pm25"], 0.7 * DAYS["pm10"]))
HISTORY = DAYS.assign(aqi=AQI)[["aqi", "pm25", "pm10"]][:-1]
HISTORY.attrs["standard"] = "HJ633-2012"


@functools.cache
def get_fitted_model(kind):
    model = KINDS[kind]()
    return (
        model.fit(HISTORY, DAYS[["wind_speed"]]) if kind == "Forecaster" else model.fit(DAYS[:30], AQI[:30])
    )


def compute_outputs(model):
    if isinstance(model, air.Forecaster):
        forecasts = [model.predict(HISTORY, weather) for weather in (None, DAYS[["wind_speed"]])]
        return pd.concat(forecasts)[["aqi", "lower", "upper", "p_polluted"]].to_numpy()
    return model.predict(DAYS[30:40]) if hasattr(model, "predict") else model.transform(DAYS[30:40])

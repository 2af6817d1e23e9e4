"""The real series and regions on which forecasts are measured, and the origins of their forecasts."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fastmeta import air

REGION_COLUMNS = "city,date,aqi,-,level,pm25,pm10,so2,co,no2,o3,rank"
# File, target, horizon, the peers' seasons, and steps between origins, which is coprime to the seasons.
SERIES = {
    "Victoria's demand": ("vic_elec.csv", "Demand", 48, [48, 336], 131),
    "Taylor's load": ("taylor.csv", "Y", 48, [48, 336], 11),
    "Wind power": ("wind_T1.csv", "ActivePower", 144, [144], 131),
    "Fulda's flow": ("fulda_climate.csv", "Q", 7, [365], 9),
    "Melbourne's minimum": ("daily-min-temperatures.csv", "Temp", 7, [365], 9),
}


class SeriesCase(NamedTuple):
    """``table`` has a row for every step, and its first ``train_count`` rows are for training."""

    table: pd.DataFrame
    target: str
    horizon: int
    seasons: list[int]
    stride: int
    train_count: int

    @property
    def values(self):
        return self.table[self.target].to_numpy()

    @property
    def origins(self):
        return np.arange(self.train_count - 1, len(self.table) - self.horizon, self.stride)

    @property
    def actual(self):
        return self.values[self.origins[:, None] + np.arange(1, self.horizon + 1)]


def load_series(data_dir):
    cases = {}
    for name, (file_name, *settings) in SERIES.items():
        table = air.read_table(data_dir / "series" / file_name)
        if isinstance(table.index, pd.DatetimeIndex):
            table = table.asfreq(table.index.diff().min())
        cases[name] = SeriesCase(table, *settings, len(table) * 7 // 10)
    return cases


def load_region(data_dir):
    paths = sorted((data_dir / "region").glob("*.csv"))
    return {path.stem: air.read(path, columns=REGION_COLUMNS) for path in paths}

"""Reading files against pandas' own read of them, and the index against a row-by-row package.

A ratio of 0.5 to pandas means twice its time, although pandas only splits the cells. Both sides keep their
default threads, which they use on files of more than a few megabytes.
"""

import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
import pytest

from fastmeta import air
from fastmeta.io.grid import MAX_BYTES

SIZES = [35_000, 1_000_000]


def build_daily_rows(rows):
    """Repeat the simulated city's days to a length of ``rows``."""
    city = air.simulated_city(3500)
    return city.iloc[np.arange(rows) % len(city)].reset_index()


def build_hourly_rows(rows, hours_per_site):
    frame = build_daily_rows(rows).drop(columns=["aqi", "temp_max", "temp_min", "sunshine"])
    frame["date"] = pd.date_range("1950", periods=hours_per_site, freq="h")[np.arange(rows) % hours_per_site]
    return frame.assign(co=frame["co"] * 1000, station=[f"S{row // hours_per_site}" for row in range(rows)])


def build_calendar_columns(rows):
    frame = build_hourly_rows(rows, 35_000)
    times = frame.pop("date").dt
    return frame.assign(year=times.year, month=times.month, day=times.day, hour=times.hour), {"site": "S0"}


def build_single_site_hours(rows):
    return build_hourly_rows(rows, rows), {}


def build_multi_city_days(rows):
    frame = build_daily_rows(rows)[["date", "aqi", *air.POLLUTANTS]]
    return frame.assign(城市=[f"城{row // 3500}" for row in range(rows)]), {"site": "城1"}


def build_long_layout(rows):
    frame = build_hourly_rows(rows // 6, 35_000).melt(["date", "station"], air.POLLUTANTS, "parameter")
    return frame, {"site": "S0"}


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize(
    "build_layout",
    [build_calendar_columns, build_single_site_hours, build_multi_city_days, build_long_layout],
)
def test_read_csv(compare_speed, tmp_path, build_layout, rows):
    frame, arguments = build_layout(rows)
    frame.to_csv(path := tmp_path / "air.csv", index=False)
    peers = {"pandas.read_csv": lambda: pd.read_csv(path)}
    compare_speed(lambda: air.read(path, **arguments), peers, 0.5, rounds=9 if rows < 100_000 else 2)


@pytest.mark.parametrize("rows", SIZES)
def test_read_table(compare_speed, tmp_path, rows):
    values = np.random.default_rng(0).normal(size=(rows, 8)).round(4)
    pd.DataFrame(values).add_prefix("x").to_csv(path := tmp_path / "table.csv", index=False)
    compare_speed(lambda: air.read_table(path), {"pandas.read_csv": lambda: pd.read_csv(path)}, 0.5, rounds=3)


def test_read_xlsx(compare_speed, tmp_path):
    build_hourly_rows(35_000, 35_000).to_excel(path := tmp_path / "air.xlsx", index=False)
    peers = {"pandas.read_excel, calamine": lambda: pd.read_excel(path, engine="calamine")}
    compare_speed(lambda: air.read(path), peers, 0.5, rounds=3)


@pytest.mark.parametrize(
    ("name", "site"),
    [("prsa_dongsi.csv", None), ("prsa_changping.csv", None), ("india_city_day.csv", "Delhi")],
)
def test_read_real_file(compare_speed, data_dir, name, site):
    path = data_dir / name
    compare_speed(lambda: air.read(path, site), {"pandas.read_csv": lambda: pd.read_csv(path)}, 0.5, rounds=9)


@pytest.mark.parametrize("standard", air.STANDARDS)
def test_compute_index_of_a_million_rows(compare_speed, standard):
    """The peer's time is that of the first 20,000 rows, scaled up."""
    china = pytest.importorskip("aqi_hub.aqi_cn.aqi")
    usa = pytest.importorskip("aqi_hub.aqi_usa.aqi")
    frame = build_daily_rows(1_000_000)[list(air.POLLUTANTS)]
    rows = frame[:20_000].to_numpy().tolist()

    def time_peer_loop():
        start = time.perf_counter()
        for pm25, pm10, so2, no2, co, o3 in rows:
            if standard == "EPA-2024":
                usa.cal_aqi_usa(pm25, pm10, so2 / 2.62, no2 / 1.88, co / 1.145, o3 / 1963)
            else:
                china.cal_aqi_cn(pm25, pm10, so2, no2, co, o3, "daily")
        return (time.perf_counter() - start) * len(frame) / len(rows)

    with warnings.catch_warnings(action="ignore"):
        peer = min(time_peer_loop() for _ in range(3))
    compare_speed(lambda: air.aqi(frame, standard), {"aqi-hub": peer}, 50)


def test_size_limit_is_refused_quickly(record_metric, tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    read, start = air.read, time.perf_counter()
    with pytest.raises(ValueError, match="over the limit"):
        read(path)
    record_metric("seconds", time.perf_counter() - start, 0.1, at_most=True)


def test_inspect_from_a_cold_start(record_metric, tmp_path):
    air.simulated_city(3000).to_csv(path := tmp_path / "city.csv")

    def time_script(code):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code, str(path)], check=True, capture_output=True)
        return time.perf_counter() - start

    ours = "import sys; from fastmeta.cli import main; sys.exit(main(['inspect', sys.argv[1]]))"
    peer = "import sys, pandas; print(pandas.read_csv(sys.argv[1]).describe())"
    ours, peer = (min(time_script(code) for _ in range(3)) for code in (ours, peer))
    record_metric("x a pandas script", peer / ours, note=f"{ours:.2f} s against {peer:.2f} s")

import pandas as pd
import pytest

from fastmeta import air
from fastmeta.air.source import DataSource

CITY = air.simulated_city(60)[["aqi", *air.POLLUTANTS]]
MISLABELLED_CITY = CITY.set_axis(["aqi", "pm10", "so2", "no2", "co", "o3", "pm25"], axis=1)


@pytest.fixture
def create_source(tmp_path):
    def write_source(frame, notify=lambda summary: None, **options):
        frame.to_csv(tmp_path / "city.csv", index=isinstance(frame.index, pd.DatetimeIndex))
        return DataSource([tmp_path / "city.csv"], options, notify=notify)

    return write_source


def test_load_emits_one_summary_and_read_emits_none(create_source):
    summaries = []
    source = create_source(CITY, summaries.append)
    pd.testing.assert_frame_equal(source.read_frame(), source.load_days())
    (summary,) = summaries
    assert summary.startswith("city.csv: 60 days, 2021-01-01 to 2021-03-01; AQI as given")


def test_load_sites_checks_each_site(create_source):
    source = create_source(pd.concat([CITY.assign(city="A"), MISLABELLED_CITY.assign(city="B")]))
    assert [type(site) for site in source.load_sites().values()] == [pd.DataFrame, ValueError]


def test_load_for_target_falls_back_only_for_data_that_is_not_daily(create_source):
    assert len(create_source(CITY.reset_index(drop=True)).load_for_target("AQI")) == 60
    assert len(create_source(CITY.resample("MS").mean()).load_for_target("AQI")) == 3
    with pytest.raises(ValueError, match="contradict"):
        create_source(MISLABELLED_CITY).load_for_target("PM2.5")


@pytest.mark.parametrize("options", [{"standard": "EPA-2024"}, {"values": "subindex"}, {"hour_ending": True}])
def test_general_table_rejects_air_quality_options(create_source, options):
    with pytest.raises(ValueError, match=f"--{next(iter(options)).replace('_', '-')} needs daily or hourly"):
        create_source(CITY, **options).read_table()


def test_simulated_city_applies_period_and_standard():
    frame = DataSource(options={"end": "2021-01-10", "standard": "EPA-2024"}, simulated_days=60).load_days()
    assert frame["aqi"].tolist() == air.aqi(CITY, "EPA-2024")["aqi"][:10].tolist()

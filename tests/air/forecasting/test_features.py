import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastmeta.air.forecasting.features import FeatureBuilder, select_schema
from fastmeta.air.forecasting.history import prepare_history


@given(end=st.integers(1, 459), lead=st.integers(1, 7))
def test_features_do_not_depend_on_later_days(city_with_weather, end, lead):
    is_missing = np.random.default_rng(0).random((460, 1)) < 0.1
    history = city_with_weather.assign(pm25_last=city_with_weather["pm10"])
    days = prepare_history(history.mul(np.where(is_missing, np.nan, 1)))
    schema = select_schema(days, None)
    full, prefix = (
        FeatureBuilder(part, None, schema).build_features(lead, False) for part in (days, days[:end])
    )
    assert ("last_hour", "pm25") in full
    for name, column in prefix.items():
        np.testing.assert_array_equal(column, full[name][:end])


def test_oxidant_is_the_sum_of_o3_and_no2(city):
    days = prepare_history(city[:100])
    schema = select_schema(days, None)
    days.loc[days.index[-5:], ["o3", "no2"]] = [[60, 35], [20, 75], [150, 45], [-999, 45], [60, np.nan]]
    change = FeatureBuilder(days, None, schema).build_features(1, False)["change", "oxidant"]
    np.testing.assert_allclose(change[-4:], [0, np.log(2), np.nan, np.nan])


def test_oxidant_requires_both_gases(city):
    days = prepare_history(city.drop(columns="no2"))
    features = FeatureBuilder(days, None, select_schema(days, None)).build_features(1, False)
    assert "oxidant" not in {name for _, name in features}

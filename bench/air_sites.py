"""The real histories on which forecasts are measured."""

from fastmeta import air

TQHB_COLUMNS = "-,date,level,aqi,rank,pm25,pm10,so2,no2,co,o3"


def load_cases(data_dir):
    """{name: (history, observed weather or None)}"""
    xian = air.read(data_dir / "xian_tqhb_2013_2022.csv", columns=TQHB_COLUMNS)
    xian_weather = air.read_weather(data_dir / "xian_weather_2014_2021.csv")
    contest = air.read(data_dir / "contest_pollutants_2015_2023.xlsx")
    cases = {
        "Chengdu": (air.read(data_dir / "chengdu_official_2014_2022.csv"), None),
        "Beijing": (air.read(data_dir / "beijing_textbook_2014_2019.xlsx"), None),
        "Xi'an": (xian, None),
        "Xi'an, weather": (xian[xian_weather.index[0] : xian_weather.index[-1]], xian_weather),
        "Contest city, weather": (contest, air.read_weather(data_dir / "contest_weather_2015_2023.xlsx")),
        "Dongsi": (air.read(data_dir / "prsa_dongsi.csv"), None),
        "Changping": (air.read(data_dir / "prsa_changping.csv"), None),
    }
    ten_cities = air.read_sites(data_dir / "cities10_daily_2022_2025.csv")
    return cases | {name: (history, None) for name, history in ten_cities.items()}

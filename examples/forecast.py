"""A three-day forecast for a simulated city, with and without weather, and a backtest of its accuracy."""

from fastmeta import air

city = air.simulated_city(days=733)  # for your own: air.read("city.csv")
history, weather = city[:-3], city[["temp", "humidity", "wind_speed", "rain"]]

# The last three rows of the weather take the place of a weather forecast.
forecaster = air.Forecaster(days=3, random_state=0).fit(history, weather)
columns = ["aqi", "lower", "upper", "level_en", "primary", "p_polluted"]
print("Without weather:", forecaster.predict(history)[columns].round(2), sep="\n")
print("With weather:", forecaster.predict(history, weather)[columns].round(2), sep="\n")
print("What happened:", *city["aqi"][-3:])

# Each day of the last 30% is forecast from the days before it.
print(air.backtest(history, days=2, refit_every=120, random_state=0))

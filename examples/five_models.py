"""The five published models on a simulated city, beside their baselines, with a report for a paper."""

import fastmeta
from fastmeta import air

# For your own data: days = air.read("city.csv")
days = air.simulated_city()
task = air.tasks.next_day(days, inputs=["aqi", *air.POLLUTANTS])

models = {
    "BP": fastmeta.BP(),
    "GA-BP": fastmeta.GABP(),
    "ACO-BP": fastmeta.ACOBP(),
    "GA-ACO-BP": fastmeta.GAACOBP(),
    "DBO-LSSVM": fastmeta.DBOLSSVM(),
}
result = fastmeta.compare(
    models, task.X, task.y, baselines=task.baselines, control=True, runs=5, random_state=0
)

report = fastmeta.report.of(result, title="Next-day AQI of a simulated city", standard=days.attrs["standard"])
report.show()
print(f"Wrote {report.write('five_models_report')}")

"""An improved dung beetle optimizer, and the tables and figures of its paper's results section.

The CEC suite needs its data files: ``pip install opfunu``.
"""

import fastmeta

improved = fastmeta.Variant("dbo", initializer="tent", operators=["levy", "differential"], label="IDBO")
rivals = {"IDBO": improved} | {name: name for name in ["DBO", "GWO", "WOA", "SSA", "NGO", "PSO", "L-SHADE"]}
# Every method gets the evaluations of 500 generations of 30, so the operators' extra ones are paid for.
protocol = {"population": 30, "generations": 500, "runs": 30, "baseline": False, "random_state": 0}

experiments = {
    "ablation": (fastmeta.build_ablation(improved), "cec2022"),
    "classic": (rivals, "classic23"),
    "cec2017": (rivals, "cec2017"),
    "engineering": (rivals, "engineering"),
}
for name, (methods, suite) in experiments.items():
    result = fastmeta.benchmark(methods, suite, **protocol)
    fastmeta.report.of(result, title=f"IDBO: {name}", x_axis="iteration").write(f"results/{name}")
    print(name, result.ranks.round(2), sep="\n")

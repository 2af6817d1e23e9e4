"""One module for each command. They import heavy libraries lazily, so that ``--help`` loads none."""

from collections.abc import Callable

from fastmeta.cli.commands.aqi import run_aqi
from fastmeta.cli.commands.backtest import run_backtest
from fastmeta.cli.commands.benchmark import run_benchmark
from fastmeta.cli.commands.compare import run_compare
from fastmeta.cli.commands.fit import run_fit
from fastmeta.cli.commands.forecast import run_forecast
from fastmeta.cli.commands.inspect import run_inspect
from fastmeta.cli.commands.predict import run_predict
from fastmeta.cli.commands.study import run_study
from fastmeta.cli.commands.warmup import run_warmup

# In the order of --help.
COMMANDS: dict[str, Callable[..., None]] = {
    "compare": run_compare,
    "study": run_study,
    "benchmark": run_benchmark,
    "inspect": run_inspect,
    "aqi": run_aqi,
    "forecast": run_forecast,
    "backtest": run_backtest,
    "fit": run_fit,
    "predict": run_predict,
    "warmup": run_warmup,
}

"""Options of the forecaster."""

from dataclasses import dataclass, replace
from typing import Annotated

from typer import BadParameter, Option

lazy from fastmeta.air.source import DataSource, SiteResults

DEFAULT_DAYS, MAX_DAYS = 3, 7


def _parse_interval(interval: float) -> float:
    if not 0 < interval < 100 or interval == 1:
        raise BadParameter(f"expected a fraction such as 0.9 or a percentage such as 90; got {interval:g}.")
    return interval if interval < 1 else interval / 100


@dataclass(frozen=True)
class ForecastOptions:
    days: Annotated[
        int | None,
        Option(
            "--days", min=1, help=f"Days ahead to forecast. For the AQI 1 to 7, by default {DEFAULT_DAYS}."
        ),
    ] = None
    interval: Annotated[
        float,
        Option(
            "--interval",
            "--level",
            metavar="FRACTION",
            callback=_parse_interval,
            help="The fraction of outcomes that the interval should cover, such as 0.9 or 90.",
        ),
    ] = 0.8
    neighbors: Annotated[
        bool,
        Option("--neighbors/--no-neighbors", help="Let each site's AQI forecast use the file's other sites."),
    ] = True

    def get_aqi_days(self) -> int:
        if (days := self.days or DEFAULT_DAYS) > MAX_DAYS:
            raise BadParameter(
                f"the AQI is forecast for 1 to {MAX_DAYS} days; got {days}.", param_hint="--days"
            )
        return days

    def read_neighbors(self, source: DataSource, sites: SiteResults) -> bool | SiteResults:
        """The parameter ``neighbors`` for ``sites``: with --site, the other sites of the file."""
        if not self.neighbors or source.site is None:
            return self.neighbors
        options = {
            name: value for name, value in source.options.items() if name != "site" and "weather" not in name
        }
        others = replace(source, options=options).read_sites()
        return {name: history for name, history in others.items() if name not in sites}

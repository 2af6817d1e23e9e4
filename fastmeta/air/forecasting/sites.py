"""Forecasts for all sites of a file."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.base import clone

from fastmeta.air.forecasting.forecaster import Forecaster, check_params
from fastmeta.air.forecasting.region import Region
from fastmeta.experiments.execution.runner import ProgressCallback, resolve_root_seed, run_tasks
from fastmeta.io.text import format_list

# As air.read_sites returns them: each site's table, or the error that reading it raised.
SiteTables = Mapping[str, pd.DataFrame | ValueError]


def forecast_sites(
    sites: SiteTables,
    weather: pd.DataFrame | SiteTables | None = None,
    *,
    forecaster: Forecaster | None = None,
    neighbors: bool | SiteTables = True,
    n_jobs: int | None = -1,
    progress: ProgressCallback | None = None,
) -> dict[str, pd.DataFrame | ValueError]:
    """Fit a clone of ``forecaster`` to each site, in parallel, and return its forecast or its ValueError.

    ``weather`` is one table for all sites, or a dict of tables by site. ``neighbors`` is True for the
    other ``sites``, False for none, or a dict of histories. Invalid values in a site's last rows are reported
    in its ``warning`` column only.
    """
    forecaster = Forecaster() if forecaster is None else clone(forecaster)
    check_params(forecaster)
    forecaster.set_params(random_state=resolve_root_seed(forecaster.random_state))
    if len(sites) == 1:
        forecaster.set_params(n_jobs=n_jobs)
    tasks = [({site: sites[site]}, weather, site) for site in sites]
    results = run_tasks(
        _forecast_site, tasks, (forecaster, build_region(sites, neighbors)), n_jobs=n_jobs, progress=progress
    )
    return dict(zip(sites, results, strict=True))


def build_region(sites: SiteTables, neighbors: bool | SiteTables | None) -> Region:
    """The candidate neighbours of ``sites``, for the parameter ``neighbors`` of `forecast_sites`."""
    if not isinstance(neighbors, bool):
        return Region(neighbors)
    # The error of an unusable site is reported when it is forecast.
    return Region(sites if neighbors and len(sites) > 1 else None, warn=False)


def get_site_data(sites: SiteTables, weather: pd.DataFrame | SiteTables | None, site: str) -> tuple[Any, Any]:
    """The history and weather of ``site``. If either is an error from reading it, that error is raised."""
    if isinstance(weather, Mapping):
        # Without the site's name, so that `describe_failures` can group the sites.
        weather = weather.get(site, ValueError("weather has no table for this site."))
    for table in (sites[site], weather):
        if isinstance(table, ValueError):
            raise table
    return sites[site], weather


def describe_failures(errors: Mapping[str, object]) -> list[str]:
    """One line for each distinct message in ``errors``, with the sites that have it."""
    sites_by_message: dict[str, list[str]] = {}
    for site, error in errors.items():
        sites_by_message.setdefault(str(error), []).append(site)
    return [f"{format_list(sites)} failed: {message}" for message, sites in sites_by_message.items()]


def build_failure_error(errors: Mapping[str, object]) -> ValueError:
    """The exception to raise when every site has failed, from ``errors`` by site."""
    if len(errors) == 1:
        return ValueError(*map(str, errors.values()))
    return ValueError("\n".join([f"All {len(errors)} sites failed.", *describe_failures(errors)]))


def _forecast_site(
    task: tuple[SiteTables, Any, str], forecaster: Forecaster, region: Region
) -> pd.DataFrame | ValueError:
    try:
        history, weather = get_site_data(*task)
        fitted = clone(forecaster)._fit_site(history, weather, region, str(task[2]))
        return fitted._build_forecast(history, weather, region)
    except ValueError as error:
        return error

"""Reports of how a file was read."""

from collections.abc import Mapping

import pandas as pd

from fastmeta import air
from fastmeta.air.reading.quantities import get_properties
from fastmeta.io.text import format_option
from fastmeta.report.builders.index import build_calendar_figures
from fastmeta.report.model import Report, Table


def build_account_report(frame: pd.DataFrame) -> Report:
    """All of a frame's account, with a summary of each column."""
    account = air.account(frame)
    notes = [account.format_summary(), *filter(None, [account.problem]), *account.conversions, *account.notes]
    notes += [f"Encoding: {', '.join(account.encodings)}."] * bool(account.encodings)
    if account.unused:
        notes.append(f"Columns not used: {', '.join(account.unused)}.")
    numeric_columns = frame.select_dtypes("number")
    columns = pd.DataFrame(
        {"values": frame.count(), "missing": frame.isna().sum()}
        | {"least": numeric_columns.min(), "mean": numeric_columns.mean(), "most": numeric_columns.max()},
        index=frame.columns,
    ).rename_axis("column")
    if account.step:
        columns.insert(0, "in the file", [account.columns.get(name, "(computed)") for name in frame])
        columns.insert(1, "unit", [get_properties(name).unit for name in frame])
    tables = [Table("columns", columns, "Columns", formats=dict.fromkeys(("least", "mean", "most"), ".5g"))]
    if account.agreement:
        tables.append(
            Table(
                "agreement",
                pd.DataFrame.from_dict(account.agreement, orient="index").rename_axis("standard"),
                "The file's AQI against each standard's formula",
                "The difference is the mean, in AQI points. An AQI that is a mean of hourly indices is 3 "
                "to 11 off.",
                formats={"exact": ".1%", "difference": ".2f"},
            )
        )
    return Report(
        f"What was read from {account.sources[0]}",
        notes,
        tables,
        build_calendar_figures(frame),
        values={"account": vars(account)},
    )


def build_sites_report(sites: Mapping[str, pd.DataFrame | ValueError], source_label: str) -> Report:
    """One row for each site of a file."""
    rows: dict[str, dict[str, object]] = {}
    last_account = None
    for name, frame in sites.items():
        if isinstance(frame, ValueError):
            rows[name] = {"problem": str(frame)}
            continue
        account = last_account = air.account(frame)
        rows[name] = {
            key: getattr(account, key) for key in ("first", "last", "days", "absent_days", "duplicates")
        }
        rows[name] |= {"standard": account.standard, "problem": account.problem}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("site").convert_dtypes()
    problems = table["problem"].dropna()
    notes = [
        f"{len(sites)} sites. For the account of one, choose it with "
        f"{format_option('site', next(iter(sites)))}."
    ]
    if last_account:
        notes += [f"Columns: {', '.join(last_account.columns)}.", *last_account.conversions]
    if len(problems):
        notes.append(f"{len(problems)} of them cannot be modelled. The first: {problems.iloc[0]}")
    formatted = table.drop(columns="problem").assign(
        usable=table["problem"].isna().map({True: "yes", False: "no"})
    )
    return Report(f"What was read from {source_label}", notes, [Table("sites", table, shown=formatted)])

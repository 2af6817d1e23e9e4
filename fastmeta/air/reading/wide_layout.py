"""The wide layout, which has one column for each quantity."""

import re

import numpy as np

from fastmeta.air.reading.names import NOT_MEASURED, QUANTITIES, ColumnType, classify_column
from fastmeta.air.reading.quantities import parse_weather_text
from fastmeta.air.reading.records import Records
from fastmeta.air.standards import POLLUTANTS
from fastmeta.io.grid import Grid
from fastmeta.io.parsing.numbers import ParsedColumn, parse_numbers
from fastmeta.io.parsing.units import find_unit
from fastmeta.io.text import format_count, normalize_key, normalize_text


def add_wide_columns(
    grid: Grid, records: Records, types: dict[int, ColumnType], unit_index: int | None
) -> None:
    """Add the columns in ``types`` to ``records``. Column ``unit_index`` has a sole pollutant's units."""
    unit_indices: dict[str, int | None] = {  # as in "NO2 Units"
        role: index
        for index, name in enumerate(grid.names)
        if (match := re.fullmatch("(.+?)(?:units?|单位)", normalize_key(name)))
        and (role := classify_column(match[1]).role) in POLLUTANTS
    }
    if len(pollutants := [type_.role for type_ in types.values() if type_.role in POLLUTANTS]) == 1:
        unit_indices[pollutants[0]] = unit_index
    for index, type_ in types.items():
        name, annotation = grid.names[index], grid.get_annotation(index)
        if type_.role in QUANTITIES and NOT_MEASURED.search(normalize_text(annotation)):
            type_, name = ColumnType(), f"{name} {annotation}"
        role, is_known = type_.role, type_.role in QUANTITIES
        if role in ("skip", "level"):
            records.unused.append(name)
        if not name or (role and not is_known and role not in ("rank", "instrument")):
            continue
        if weather := parse_weather_text(role, grid.columns[index]):
            for key, values in weather.items():
                records.add_column(key, name, records.convert_units(key, values, ""))
            continue
        # An unclassified column is kept if it is numeric, which a sample shows cheaply.
        parsed = grid.parse_column(index) if role or grid.may_be_numeric(index) else ParsedColumn(np.empty(0))
        if role in POLLUTANTS and len(parsed.invalid_rows):
            parsed = _halve_detection_limits(grid, index, parsed)
        values = (
            grid.mask_missing_codes(index, parsed, is_known) if role or parsed.is_numeric else np.empty(0)
        )
        if np.isnan(values).all():
            records.unused.append(name)
            continue
        key = "wind_level" if role == "wind_speed" and parsed.unit == "级" else type_.key
        if (column := unit_indices.get(role)) is not None:
            values = records.convert_units(key, values, grid.columns[column])
        elif is_known:
            unit = find_unit(parsed.unit) or type_.unit or find_unit(annotation)
            values = records.convert_units(key, values, unit)
        if not key:
            records.unrecognized.append(name)
        records.add_column(key or name, name, values)


def _halve_detection_limits(grid: Grid, index: int, parsed: ParsedColumn) -> ParsedColumn:
    """Replace a cell such as "<3" by half the detection limit, the convention in monitoring."""
    values, unit, invalid_rows = parsed
    texts = [normalize_text(cell) for cell in grid.columns[index][invalid_rows]]
    limits = np.array([text[1:] if text.startswith("<") else "" for text in texts], dtype=object)
    halves = parse_numbers(limits, grid.decimal_mark or ".", grid.format_location(index)).values / 2
    if (is_limit := ~np.isnan(halves)).any():
        values[invalid_rows], count = halves, format_count(is_limit.sum(), "value")
        grid.add_note(f"{count} of {grid.names[index]!r} set to half a detection limit")
    return ParsedColumn(values, unit, invalid_rows[~is_limit])

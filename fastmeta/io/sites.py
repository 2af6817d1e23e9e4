"""Finding each row's site, and selecting a site by name."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastmeta.io.grid import Grid
from fastmeta.io.roles import get_role
from fastmeta.io.text import clean_text, factorize_cells, format_list, format_option, normalize_key

_SITE_ROLES = ("site", "city", "site_id")


class Sites(NamedTuple):
    """``codes`` holds each row's index into ``names``. A file without sites has the single name ""."""

    codes: np.ndarray
    names: list[str]


def normalize_site_name(name: object) -> str:
    return normalize_key(name).removesuffix("市")


def merge_site_names(codes: np.ndarray, names: Iterable[object]) -> Sites:
    """Merge ``names`` that differ only in case, spacing or punctuation, under the most frequent one."""
    spellings = [clean_text(name) for name in names]
    groups, uniques = pd.factorize(np.array([normalize_site_name(name) for name in spellings], dtype=object))
    most_frequent = {groups[i]: spellings[i] for i in np.argsort(np.bincount(codes, minlength=len(groups)))}
    return Sites(groups[codes], [most_frequent[group] for group in range(len(uniques))])


def find_sites(grid: Grid) -> Sites:
    roles = [get_role(name) for name in grid.names]
    columns = [_parse_sites(grid.columns[roles.index(role)]) for role in _SITE_ROLES if role in roles]
    if not (varying := [column for column in columns if len(column.names) > 1]):
        unnamed = Sites(np.zeros(len(grid.row_numbers), dtype=np.intp), [""])
        return next((column for column in columns if column.names != [""]), unnamed)
    sites = varying[0]
    for qualifier in varying[1:]:  # stations in different cities may share a name
        codes, pairs = pd.factorize(sites.codes * len(qualifier.names) + qualifier.codes)
        if len(pairs) > len(sites.names):
            site_codes, qualifier_codes = np.divmod(pairs, len(qualifier.names))
            is_ambiguous = np.bincount(site_codes) > 1
            names = [
                f"{sites.names[i]} ({qualifier.names[j]})".strip() if is_ambiguous[i] else sites.names[i]
                for i, j in zip(site_codes, qualifier_codes, strict=True)
            ]
            sites = Sites(codes, names)
    return sites


def find_site_index(names: list[str], site: object) -> int | None:
    keys, key = [normalize_site_name(name) for name in names], normalize_site_name(site)
    return keys.index(key) if key in keys else None


def select_site(names: list[str], site: object, source: str) -> int:
    """Return the index of ``site`` in ``names``. ``site`` may be None if there is only one."""
    if len(names) == 1 and (site is None or not names[0]):
        return 0
    if site is None:
        cause = f"{source} holds {len(names)} sites and none was chosen"
    elif (index := find_site_index(names, site)) is not None:
        return index
    else:
        cause = f"{source} has no site {clean_text(site)!r}"
        names = sorted(names, key=lambda name: normalize_site_name(site) not in normalize_site_name(name))
    raise ValueError(
        f"{cause}. Its sites are {format_list(names, 40)}. Give {format_option('site', names[0])}."
    )


def _parse_sites(cells: np.ndarray) -> Sites:
    codes, uniques = factorize_cells(cells)
    if not (is_empty := codes < 0).any():
        return merge_site_names(codes, uniques)
    if len(uniques) == 1 or (2 * is_empty.sum() > len(codes) and not is_empty[0]):  # merged cells
        last_named_rows = np.maximum.accumulate(np.where(is_empty, 0, np.arange(len(codes))))
        return merge_site_names(np.maximum(codes[last_named_rows], 0), uniques)
    placeholder = "unnamed" if len(uniques) else ""
    return merge_site_names(np.where(is_empty, len(uniques), codes), [*uniques, placeholder])

"""The roles of the columns that any table may have: dates, sites and identifiers."""

import re
from collections.abc import Iterable
from functools import lru_cache

from fastmeta.io.parsing.units import UNIT
from fastmeta.io.text import normalize_key, normalize_text

# Aliases are in the form that normalize_key returns.
_ALIASES = {
    "date": "date dates datetime timestamp timepoint datelocal datetimelocal localdate local fromdate ds dt "
    "ymd pubtime datum fecha 日期 年月日 日期时间 监测日期 监测时间 发布时间 数据时间 观测时间 采样日期 "
    "監測日期 날짜 일시 측정일 측정일시",
    "time": "time timelocal localtime 时间 時間 时刻",
    "utc": "utc dateutc datetimeutc dategmt",
    "year": "year yr yyyy 年 年份 v04001",
    "month": "month mon mo 月 月份 v04002",
    "day": "day dy dd 日 v04003",
    "hour": "hour hr hh hourending 时 小时 时次 v04004",
    "minute": "minute 分 分钟",
    "site": "site sitename localsitename station stationname watchpoint location locationname positionname "
    "站点 站点名称 站名 监测点 监测点名称 监测站 监测站点 点位 点位名称 测站 測站 測站名稱 측정소 측정소명",
    "site_id": "siteid sitenum sitecode stationid stationcode locationid 站号 区站号 站点编号 站点编码 "
    "监测点编码 v01301 측정소코드",
    "city": "city cityname area 城市 城市名称 城市名 地区 地市 区县",
    "value": "value concentration conc rawconc samplemeasurement arithmeticmean 值 数值 浓度 浓度值 监测值",
    "skip": "skip no x id index 序号 编号 week weekday 星期 range 范围 lat lon latitude longitude 经度 纬度",
}
_ROLES = {alias: role for role, aliases in _ALIASES.items() for alias in aliases.split()}
# "Site (of the maximum)" is not the site of its row, so such brackets are part of the name.
BRACKETS = re.compile(r"[(\[【](?!of )(.*?)[)\]】]")
ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|no|nr|index|row)\.?|#|.*(序号|编号|编码))|.*[a-z]I[Dd]")
_TEXT_ID = re.compile(r"0\d+|\d{16,}")


@lru_cache(maxsize=4096)
def get_role(name: str) -> str:
    """Return the role of the column ``name``, a key of `_ALIASES`, or "" if it is unknown."""
    without_unit = UNIT.sub(" ", normalize_text(name))
    variants = (name, without_unit, BRACKETS.sub("", without_unit))
    return next(filter(None, (_ROLES.get(normalize_key(variant)) for variant in variants)), "")


def has_text_ids(name: str, cells: Iterable[object]) -> bool:
    """Whether a column holds identifiers that conversion to float would change: 007, or over 15 digits."""
    return bool(ID_NAME.fullmatch(name)) and any(_TEXT_ID.fullmatch(str(cell).strip()) for cell in cells)

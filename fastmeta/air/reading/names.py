"""Classifying the columns of air-quality files by name: pollutants, weather and metadata."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fastmeta.air.standards import POLLUTANTS
from fastmeta.io.parsing.units import UNIT, find_unit
from fastmeta.io.roles import BRACKETS, get_role
from fastmeta.io.text import normalize_key, normalize_text

WEATHER = (
    *("temp", "temp_max", "temp_min", "dew_point", "humidity", "humidity_min"),
    *("pressure", "pressure_max", "pressure_min", "wind_speed", "wind_max", "wind_gust", "wind_level"),
    *("wind_u", "wind_v", "rain", "sunshine", "cloud", "visibility"),
)

# Aliases are in the form that normalize_key returns. Those like v12001 are the China Meteorological
# Administration's element codes.
_ALIASES = {
    "aqi": "aqi aqi指数 airqualityindex 空气质量指数 空氣品質指標 aqi空气质量指数 空气质量指数aqi",
    "pm25": "pm25 细颗粒物 細懸浮微粒 細顆粒物 微細懸浮粒子 초미세먼지 微小粒子状物質 fineparticulatematter "
    "fineparticles finesuspendedparticulates fsp",
    "pm10": "pm10 可吸入颗粒物 可吸入顆粒物 懸浮微粒 可吸入懸浮粒子 미세먼지 respirablesuspendedparticulates "
    "rsp",
    "so2": "so2 二氧化硫 아황산가스 이산화황 sulfurdioxide sulphurdioxide schwefeldioxid",
    "no2": "no2 二氧化氮 이산화질소 nitrogendioxide stickstoffdioxid",
    "co": "co 一氧化碳 일산화탄소 carbonmonoxide kohlenmonoxid",
    "o3": "o3 臭氧 오존 ozone ozon ozono",
    "temp": "temp temperature t tem t2m tmp at 气温 温度 氣溫 温 v12001 最低气温最高气温 最高气温最低气温",
    "temp_max": "tx 高温 bwendu v12011",
    "temp_min": "tn 低温 ywendu v12012",
    "dew_point": "dewpoint dewp dew td dewpointtemperature 露点 露点温度",
    "humidity": "humidity relativehumidity rh rhu rhum humi hum 湿度 相对湿度 相對濕度 v13003",
    "pressure": "pressure pres press prs p bp slp sealevelpressure 气压 大气压 本站气压 海平面气压 v10004",
    "wind_speed": "windspeed wind ws wspm wspd wdsp awnd 风速 風速 2分钟风速 v11291",
    "wind_gust": "windgust windgusts gust gusts wpgt extremews 极大风速 阵风",
    "wind_level": "windlevel windforce windscale beaufort 风力 风级 级数 风力等级 风力风向 风向风力 fengli",
    "wind_dir": "winddir winddirection winddirec wd wdir cbwd 风向 風向 fengxiang",
    "wind_u": "windu u10",
    "wind_v": "windv v10",
    "rain": "rain rainfall precipitation precip prcp 降水 降水量 降雨 降雨量 雨量 v13305",
    "sunshine": "sunshine sunshinehours sunshineduration sunhours daylight ssd 日照 日照时数 v14032",
    "cloud": "cloud clouds cloudcover 云量 总云量",
    "visibility": "visibility vis visib 能见度",
    "instrument": "poc instrument",
    "parameter": "parameter parametername pollutant pollutantid type item variable specie species "
    "污染物 项目 监测项目 指标 因子 测项 測項",
    "unit": "unit units concunit unitsofmeasure 单位",
    "flag": "qcname qc validity",
    "level": "level quality grade category aqilevel aqicategory aqibucket 等级 级别 质量等级 aqi级别 aqi等级 "
    "空气质量 空气质量等级 空气质量级别 空气质量类别",
    "rank": "rank ranking 排名 aqi排名 当天aqi排名",
}
_ROLES = {alias: role for role, aliases in _ALIASES.items() for alias in aliases.split()}
QUANTITIES = frozenset({"aqi", *POLLUTANTS, *WEATHER, "wind_dir"})

# Affixes of a quantity's name. Those in _STATISTICS change its key, and the others do not.
_STATISTICS = {
    "24h": "24(?:hours?|hrs?|h|小时)",
    "8h": "8(?:hours?|hrs?|h|小时)|八小时",
    "1h": "1(?:hours?|hrs?|h|小时)|一小时",
    "max": "maximum|max|highest|high|最高|最大",
    "min": "minimum|min|lowest|low|最低|最小",
    "height": r"(?:[2-9]|\d\d)0m",
}
_NEUTRAL_AFFIXES = (
    "daily|hourly|mean|average|avg|ave|concentration|conc|value|level|air|ambient|amb|surface|total|sum|"
    "2m|10m|dominant|700|localconditions|principal|010umstp|2020时|0808时|浓度|平均|均|日|小时|滑动|值|实时|"
    "累计|overall|濃度|농도"
)
_AFFIX = "|".join([*_STATISTICS.values(), _NEUTRAL_AFFIXES])
_AFFIXES = f"(?:{_AFFIX}){{0,6}}"
_STEMS = sorted((alias for alias, role in _ROLES.items() if role in QUANTITIES), key=len, reverse=True)
_QUANTITY_NAME = re.compile(f"({_AFFIXES}?)({'|'.join(_STEMS)})({_AFFIXES})")
NOT_MEASURED = re.compile(r"iaqi|sub-? ?index|分指数|flag|forecast|预报|标准|同比|环比|pm[ _]?1[._,]0")
# A pollutant as one word of a longer name. If _DERIVED also matches, the column is not its concentration.
_POLLUTANT_STEMS = [(r"[\W_]?" * (len(stem) > 3)).join(stem) for stem in _STEMS if _ROLES[stem] in POLLUTANTS]
_POLLUTANT_WORD = re.compile(f"(?<![a-z0-9])(?:{'|'.join(_POLLUTANT_STEMS)})(?![a-z0-9])")
_SUBINDEX = re.compile(r"aqi|index|indice|指[数數標]|지수")
_DERIVED = re.compile(
    r"(?<![a-z0-9])(?:max(?:imum)?|min(?:imum)?|peak|high|low|st?d|dev|var|ratio|count|rank|percent|pct|lag\d*|"
    r"diff|change|pred\w*|limit|threshold|volatile|emissions?|method|code|id|q[ac]|valid\w*|status|units?|"
    r"category|oxides|nox|pt08|mv|late|last|yesterday|tomorrow|next|co[ _-]2|5[ _-]+10|10[ _-]+2)(?![a-z])|"
    r"%|[最率级級]|天数|排放|单位"
)


class ColumnType(NamedTuple):
    """A column's ``role`` ("" if unknown), its ``unit``, and an averaging time or height as ``qualifier``."""

    role: str = ""
    unit: str = ""
    qualifier: str = ""

    @property
    def key(self) -> str:
        return f"{self.role}_{self.qualifier}" if self.qualifier else self.role


def is_quantity(key: str) -> bool:
    """Whether ``key`` is the AQI, weather, or a pollutant over any averaging time."""
    return key in QUANTITIES or re.fullmatch(rf"(iaqi_)?({'|'.join(POLLUTANTS)})(_\d+h)?", key) is not None


def get_pollutant(key: str) -> str:
    """Return the pollutant of which ``key`` is a concentration, or ""."""
    return name if (name := key.partition("_")[0]) in POLLUTANTS and is_quantity(key) else ""


def list_average_keys(pollutant: str, hourly: bool) -> list[str]:
    """List the keys that can supply ``pollutant`` to the index, in order of preference."""
    if hourly:
        return [f"{pollutant}_1h", pollutant]
    if pollutant == "o3":
        return ["o3_8h", "o3", "o3_24h"]
    return [pollutant, f"{pollutant}_24h", f"{pollutant}_8h", f"{pollutant}_1h"]


def classify_columns(names: Sequence[str]) -> list[ColumnType]:
    """Classify a table's ``names``. A pollutant without an exact match is searched for in longer names."""
    types = [classify_column(name) for name in names]
    roles = {type_.role for type_ in types}
    partial = [ColumnType() if classify_column(name).role else _search_pollutant(name) for name in names]
    # Sub-indices are the last resort, and with an AQI column an ambiguous pollutant is not needed.
    has_index_input = roles & {"aqi", *POLLUTANTS} or any(t.role and t.unit != "subindex" for t in partial)
    for index, type_ in enumerate(partial):
        is_ambiguous = "aqi" in roles and partial.count(type_) > 1
        is_redundant = has_index_input if type_.unit == "subindex" else is_ambiguous
        if type_.role and type_.role not in roles and not is_redundant:
            types[index] = type_
    return types


@lru_cache(maxsize=4096)
def classify_column(name: str) -> ColumnType:
    """Classify a column by its whole ``name``."""
    text = normalize_text(name)
    if NOT_MEASURED.search(text) or (name.startswith("NO") and get_role(text) == "skip"):  # nitric oxide
        return ColumnType()
    without_unit = UNIT.sub(" ", text)
    outside = BRACKETS.sub(" ", without_unit)
    # The brackets identify "颗粒物(PM10)", but not a sensor's "PT08.S1(CO)".
    inside = "" if outside.isascii() else " ".join(BRACKETS.findall(without_unit))
    for variant in (text, without_unit, inside, outside):
        type_ = _match_alias(normalize_key(variant))
        if type_ and (variant is not inside or type_.role in POLLUTANTS):
            return type_._replace(unit=find_unit(text))
    return ColumnType(get_role(name), find_unit(text)) if get_role(name) else ColumnType()


@lru_cache(maxsize=4096)
def _search_pollutant(name: str) -> ColumnType:
    text = normalize_text(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])|</?su[bp]>", " ", name))
    roles = {_ROLES[normalize_key(word)] for word in _POLLUTANT_WORD.findall(text)}
    if len(roles) != 1 or re.search(r"\bCo\b|\bco-", name) or NOT_MEASURED.search(_SUBINDEX.sub("", text)):
        return ColumnType()
    is_8h = re.search(rf"(?<!\d)(?:{_STATISTICS['8h']})", re.sub("[ _-](?=h)", "", text))
    if _DERIVED.search(re.sub(_STATISTICS["max"], "", text) if is_8h else text):
        return ColumnType()
    unit = "subindex" if _SUBINDEX.search(text) else find_unit(text)
    return ColumnType(roles.pop(), unit, "8h" if is_8h else "")


def _match_alias(normalized_name: str) -> ColumnType | None:
    if normalized_name in _ROLES:
        return ColumnType(_ROLES[normalized_name])
    if not (match := _QUANTITY_NAME.fullmatch(normalized_name)):
        return None
    role, affixes = _ROLES[match[2]], re.findall(_AFFIX, f"{match[1]} {match[3]}")
    statistics = [name for name, regex in _STATISTICS.items() if any(re.fullmatch(regex, a) for a in affixes)]
    extreme = next((name for name in statistics if name in ("max", "min")), "")
    if role in POLLUTANTS:
        periods = [name for name in statistics if name.endswith("h")]
        if role == "o3" and statistics == ["max"]:
            periods = ["1h"]
        if len(periods) > 1 or extreme == "min" or (extreme and not periods):
            return None
        return ColumnType(role, qualifier="".join(periods))
    if extreme and not role.endswith((extreme, "gust")):
        role = f"{role.removesuffix('_speed')}_{extreme}"
    height = "".join(affix for affix in affixes if re.fullmatch(_STATISTICS["height"], affix))
    return ColumnType(role, qualifier=height) if role in QUANTITIES else None

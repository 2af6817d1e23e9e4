"""Health advice for each level of the index: a summary of the standards' guidance, not their wording."""

import numpy as np
from numpy.typing import ArrayLike

from fastmeta.air.standards import get_standard

_SENSITIVE_GROUPS = "Children, older people and those with heart or lung disease"
_CHINA_ADVICE = (
    "Everyone can be active outdoors as usual.",
    "The few who are unusually sensitive to air pollution should spend less time outdoors.",
    f"{_SENSITIVE_GROUPS} should do less long or hard exercise outdoors.",
    f"{_SENSITIVE_GROUPS} should avoid long or hard exercise outdoors. "
    "Others should exercise outdoors somewhat less.",
    f"{_SENSITIVE_GROUPS} should stay indoors and not exercise outdoors. "
    "Others should exercise outdoors less.",
    "Children, older people and anyone who is ill should stay indoors and avoid exertion. "
    "Others should avoid outdoor activity.",
)
_EPA_ADVICE = (
    _CHINA_ADVICE[0],
    "Those who are unusually sensitive to pollution should consider shorter and lighter exercise outdoors.",
    _CHINA_ADVICE[2],
    _CHINA_ADVICE[3],
    f"{_SENSITIVE_GROUPS} should avoid all exercise outdoors. "
    "Others should avoid long or hard exercise outdoors.",
    f"Everyone should avoid all exercise outdoors. {_SENSITIVE_GROUPS} should stay indoors and rest.",
)


def get_advice(aqi: ArrayLike, standard: str) -> list[str]:
    """The advice for the level of each of ``aqi`` under ``standard``."""
    definition = get_standard(standard)
    advice = _CHINA_ADVICE if definition.is_chinese else _EPA_ADVICE
    return [advice[index] for index in np.searchsorted([level.upper for level in definition.levels], aqi)]

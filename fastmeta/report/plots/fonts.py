"""Fonts for Chinese, Japanese and Korean text."""

import contextlib
import functools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.text import Text

_CJK_CHARACTER = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")
_CJK_FAMILIES = (
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC"),
    *("Hiragino Sans GB", "SimHei", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Noto Sans CJK JP"),
    *("Heiti TC", "Arial Unicode MS", "SimSun", "Droid Sans Fallback"),
)
_CJK_FILE_NAME = re.compile("cjk|sourcehan|notosanssc|wqy|msyh|simhei|droidsansfallback", re.IGNORECASE)

MISSING_FONT_MESSAGE = (
    "No font with Chinese, Japanese or Korean characters is installed, so the figures show boxes in their "
    "place. Install Noto Sans CJK (Debian and Ubuntu: apt install fonts-noto-cjk; Fedora: dnf install "
    "google-noto-sans-cjk-fonts), and run again."
)


@functools.cache
def find_cjk_font() -> str | None:
    def find_registered_family() -> str | None:
        installed = set(font_manager.get_font_names())
        return next((family for family in _CJK_FAMILIES if family in installed), None)

    if find_registered_family() is None:
        # Matplotlib's font cache lacks the fonts that were installed after it was built.
        for path in font_manager.findSystemFonts():
            if _CJK_FILE_NAME.search(Path(path).name):
                font_manager.fontManager.addfont(path)
    return find_registered_family()


def find_cjk_texts(figure: Any) -> list[Text]:
    return [text for text in figure.findobj(Text) if _CJK_CHARACTER.search(text.get_text())]


@functools.cache
def _warn_missing_font_once() -> None:
    warnings.warn(MISSING_FONT_MESSAGE, stacklevel=1)


@contextlib.contextmanager
def replace_glyph_warnings(figure: Any) -> Iterator[None]:
    """If ``figure`` needs a CJK font and there is none, warn once instead of once for each character."""
    if not find_cjk_texts(figure) or find_cjk_font():
        yield
        return
    _warn_missing_font_once()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=r"Glyph \d+ .* missing from")
        yield

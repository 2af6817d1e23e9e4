import tomllib
import warnings

import pandas as pd
import pytest
from matplotlib.text import Text

from fastmeta.report import Figure, Report, Table, plots
from fastmeta.report.builders.translation import translate_report
from fastmeta.report.language import LOCALES_DIRECTORY, PLACEHOLDER, Translator
from fastmeta.report.plots import canvas, fonts
from fastmeta.report.writers.figures import draw_figure


def test_catalogues_agree_and_keep_placeholders():
    entries = {}
    for path in LOCALES_DIRECTORY.glob("zh/*.toml"):
        for key, translation in tomllib.loads(path.read_text("utf-8")).items():
            assert entries.setdefault(key, translation) == translation, (path.name, key)
            names = PLACEHOLDER.findall(key)
            assert sorted(names) == sorted(set(PLACEHOLDER.findall(translation))), (path.name, key)
            translation.format_map(dict.fromkeys(names, ""))
    assert entries


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Epoch", "训练轮数"),
        ("Actual No. of {rooms}", "No. of {rooms} 实际值"),
        ("Actual Row", "Row 实际值"),
        ("Row", "Row"),
        ("Actual values are unknown here.", "Actual values are unknown here."),
        ("Unknown sentence. Figure 3.", "Unknown sentence. 图 3"),
        ("", ""),
    ],
)
def test_translation_keeps_unknown_text_and_user_names(text, expected):
    assert Translator("zh", {"Row"}).translate(text) == expected


def test_report_translation_keeps_frames_and_user_columns():
    frame = pd.DataFrame({"model": ["Linear"], "Epoch": ["Linear"], "seed": [1.5]})
    figure = Figure("curve", lambda ax: plots.convergence({"Epoch": [2, 1]}, ax=ax))
    report = Report(
        "Every run", [], [Table("t", frame, formats={"seed": ".3f"})], [figure], verbatim=["Epoch"]
    )
    translated = translate_report(report, "zh")
    (table,) = translated.tables
    assert table.frame is frame and table.formats == {"随机种子": ".3f"}
    assert table.shown.to_dict("list") == {"模型": ["线性回归"], "Epoch": ["Linear"], "随机种子": [1.5]}
    assert {"迭代次数", "Epoch"} <= {
        text.get_text() for text in draw_figure(translated.figures[0]).findobj(Text)
    }
    assert draw_figure(figure).axes[0].get_xlabel() == "Generation"
    with pytest.raises(ValueError, match="language"):
        translate_report(report, "fr")


def test_missing_font_warns_once(monkeypatch):
    for module in (fonts, canvas):
        monkeypatch.setattr(module, "find_cjk_font", lambda: None)
    fonts._warn_missing_font_once.cache_clear()
    figure = plots.bars({"西安": 1, "成都": 2}).figure
    with warnings.catch_warnings(record=True, action="always") as caught:
        for file_format in ("png", "pdf"):
            canvas.render_figure(figure, file_format, dpi=20)
    assert [str(warning.message) for warning in caught] == [fonts.MISSING_FONT_MESSAGE]

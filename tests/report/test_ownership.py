"""Writers replace what fastmeta wrote, all of it, and nothing else.

released_output holds files as the first release wrote them, without a manifest or a creator tag.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure as MatplotlibFigure

import fastmeta
from fastmeta.cli import main
from fastmeta.report import Figure, Report, Table, write_figure, write_table

RELEASED_OUTPUT = Path(__file__).with_name("released_output")
FRAME = pd.DataFrame({"a": [1, 2]})
FIGURE = Figure("line", lambda ax: ax.plot([1, 2]), size=(1.5, 1.5))


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def build_report(*table_names, figures=()):
    return Report("-".join(table_names), [], [Table(name, FRAME) for name in table_names], list(figures))


def write_output(path, frame=FRAME, **options):
    if path.suffix == ".npz":
        fastmeta.save(fastmeta.PrePCA().fit(frame), path, **options)
    elif path.suffix in (".csv", ".xlsx", ".tex"):
        write_table(frame, path, **options)
    else:
        write_figure(FIGURE, path, **options)


def write_user_file(path):
    match path.suffix:
        case ".npz":
            np.savez(path, manifest=np.arange(3))
        case ".xlsx":
            FRAME.to_excel(path, index=False, freeze_panes=(1, 0))
        case ".csv" | ".tex":  # as Excel saves it
            path.write_bytes("actual,predicted\r\n1,1.23456789012345\r\n".encode("utf-8-sig"))
        case _:
            MatplotlibFigure((1, 1)).savefig(path)


@pytest.mark.parametrize("suffix", ["npz", "csv", "xlsx", "tex", "png", "pdf", "svg"])
def test_only_foreign_file_requires_force(tmp_path, suffix):
    write_user_file(path := tmp_path / f"file.{suffix}")
    before = read_files(tmp_path)
    with pytest.raises(ValueError, match=rf"file\.{suffix} .* --force"):
        write_output(path)
    assert read_files(tmp_path) == before
    write_output(path, force=True)
    write_output(path, pd.DataFrame({"other": [3, 5]}))
    assert path.read_bytes() != before[path.name]
    write_user_file(path)
    with pytest.raises(ValueError, match="--force"):
        write_output(path)


def test_resaved_workbook_requires_force(tmp_path):
    write_output(path := tmp_path / "t.xlsx")
    openpyxl.load_workbook(path).save(path)
    with pytest.raises(ValueError, match="--force"):
        write_output(path)


@pytest.mark.parametrize("name", ["f.png", "f.pdf", "f.svg", "t.xlsx", "t.tex"])
def test_first_release_output_is_replaced(tmp_path, name):
    shutil.copy(RELEASED_OUTPUT / name, tmp_path)
    write_output(tmp_path / name)
    assert (tmp_path / name).read_bytes() != (RELEASED_OUTPUT / name).read_bytes()


@pytest.mark.parametrize("is_released", [False, True])
def test_new_report_deletes_stale_files_and_keeps_foreign_files(tmp_path, is_released):
    if is_released:
        shutil.copytree(RELEASED_OUTPUT / "out", tmp_path, dirs_exist_ok=True)
    else:
        build_report("old", figures=[FIGURE]).write(tmp_path)
    user_files = ["notes.txt", "figures/mine.png", "figures/mine.pdf", "tables/mine.csv"]
    for name in user_files:
        (tmp_path / name).write_text("mine")
    build_report("new").write(tmp_path)
    report_files = ["report.html", "settings.json", "tables/new.csv", "tables/new.tex", "tables/tables.xlsx"]
    assert set(read_files(tmp_path)) == {*user_files, *report_files}


@pytest.mark.parametrize("is_edit", [False, True])
@pytest.mark.parametrize("name", ["settings.json", "report.html", "tables/t.tex", "tables/tables.xlsx"])
def test_foreign_or_edited_report_file_requires_force(tmp_path, name, is_edit):
    if is_edit:
        build_report("t").write(tmp_path)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"mine": 1}')
    before = read_files(tmp_path)
    with pytest.raises(ValueError, match="--force"):
        build_report("t").write(tmp_path)
    assert read_files(tmp_path) == before
    build_report("t").write(tmp_path, force=True)
    assert read_files(tmp_path)[name] != before[name]


@pytest.mark.parametrize("error", [PermissionError(13, "Permission denied"), KeyboardInterrupt()])
@pytest.mark.parametrize("locked_name", ["tables.xlsx", "settings.json"])
def test_failed_replacement_restores_previous_report(tmp_path, monkeypatch, locked_name, error):
    build_report("old", "both").write(tmp_path)
    before, replace = read_files(tmp_path), Path.replace

    def replace_unless_locked(source, target):
        if target.name == locked_name and ".temporary" in source.name:
            raise error
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    with pytest.raises(type(error)):
        build_report("new", "both").write(tmp_path)
    assert read_files(tmp_path) == before


def test_inputs_and_external_files_are_never_deleted(tmp_path):
    (tmp_path / "outside.csv").write_text("mine")
    settings_path = build_report("old").write(tmp_path / "out").with_name("settings.json")
    settings = json.loads(settings_path.read_text())
    settings["files"]["../outside.csv"] = "0"
    settings_path.write_text(json.dumps(settings))
    Report("new", inputs=[tmp_path / "out/tables/old.csv"]).write(tmp_path / "out", force=True)
    assert {"outside.csv", "out/tables/old.csv"} <= set(read_files(tmp_path))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit city.csv --model LSSVM --save data.npz", "data.npz"),
        ("forecast city.csv --days 1 --csv b.csv", "b.csv"),
        ("backtest city.csv --days 1 --csv b.csv", "b.csv"),
        ("predict model.npz city.csv --csv b.csv", "b.csv"),
        ("aqi city.csv --end 2021-01-05 --out .", "settings.json"),
    ],
)
def test_command_requires_force_only_once(tmp_path, monkeypatch, capsys, command, name):
    monkeypatch.chdir(tmp_path)
    fastmeta.air.simulated_city(100)[["aqi", "pm25", "pm10"]].to_csv("city.csv")
    if "model.npz" in command:
        assert main(["fit", "city.csv", "--task", "same-day", "--model", "LSSVM", "--save", "model.npz"]) == 0
    shutil.copy("city.csv", name)
    before = read_files(tmp_path)
    capsys.readouterr()
    assert main(command.split()) == 1
    captured = capsys.readouterr()
    assert "--force" in captured.err and not captured.out and read_files(tmp_path) == before
    assert main([*command.split(), "--force"]) == main(command.split()) == 0
    assert not list(tmp_path.glob(".*"))

"""A report as a directory of files."""

import json
import tempfile
from pathlib import Path

from fastmeta._utils.atomic_write import check_target_path, is_input_file, replace_files
from fastmeta._utils.file_ownership import compute_checksum
from fastmeta.report.model import Report, create_file_stems
from fastmeta.report.plots.canvas import render_figure
from fastmeta.report.writers.figures import draw_figure
from fastmeta.report.writers.html import to_html
from fastmeta.report.writers.json_record import collect_provenance
from fastmeta.report.writers.latex import to_latex
from fastmeta.report.writers.manifest import (
    MANIFEST_KEY,
    PAGE_FILE,
    SETTINGS_FILE,
    SUBDIRECTORIES,
    find_report_files,
)
from fastmeta.report.writers.tables import write_csv, write_xlsx


def _write_files(report: Report, directory: Path) -> list[str]:
    """Write the report into an empty ``directory``, and return its relative paths, the settings last."""
    for name in SUBDIRECTORIES:
        (directory / name).mkdir()
    tables = dict(zip(create_file_stems(report.tables), report.tables, strict=True))
    for stem, table in tables.items():
        write_csv(table.frame, directory / f"tables/{stem}.csv")
        (directory / f"tables/{stem}.tex").write_text(to_latex(table, report.language), encoding="utf-8")
    if tables:
        write_xlsx({stem: table.frame for stem, table in tables.items()}, directory / "tables/tables.xlsx")

    images = []
    for stem, figure in zip(create_file_stems(report.figures), report.figures, strict=True):
        drawn_figure = draw_figure(figure)
        images.append(render_figure(drawn_figure, "png"))
        (directory / f"figures/{stem}.png").write_bytes(images[-1])
        (directory / f"figures/{stem}.pdf").write_bytes(render_figure(drawn_figure, "pdf"))
    (directory / PAGE_FILE).write_text(to_html(report, images), encoding="utf-8")

    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    checksums = {path.relative_to(directory).as_posix(): compute_checksum(path) for path in paths}
    settings = json.dumps(collect_provenance(report) | {MANIFEST_KEY: checksums}, indent=2, allow_nan=False)
    (directory / SETTINGS_FILE).write_text(settings + "\n", encoding="utf-8")
    return [*checksums, SETTINGS_FILE]


def write_directory(report: Report, directory: Path, force: bool = False) -> Path:
    """Write ``report``, replacing any previous one in ``directory``. A failure restores the previous one."""
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="fastmeta-") as staging_directory:
        names = _write_files(report, Path(staging_directory))
        sources = {directory / name: Path(staging_directory, name) for name in names}
        for target in sources:
            if target.parent.exists():
                check_target_path(target, report.inputs)
        previous_paths = find_report_files(directory, names, force)
        stale_paths = [
            path for path in sorted(previous_paths - sources.keys()) if not is_input_file(path, report.inputs)
        ]
        for target in sources:
            target.parent.mkdir(exist_ok=True)
        # Stale files first: where case is ignored, one may have a new file's name.
        replace_files(dict.fromkeys(stale_paths) | sources)
    return directory / PAGE_FILE

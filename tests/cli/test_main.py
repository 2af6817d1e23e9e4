import subprocess
import sys
import warnings

import numba
import pytest

import fastmeta
from fastmeta import cli
from fastmeta.cli import console
from fastmeta.cli.options.output import OutputOptions

HEAVY_MODULES = ("numpy", "numba", "pandas", "scipy", "sklearn", "matplotlib")


def test_help_imports_no_heavy_module():
    script = (
        "import sys; from fastmeta import cli\n"
        "assert not any(cli.main([*command, '--help']) for command in [[], *zip(cli.COMMANDS)])\n"
        f"assert not (loaded := set({HEAVY_MODULES}) & set(sys.modules)), loaded"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert all(command in process.stdout for command in cli.COMMANDS)


def test_package_runs_as_module():
    process = subprocess.run([sys.executable, "-m", "fastmeta", "--version"], capture_output=True, text=True)
    assert (process.returncode, process.stdout.strip()) == (0, f"fastmeta {fastmeta.__version__}")


def patch_loader_to_raise(monkeypatch, error):
    def raise_error(*arguments):
        for _ in range(3):
            warnings.warn("careful", stacklevel=1)
        raise error

    monkeypatch.setattr("fastmeta.air.source.DataSource.load_for_target", raise_error)


@pytest.mark.filterwarnings("always")
@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (ValueError("No \x1b[2J column."), 1, r"Error: No \x1b[2J column."),
        (PermissionError(13, "Permission denied", "a.csv"), 1, "Error: a.csv: Permission denied."),
        (MemoryError(), 1, "Error: Not enough memory."),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_exception_prints_one_message_on_stderr(monkeypatch, capsys, error, status, message):
    patch_loader_to_raise(monkeypatch, error)
    assert cli.main(["compare", "--json"]) == status
    captured = capsys.readouterr()
    assert captured.out == "" and captured.err.split("\n")[0] == "Note: careful"
    assert captured.err.partition("\n")[2].strip() == message


def test_invalid_option_returns_usage_status(capsys):
    assert cli.main(["compare", "--runs", "0"]) == 2
    assert "--runs" in capsys.readouterr().err


def test_out_path_below_file_is_rejected_early(tmp_path, capsys):
    (tmp_path / "data.csv").write_text("mine")
    assert cli.main(["compare", "--out", str(tmp_path / "data.csv" / "report")]) == 2
    assert "is a file" in capsys.readouterr().err


def test_compilation_is_announced_once(capsys):
    double = numba.njit(lambda x: 2 * x)
    with console.announce_compilation():
        double(1), double(1.0)
    assert capsys.readouterr().err.count("Compiling for the first time") == 1
    with console.announce_compilation():
        double(2)
    assert capsys.readouterr().err == ""


def test_terminal_shows_progress_bar_on_stderr(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with console.show_progress("[red]Fitting") as update_progress:
        update_progress(3, 7)
    captured = capsys.readouterr()
    assert captured.out == "" and "[red]Fitting" in captured.err and "3/7" in captured.err


def test_broken_pipe_does_not_prevent_writing_files(monkeypatch, tmp_path):
    def raise_broken_pipe(report):
        raise BrokenPipeError

    monkeypatch.setattr(fastmeta.report.Report, "show", raise_broken_pipe)
    with pytest.raises(BrokenPipeError):
        OutputOptions(output_directory=tmp_path).emit_report(fastmeta.report.Report("title"))
    assert (tmp_path / "report.html").is_file()

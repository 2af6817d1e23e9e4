"""The code, commands, links and signatures in the README, the manual and the examples are valid."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer.main

import fastmeta
from fastmeta.cli import COMMANDS, create_application

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
EXAMPLES = {path.name: path for path in sorted((ROOT / "examples").glob("*.py"))}
del EXAMPLES["improved_dbo.py"]  # tests/report/test_benchmark_report.py runs it, shortened


def read_page(page):
    return PAGES[page].read_text(encoding="utf-8")


def extract_code_blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", read_page(page), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if extract_code_blocks(page, "python")])
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "manual"}
    for code in extract_code_blocks(page, "python"):
        exec(compile(code, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES)
def test_shell_commands_parse(page):
    commands = typer.main.get_command(create_application()).commands
    for line in "".join(extract_code_blocks(page, "sh|bash|console")).replace("\\\n", " ").splitlines():
        if match := re.search(r"(?:^|\$ |bin/)fastmeta (\w[^|>&]*)", line):
            name, *arguments = shlex.split(match[1], comments=True)
            if "--help" not in arguments:
                assert commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for target, heading in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"```.*?```", "", read_page(page), flags=re.DOTALL)
    ):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


def test_reference_signatures_are_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate_reference.py"))
    reference = read_page("reference.md")
    assert reference == generator["update_reference"](reference), "run: python docs/generate_reference.py"


def test_reference_index_lists_every_public_name():
    index = read_page("reference.md").partition("<!-- generated")[0]
    packages = (
        fastmeta,
        fastmeta.air,
        fastmeta.kernels,
        fastmeta.objectives,
        fastmeta.report,
        fastmeta.studies,
    )
    names = [*COMMANDS, *(name for package in packages for name in package.__all__)]
    assert [name for name in names if not re.search(rf"\b{name}\b", index)] == []


@pytest.mark.parametrize("example", EXAMPLES)
def test_example_runs(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [example])
    runpy.run_path(str(EXAMPLES[example]), run_name="__main__")
    assert capsys.readouterr().out

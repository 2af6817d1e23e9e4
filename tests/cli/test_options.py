import inspect
from dataclasses import dataclass
from typing import Annotated

import pytest
from typer import Option

from fastmeta import air
from fastmeta.cli.option_groups import expand_option_groups
from fastmeta.cli.options.execution import ExperimentOptions
from fastmeta.cli.options.model import parse_settings
from fastmeta.cli.options.source import SourceOptions


def test_option_group_is_expanded_and_reassembled():
    @dataclass
    class Group:
        visible: Annotated[int, Option()] = 1
        hidden: int = 2

    calls = []

    def record_call(group: Group, other: int = 3):
        calls.append((group, other))

    command = expand_option_groups(record_call)
    assert list(inspect.signature(command).parameters) == ["visible", "other"]
    command(visible=4, other=5)
    assert calls == [(Group(4, 2), 5)]


def test_every_source_option_is_a_parameter_of_the_reader():
    assert vars(SourceOptions()).keys() - {"files"} <= inspect.signature(air.read).parameters.keys()


def test_experiment_options_become_keyword_arguments(tmp_path):
    with ExperimentOptions(seed=7, jobs=1, resume=tmp_path).start_experiment("Fitting") as arguments:
        assert callable(arguments.pop("progress"))
    assert arguments == {"random_state": 7, "n_jobs": 1, "resume": tmp_path}


def test_settings_are_parsed_as_literals_or_strings():
    settings = parse_settings(["hidden = 7", "ard=true", "trainer=lm", "search=none", "range=(1e-2, 5)"])
    assert settings == {"hidden": 7, "ard": True, "trainer": "lm", "search": None, "range": (0.01, 5)}


@pytest.mark.parametrize(("assignment", "message"), [("hidden", "NAME=VALUE"), ("n_jobs=2", "--jobs")])
def test_invalid_setting_raises(assignment, message):
    with pytest.raises(ValueError, match=message):
        parse_settings([assignment])

"""Peers that cannot be installed in this environment run in an interpreter that a variable names."""

import inspect
import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest

MEALPY_PYTHON_VARIABLE, OPTIMIZERS_PYTHON_VARIABLE = "FASTMETA_MEALPY_PYTHON", "FASTMETA_OPTIMIZERS_PYTHON"


def run_in_peer_interpreter(variable, function, *arguments):
    """``function(*arguments)`` in the interpreter that ``variable`` names. Skips the test if it is unset.

    ``function`` is sent as source, so it must do its own imports and timing. Its arguments and its result are
    serialized as JSON; arrays become lists.
    """
    interpreter = os.environ.get(variable)
    if not interpreter:
        pytest.skip(f"set {variable} to an interpreter that has the peer")
    script = textwrap.dedent(inspect.getsource(function))
    script += f"\nimport json, sys\nprint('\\n' + json.dumps({function.__name__}(*json.load(sys.stdin))))"
    stdin, root = json.dumps(arguments, default=lambda array: array.tolist()), Path(__file__).parent.parent
    result = subprocess.run(
        [interpreter, "-c", script], input=stdin, capture_output=True, text=True, cwd=root
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])

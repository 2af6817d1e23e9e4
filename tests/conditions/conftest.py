import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import fastmeta


@pytest.fixture
def start_script(tmp_path):
    """start_script(code, **variables) starts a process, and returns a function that waits for its stdout."""

    def start_process(code, **variables):
        script = tmp_path / f"script_{len(list(tmp_path.iterdir()))}.py"
        script.write_text(textwrap.dedent(code), encoding="utf-8")
        environment = os.environ | {"PYTHONPATH": Path(fastmeta.__file__).parents[1]} | variables
        process = subprocess.Popen(
            [sys.executable, script],
            env={name: str(value) for name, value in environment.items() if value is not None},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

        def read_stdout():
            try:
                stdout, stderr = process.communicate(timeout=500)
            finally:
                process.kill()
            assert process.returncode == 0, stderr
            return stdout.strip()

        return read_stdout

    return start_process

import subprocess
import sys
from pathlib import Path

import pytest

from program import Program


@pytest.fixture(scope="session")
def run_tool(cli):
    """Runs one of the programs of tests/engine/formats, and gives what it prints."""

    def run(name, *arguments):
        done = subprocess.run([cli.parent / name, *map(str, arguments)], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
        return done.stdout

    return run


@pytest.fixture
def program_on_stand_in(cli, scratch, monkeypatch):
    folder = cli.parent.parent / "stand-ins"
    monkeypatch.setenv("TENSORDYNO_LIBRARY_PATH", f"{folder}/cuda-driver:{folder}/nvrtc13")
    return Program(cli, scratch)


@pytest.fixture(scope="session")
def operators(run_tool):
    return set(run_tool("onnx_cases").split())


@pytest.fixture(scope="session")
def export():
    """Writes one of architectures.py, with the Python that has their libraries."""
    python = Path(sys.prefix).parent / "exporters/bin/python"
    script = Path(__file__).with_name("architectures.py")
    return lambda name, folder: subprocess.run([python, "-s", script, folder, name], capture_output=True, check=True)

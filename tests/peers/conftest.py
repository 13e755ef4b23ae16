import tempfile
from pathlib import Path

import pytest

from program import Program


def pytest_addoption(parser):
    built = Path(__file__).parents[2] / "build/bin/tensordyno-cli"
    parser.addoption("--cli", type=Path, default=built, help="the tensordyno-cli to check")


@pytest.fixture(scope="session")
def cli(request):
    return request.config.getoption("--cli")


@pytest.fixture(scope="session")
def program(cli):
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as folder:
        yield Program(cli, Path(folder))


@pytest.fixture
def scratch():
    """Unlike tmp_path, it is removed at once: a dump can be gigabytes."""
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as folder:
        yield Path(folder)

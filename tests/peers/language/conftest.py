import tempfile
from pathlib import Path

import pytest

from program import Program


@pytest.fixture(scope="package")
def program(cli):
    """With the stand-in drivers for CUDA and HIP."""
    folders = [cli.parent.parent / "stand-ins" / name for name in ("cuda-driver", "nvrtc13", "rocm6")]
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="tensordyno-") as folder:
        patch.setenv("TENSORDYNO_LIBRARY_PATH", ":".join(map(str, folders)))
        yield Program(cli, Path(folder))

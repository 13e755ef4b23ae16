"""How the runner finds vendors' libraries on Windows: its own code, under Wine, on stand-in libraries."""

import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[3]
SOURCES = [
    "backends/cuda_hip/compiler",
    "backends/hip/hiprtc",
    "backends/hip/peak_instructions",
    "backends/hip/runtime",
    "system/files",
    "system/library",
    "system/platform_windows",
]
COMPILER = ["x86_64-w64-mingw32-g++-posix", "-std=c++20", "-static", "-DNOMINMAX", "-D_WIN32_WINNT=0x0A00"]


class Windows:
    def __init__(self, folder):
        self.folder = folder
        self.drive = folder / "prefix/drive_c"
        self.environment = {"PATH": "/usr/bin:/bin", "WINEPREFIX": str(folder / "prefix"), "WINEDEBUG": "-all"}
        self.environment |= {"HOME": str(folder), "LANG": "C.UTF-8", "WINEDLLOVERRIDES": "mscoree,mshtml="}
        sources = [HERE / "loader.cpp", *(ROOT / f"engine/{name}.cpp" for name in SOURCES)]
        headers = ["-DFMT_HEADER_ONLY", "-I", ROOT, "-idirafter", "/usr/include"]
        subprocess.run([*COMPILER, *headers, *sources, "-o", folder / "loader.exe"], check=True)
        for name in ["stand_in", "comgr"]:
            subprocess.run([*COMPILER, "-shared", HERE / f"{name}.cpp", "-o", folder / f"{name}.dll"], check=True)
        subprocess.run(["wineboot"], env=self.environment, check=True)

    def install(self, *files):
        for file in files:
            (self.drive / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.folder / ("comgr.dll" if "comgr" in file else "stand_in.dll"), self.drive / file)

    def load(self, what, **variables):
        command = ["wine", self.folder / "loader.exe", what]
        return subprocess.check_output(command, env=self.environment | variables, encoding="utf-8").splitlines()


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    return Windows(tmp_path_factory.mktemp("windows"))


def test_cudnn_finds_its_parts_after_other_libraries_were_looked_for(windows):
    windows.install("Željko/cudnn/cudnn64_9.dll", "Željko/cudnn/part.dll", "Željko/driver/nvml.dll")
    assert windows.load("cudnn", TENSORDYNO_LIBRARY_PATH=r"C:\Željko\cudnn;C:\Željko\driver;") == ["found its part"]


def test_the_sdks_hip_runtime_is_taken_and_not_the_graphics_drivers(windows):
    windows.install("windows/system32/amdhip64_6.dll")
    assert windows.load("hip")[0].lower() == r"c:\windows\system32\amdhip64_6.dll"
    windows.install(
        "Željko/ROCm/bin/amdhip64_6.dll", "Željko/ROCm/bin/hiprtc0604.dll", "Željko/ROCm/bin/rocblas/kernels"
    )
    assert windows.load("hip", HIP_PATH=r"C:\Željko\ROCm") == [r"C:\Željko\ROCm\bin\amdhip64_6.dll"] * 2


def test_a_comgr_without_a_number_is_asked_for_its_targets(windows):
    windows.install("new/bin/amdhip64_6.dll", "new/bin/hiprtc0604.dll", "new/bin/amd_comgr.dll")
    assert windows.load("comgr", HIP_PATH=r"C:\new") == ["HIP 6.4.0 does not support the target gfx1999"]

"""The installer and the zip under Wine, for a user whose name is not ASCII."""

import contextlib
import csv
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import usage
from desktop import (
    PACKAGE,
    PACKAGES,
    ROOT,
    SCREENSHOTS,
    SHORT_TEST,
    VERSION,
    Desktop,
    needs_nvidia,
    run,
    statuses,
    wait_for,
)

NAME = f"{PACKAGE}-windows-x64"
USER = "Željko 田中"
UNINSTALL_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\Tensordyno"


class Wine:
    def __init__(self, prefix, desktop):
        self.desktop = desktop
        self.name = "wine"
        self.own_home = rf"C:\users\{USER}"
        self.home = prefix / "drive_c/users" / USER
        self.installed = self.home / "AppData/Local/Programs/Tensordyno"
        self.history = self.home / "AppData/Local/tensordyno/history.db"
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(prefix),
            "USER": USER,
            "LANG": "C.UTF-8",
            "DISPLAY": desktop.display,
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "QT_FORCE_STDERR_LOGGING": "1",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",  # or Wine offers to download them
            "VK_DRIVER_FILES": str(ROOT / ".deps/conda/share/vulkan/icd.d/lvp_icd.x86_64.json"),
        }

    def run(self, *command):
        return run("wine", *command, env=self.environment)

    def start(self, *command, **options):
        return self.desktop.start("wine", *command, env=self.environment, **options)

    def cli(self, *arguments):
        return self.run(self.installed / "tensordyno-cli.exe", *arguments)

    def export(self, key, suffix):
        """Takes the name that is suggested, in the window's working folder."""
        self.desktop.focus("^Tensordyno$")
        self.desktop.press("alt+e", key)
        self.desktop.focus("^Export$")
        time.sleep(2)  # it shows before it takes keys
        self.desktop.press("Return")
        return wait_for(lambda: list(self.home.rglob(f"tensordyno-*.{suffix}")), 20)[0]


@pytest.fixture(scope="module")
def wine():
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as folder, Desktop("wine") as desktop:
        own = Wine(Path(folder), desktop)
        subprocess.run(["wineserver", "--persistent"], env=own.environment, check=True)
        try:
            subprocess.run(["wine", "winecfg", "-v", "win10"], env=own.environment, check=True)
            own.run(PACKAGES / f"{NAME}-setup.exe", "/S")
            yield own
        finally:
            subprocess.run(["wineserver", "--kill"], env=own.environment, check=False)


def test_the_installer_installs_for_the_user(wine):
    assert VERSION in wine.run("reg", "query", UNINSTALL_KEY, "/v", "DisplayVersion")
    assert list(wine.home.rglob("Tensordyno.lnk"))
    licences = (wine.installed / "licences/README.txt").read_text().split()
    assert {"onednn", "glslang", "qt6-base", "qcustomplot", "sqlite3"} <= set(licences)
    assert "Version 3" in (wine.installed / "licences/common-licenses/GPL-3").read_text()
    for name in ["tensordyno", "tensordyno-cli", "tensordyno-runner"]:
        program = (wine.installed / f"{name}.exe").read_bytes()
        assert b">UTF-8</activeCodePage>" in program
        assert f"{name}.exe".encode("utf-16-le") in program  # in its version information


def test_every_backend_loads(wine):
    found = json.loads(wine.cli("doctor", "--json"))
    assert found["system"]["os"].startswith("Wine")
    assert {device["id"] for device in found["devices"]} == {"cpu:0", "vulkan:0"}
    causes = {problem["api"]: problem["cause"] for problem in found["problems"]}
    assert "nvcuda.dll was not found" in causes["cuda"]
    assert "amdhip64.dll was not found" in causes["hip"]


@pytest.mark.parametrize("device", ["cpu:0", "vulkan:0"])
def test_the_operator_table_passes(wine, device):
    program = shutil.copy(ROOT / "build-windows/bin/tensordyno-operators.exe", wine.installed)
    output = wine.run(program, "fp32", device)
    Path(program).unlink()
    assert f"Checked on {device}" in output


@needs_nvidia
def test_nvidias_libraries_load(wine):
    driver = Path(shutil.copy(ROOT / "build-windows/stand-ins/listing-driver/nvcuda.dll", wine.installed))
    doctor = wine.cli("doctor", "--json")
    driver.unlink()
    usage.check_nvidias_libraries(doctor)


def test_the_terminal_runs_and_exports(wine):
    usage.check_every_export(wine)
    wine.cli("annotate", "last", "--label", USER)
    assert USER in wine.cli("history")
    assert wine.history.exists()


def test_a_gguf_file_runs(wine):
    usage.check_a_gguf_file(wine)


def test_the_checkup_runs(wine):
    usage.check_the_checkup(wine)


def test_no_thread_ends_on_freed_memory(wine):
    """Wine spoils what is freed, and reports even the faults that it swallows. With many threads, OpenMP ends some."""
    environment = wine.environment | {"WINEDEBUG": "-all,warn+heap,+seh", "OMP_NUM_THREADS": "6"}
    arguments = ["run", "--model", "resnet-32-cifar", "--batch", "1", "--iterations", "3", "--tuning-limit", "0"]
    log = run("sh", "-c", 'wine "$@" 2>&1', "sh", wine.installed / "tensordyno-cli.exe", *arguments, env=environment)
    assert "verified" in log
    assert "code=c0000005" not in log


def test_the_window_runs_saves_and_exports(wine):
    settings = wine.home / "AppData/Roaming/tensordyno/window.ini"
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(SHORT_TEST)
    log = wine.home / "window.log"
    with log.open("w") as errors:
        window = wine.start(wine.installed / "tensordyno.exe", stderr=errors, cwd=wine.home)
    document = wine.desktop.run_benchmark(wine.cli)
    assert statuses(document) == ["ok"]

    picture = wine.export("p", "png")
    assert picture.read_bytes().startswith(b"\x89PNG")
    shutil.copy(picture, SCREENSHOTS / "wine-window-export.png")
    with wine.export("c", "csv").open(encoding="utf-8-sig", newline="") as table:
        (row,) = csv.DictReader(table)
    assert float(row["throughput"]) == pytest.approx(json.loads(document)["results"][0]["throughput"], rel=1e-4)

    wine.desktop.focus("^Tensordyno$")
    wine.desktop.press("ctrl+5")
    wine.desktop.screenshot("system")
    wine.desktop.press("ctrl+q")
    assert window.wait(60) == 0
    assert "QObject::connect" not in log.read_text()


def test_a_crashed_runner_opens_no_dialog(wine):
    def measuring_runner():
        """Those that list devices do not live so long."""
        search = ["pgrep", "--older", "8", "--full", r"^C:.*tensordyno-runner"]
        for number in subprocess.run(search, capture_output=True, check=False).stdout.split():
            if wine.environment["WINEPREFIX"].encode() in Path(f"/proc/{int(number)}/environ").read_bytes():
                return int(number)
        return None

    untuned = ["--tuning-limit", "0"]  # a crash while kernels are tried would cost only that kernel
    arguments = ["run", "--model", "mobilenet-v2", "--batch", "8", *untuned, "--duration", "200", "--json"]
    cli = wine.start(wine.installed / "tensordyno-cli.exe", *arguments, stdout=subprocess.PIPE)
    runner = wait_for(measuring_runner)

    def has_crashed():
        """Wine turns a fault inside a system call into that call's failure."""
        with contextlib.suppress(ProcessLookupError):
            os.kill(runner, signal.SIGSEGV)
        time.sleep(2)
        return cli.poll() is not None

    wait_for(has_crashed, 30)
    (result,) = json.loads(cli.communicate(timeout=20)[0])["results"]
    assert result["status"] == "crashed"
    assert "crashed or was killed" in result["reason"]
    assert not wine.desktop.window("Error")


def test_the_zip_runs_from_anywhere(wine):
    run("unzip", "-q", PACKAGES / f"{NAME}.zip", "-d", wine.home / "my programs")
    cli = wine.home / "my programs" / NAME / "tensordyno-cli.exe"
    assert statuses(wine.run(cli, "run", "--model", "resnet-32-cifar", "--batch", "1", "--json")) == ["ok"]


def test_an_upgrade_and_the_uninstaller_keep_what_is_the_users(wine):
    runs = wine.cli("history", "--json")
    (wine.installed / "notes.txt").write_text("mine")
    wine.run(PACKAGES / f"{NAME}-setup.exe", "/S")
    assert wine.cli("history", "--json") == runs

    history = wine.history.read_bytes()
    wine.run(wine.installed / "uninstall.exe", "/S")  # it goes on as a copy of itself
    wait_for(lambda: "Tensordyno" not in wine.run("reg", "query", UNINSTALL_KEY.rpartition("\\")[0]), 60)
    assert [path.name for path in wine.installed.iterdir()] == ["notes.txt"]
    assert not list(wine.home.rglob("Tensordyno.lnk"))
    assert wine.history.read_bytes() == history

"""The .deb and the archive, each in a bare Debian root, for an ordinary user who has no checkout."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
import usage
from desktop import PACKAGE, PACKAGES, ROOT, SHORT_TEST, needs_nvidia, run, statuses, wait_for

NAME = f"{PACKAGE}-linux-x86_64"
HOME = "/home/tester"


class Root:
    def __init__(self, folder):
        self.folder = folder
        self.name = folder.name
        self.programs = "/usr/bin"
        self.own_home = HOME
        self.home = self.path(HOME)

    def path(self, inside):
        return self.folder / inside.lstrip("/")

    def command(self, *command, user="tester", **variables):
        """Its mounts and its processes end with it."""
        script = 'mount -t proc proc "$0/proc" && exec chroot "$0" "$@"'
        settings = {"PATH": "/usr/sbin:/usr/bin", "HOME": HOME, "LANG": "C.UTF-8", **variables}
        environment = ["env", "-i", *(f"{name}={value}" for name, value in settings.items())]
        identity = ["setpriv", "--reuid", user, "--regid", user, "--clear-groups"]
        isolation = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", script, self.folder]
        return [*isolation, *identity, *environment, *command]

    def administer(self, *command):
        return run(*self.command(*command, user="root", DEBIAN_FRONTEND="noninteractive"))

    def install(self, *packages):
        self.administer("apt-get", "update")
        self.administer("apt-get", "install", "--yes", "--no-install-recommends", *packages)

    def cli(self, *arguments, **variables):
        return run(*self.command(f"{self.programs}/tensordyno-cli", *arguments, **variables))


@pytest.fixture(scope="module")
def bare_folder():
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Codename: bookworm")
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        root = Root(Path(scratch, "bare"))
        run("debootstrap", "--variant=minbase", "bookworm", root.folder, mirrors.split()[0])
        shutil.copy("/etc/hosts", root.path("etc"))
        settings = root.path("etc/skel/.config/tensordyno")
        settings.mkdir(parents=True)
        (settings / "window.ini").write_text(SHORT_TEST)
        root.administer("useradd", "--create-home", "tester")
        yield root.folder


def copy_of(folder, name):
    run("cp", "--archive", folder, folder.with_name(name))
    return Root(folder.with_name(name))


@pytest.fixture(scope="module")
def with_deb(bare_folder):
    root = copy_of(bare_folder, "deb")
    shutil.copy(PACKAGES / f"{NAME}.deb", root.path("tmp"))
    root.install(f"/tmp/{NAME}.deb")
    return root


@pytest.fixture(scope="module")
def with_archive(bare_folder):
    root = copy_of(bare_folder, "archive")
    folder = f"{HOME}/Željko's programs"
    root.path(folder).mkdir()
    run("tar", "-xf", PACKAGES / f"{NAME}.tar.xz", "-C", root.path(folder))
    root.programs = f"{folder}/{NAME}/bin"
    return root


@pytest.fixture(params=["with_deb", "with_archive"])
def root(request):
    return request.getfixturevalue(request.param)


@needs_nvidia
def test_nvidias_libraries_load(root):
    shutil.copytree(ROOT / "build/stand-ins/listing-driver", root.path("opt/driver"))
    usage.check_nvidias_libraries(root.cli("doctor", "--json", LD_LIBRARY_PATH="/opt/driver"))


def test_the_terminal_runs_and_exports(root):
    usage.check_every_export(root)


def test_a_gguf_file_runs(root):
    usage.check_a_gguf_file(root)


def test_the_checkup_runs(root):
    usage.check_the_checkup(root)


def test_the_window_runs_on_x11(root, desktop):
    desktop.start(*root.command(f"{root.programs}/tensordyno", DISPLAY=desktop.display))
    assert statuses(desktop.run_benchmark(root.cli)) == ["ok"]


def test_the_window_runs_on_wayland(root, desktop):
    root.install("xkb-data")  # as every Wayland desktop has
    sockets = root.path("run/wayland")
    sockets.mkdir(mode=0o755)
    weston = ["weston", "--backend=x11-backend.so", "--use-pixman", "--width=1400", "--height=900", "--socket=seat"]
    desktop.start(*weston, env={"PATH": "/usr/bin", "DISPLAY": desktop.display, "XDG_RUNTIME_DIR": sockets})
    wait_for((sockets / "seat").exists)
    (sockets / "seat").chmod(0o777)
    desktop.start(*root.command(f"{root.programs}/tensordyno", WAYLAND_DISPLAY="/run/wayland/seat"))
    assert statuses(desktop.run_benchmark(root.cli, title=None)) == ["ok"]


def test_a_graphics_driver_is_enough_for_vulkan(root):
    root.install("mesa-vulkan-drivers")
    one_layer = ["run", "--model", "resnet-32-cifar", "--batch", "1", "--tuning-limit", "0"]
    assert statuses(root.cli(*one_layer, "--device", "vulkan:0", "--json")) == ["ok"]


def test_the_newer_cpp_runtime_is_used(with_deb):
    def runtime_of_runner():
        trace = with_deb.path("tmp/trace")
        shutil.rmtree(trace, ignore_errors=True)
        trace.mkdir()
        trace.chmod(0o777)
        devices = json.loads(with_deb.cli("devices", "--json", LD_DEBUG="libs", LD_DEBUG_OUTPUT="/tmp/trace/of"))
        assert "cpu:0" in [device["id"] for device in devices["devices"]]
        text = next(text for file in trace.iterdir() if "backends/cpu.so" in (text := file.read_text()))
        return [line.split()[-1] for line in text.splitlines() if "calling init" in line and "stdc++" in line][-1]

    assert runtime_of_runner() == "/usr/lib/tensordyno/runtime/libstdc++.so.6"

    # The system of a later year.
    system = with_deb.path("usr/lib/x86_64-linux-gnu")
    shutil.copy(with_deb.path("usr/lib/tensordyno/runtime/libstdc++.so.6"), system / "libstdc++.so.6.0.100")
    with_deb.administer("ldconfig")
    assert runtime_of_runner() == "/usr/lib/x86_64-linux-gnu/libstdc++.so.6"


def test_the_desktops_files_are_sound(with_deb):
    share = with_deb.path("usr/share")
    assert run("desktop-file-validate", share / "applications/tensordyno.desktop") == ""
    assert "<launchable" in run(
        "appstreamcli", "convert", "--format=xml", next(share.glob("metainfo/*tensordyno*")), "-"
    )
    assert (share / "icons/hicolor/scalable/apps/tensordyno.svg").exists()
    assert "doctor" in run("man", "--local-file", share / "man/man1/tensordyno-cli.1.gz")
    licences = (share / "doc/tensordyno/licences/README.txt").read_text().split()
    assert {"onednn", "glslang", "libqt6core6", "libqcustomplot2.1-qt6"} <= set(licences)
    assert "Version 3" in (share / "doc/tensordyno/licences/common-licenses/GPL-3").read_text()


def test_removing_the_deb_keeps_the_history(with_deb):
    with_deb.cli("history")
    with_deb.administer("apt-get", "purge", "--yes", "tensordyno")
    assert not with_deb.path("usr/lib/tensordyno").exists()
    assert with_deb.path(f"{HOME}/.local/share/tensordyno/history.db").exists()

"""An X server with keys and screenshots, and what the checks of all packages share."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ROOT / "build/packages"
SCREENSHOTS = PACKAGES / "screenshots"
VERSION = re.search(r"Tensordyno VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
PACKAGE = os.environ.get("TENSORDYNO_PACKAGE", f"tensordyno-{VERSION}")

needs_nvidia = pytest.mark.skipif("nvidia" not in PACKAGE, reason="this edition has none of NVIDIA's libraries")

TINY_RUN = ["run", "--model", "mobilenet-v2", "--mode", "inference,training", "--size", "96x96", "--batch", "4"]

# The window's remembered choices, so that "Single models" is one short test.
SHORT_TEST = "[tests]\nmodels=mobilenet-v2\n[options]\nsingle-models\\batch=1\n"


def run(*command, timeout=1800, **options):
    """Into files, since services that the command starts may keep a pipe open."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out, tempfile.TemporaryFile("w+", encoding="utf-8") as err:
        code = subprocess.run(command, stdout=out, stderr=err, check=False, timeout=timeout, **options).returncode
        out.seek(0)
        err.seek(0)
        output = out.read()
        assert code == 0, output[-2000:] + err.read()[-2000:]
    return output


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return answer


def statuses(document):
    return [result["status"] for result in json.loads(document)["results"]]


class Desktop:
    def __init__(self, name):
        SCREENSHOTS.mkdir(exist_ok=True)
        self._name = name
        self._server = subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24"], stdout=subprocess.PIPE, text=True
        )
        self.display = ":" + self._server.stdout.readline().strip()
        self._programs = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.screenshot("end")
        for program in self._programs:
            program.kill()  # unshare ignores a gentler request
            program.wait()
        self._server.terminate()
        self._server.wait()

    def start(self, *command, **options):
        self._programs.append(subprocess.Popen(command, **options))
        return self._programs[-1]

    def _xdotool(self, *arguments):
        environment = os.environ | {"DISPLAY": self.display, "LC_ALL": "C.UTF-8"}
        return subprocess.run(["xdotool", *arguments], env=environment, capture_output=True, text=True, check=False)

    def window(self, title):
        return self._xdotool("search", "--onlyvisible", "--name", title).stdout.split()

    def focus(self, title):
        """No window manager does it."""
        self._xdotool("windowfocus", "--sync", wait_for(lambda: self.window(title))[0])

    def press(self, *keys):
        self._xdotool("key", "--delay", "500", *keys)

    def screenshot(self, moment):
        file = SCREENSHOTS / f"{self._name}-{moment}.png"
        script = 'xwd -root -silent -display "$0" | xwdtopnm -quiet | pnmtopng >"$1"'
        subprocess.run(["sh", "-c", script, self.display, file], check=True)

    def run_benchmark(self, cli, title="^Tensordyno$"):
        """Returns the run that the window has saved. With no title, keys go to what is under the pointer."""

        def runs():
            return json.loads(cli("history", "--json"))["runs"]

        earlier = len(runs())
        cli("devices")  # the window is listing them too, and then moves the focus to Start
        time.sleep(5)
        if title:
            self.focus(title)
        self.press(*["Tab"] * 6, "space", "alt+s")  # the sixth choice is "Single models"
        wait_for(lambda: len(runs()) > earlier, 20)
        assert runs()[0]["planned"] == 1
        wait_for(lambda: runs()[0]["state"] == "finished")
        time.sleep(1)
        self.screenshot("result")
        return cli("show", "last", "--json")

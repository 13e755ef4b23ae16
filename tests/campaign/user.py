"""Somebody with a home folder of their own, who runs the command line."""

import contextlib
import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

IS_LONG = os.environ.get("TENSORDYNO_CAMPAIGN") == "long"
PATIENCE_S = 240  # only ends a test that has already failed


def dice_of_round(number):
    return random.Random(f"{os.environ.get('TENSORDYNO_SEED', '0')} {number}")


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (answer := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return answer


def count_reported(progress):
    """The tests that these lines of standard error call finished."""
    return len(re.findall(r"^\[\d+/\d+\] .*(?<! \.\.\.)\n", progress, re.MULTILINE))


def read_until(process, start):
    lines = []
    for line in process.stderr:
        lines.append(line)
        if line.startswith(start):
            return "".join(lines)
    raise AssertionError(f"no line starts with {start}: {lines}")


class User:
    def __init__(self, program, home):
        self.program = program
        self.home = home
        self.history = home / "history.db"
        folders = ["TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"]
        self.environment = os.environ | dict.fromkeys(folders, str(home)) | {"OMP_NUM_THREADS": "1"}
        self.mounts = []

    def start(self, *arguments, under=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [*under, self.program, *arguments, "--db", self.history]
        return subprocess.Popen(command, env=self.environment, cwd=self.home, text=True, **options)

    def run(self, *arguments, code=0, under=()):
        with self.start(*arguments, under=under) as process:
            out, err = process.communicate(timeout=PATIENCE_S)
        assert process.returncode == code, err
        return subprocess.CompletedProcess(arguments, code, out, err)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def query(self, statement):
        with contextlib.closing(sqlite3.connect(self.history, isolation_level=None)) as database:
            row = database.execute(statement).fetchone()
        return row and row[0]

    def processes(self):
        """By their number, with their command lines."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if bytes(self.home) in (folder / "environ").read_bytes():
                    found[int(folder.name)] = (folder / "cmdline").read_bytes()
        return found

    def thread_states(self):
        """A letter for each thread of those: T if it is stopped."""
        states = []
        for number in self.processes():
            with contextlib.suppress(OSError):
                for file in Path(f"/proc/{number}/task").glob("*/stat"):
                    states.append(file.read_text().rsplit(") ", 1)[1][0])
        return states

    def move_history_to_new_disk(self, *options):
        disk = self.home / "disk"
        disk.mkdir()
        subprocess.run(["mount", *options, "none", disk], check=True)
        self.mounts.append(disk)
        if self.history.exists():
            (disk / self.history.name).write_bytes(self.history.read_bytes())
        self.history = disk / self.history.name

    def remount(self, options):
        subprocess.run(["mount", "--options-mode=ignore", "-o", f"remount,{options}", self.history.parent], check=True)

    def clean_up(self):
        for number in self.processes():
            kill(number)
        for disk in self.mounts:
            subprocess.run(["umount", "--lazy", disk], check=True)


def kill(number):
    """Whether it was still there."""
    try:
        os.kill(number, signal.SIGKILL)
    except ProcessLookupError:
        return False
    return True

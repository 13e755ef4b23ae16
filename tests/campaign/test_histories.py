"""Histories that cannot be written, and those of earlier versions."""

import contextlib
import json
import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from user import PATIENCE_S, count_reported

RUN = ["run", "--model", "vgg-16"]
FIXTURES = sorted((Path(__file__).parent / "fixtures").iterdir())


def expect_refusal(user, cause, before=None):
    before = before or user.history.read_bytes()
    (line,) = [line for line in user.run(*RUN, code=2).stderr.splitlines() if line.startswith("tensordyno-cli:")]
    assert re.search(cause, line)
    assert str(user.history) in line
    assert user.history.read_bytes() == before


@pytest.mark.parametrize("report", ["report.csv", "report.html"])
def test_a_disk_that_fills_up_loses_no_result(stand_in, report):
    stand_in.move_history_to_new_disk("-t", "tmpfs", "-o", "size=400k")
    reply = stand_in.run(*RUN, "--repeat", "1000", "--json", "--report", report, code=1)
    assert "disk is full" in reply.stderr
    assert (stand_in.home / report).stat().st_size > 0
    results = json.loads(reply.stdout)["results"]

    stand_in.remount("size=10m")
    assert stand_in.query("PRAGMA journal_mode") == "wal"
    assert stand_in.query("PRAGMA integrity_check") == "ok"
    assert stand_in.query("SELECT count(*) FROM results") == count_reported(reply.stderr) == len(results) - 1 > 0
    stand_in.run("import", re.search(r"Its results are in '(.*?)'", reply.stderr)[1])
    assert stand_in.json("show", "last")["results"] == results


def test_a_full_disk_is_named(stand_in):
    stand_in.run(*RUN)
    stand_in.move_history_to_new_disk("-t", "tmpfs", "-o", "size=400k")
    with pytest.raises(OSError, match="No space"):
        stand_in.history.with_name("ballast").write_bytes(bytes(1 << 20))
    expect_refusal(stand_in, "full")


def test_a_read_only_history_can_be_read_and_exported(stand_in):
    document = stand_in.json(*RUN)
    stand_in.move_history_to_new_disk("-t", "tmpfs")
    stand_in.remount("ro")
    expect_refusal(stand_in, "read-only")
    assert stand_in.json("show", "last") == document
    stand_in.run("export", "last", "--out", "chart.png")


def test_a_locked_history_is_named(stand_in):
    stand_in.run(*RUN)
    before = stand_in.history.read_bytes()
    with contextlib.closing(sqlite3.connect(stand_in.history, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        expect_refusal(stand_in, "locked; close the other program", before)
    stand_in.run(*RUN)


@pytest.mark.parametrize("page", [0, 1, -1])
def test_a_damaged_history_is_left_as_it_is(stand_in, page):
    stand_in.run(*RUN)
    size = stand_in.query("PRAGMA page_size")
    contents = bytearray(stand_in.history.read_bytes())
    start = page * size % len(contents)
    contents[start : start + size] = b"\xa5" * size
    stand_in.history.write_bytes(contents)
    expect_refusal(stand_in, "move it away")


def test_a_damaged_run_is_not_shown_short(stand_in):
    stand_in.run(*RUN, "--repeat", "40")
    size = stand_in.query("PRAGMA page_size")
    stand_in.history.write_bytes(stand_in.history.read_bytes()[:-size] + b"\xa5" * size)
    assert "malformed" in stand_in.run("show", "last", code=1).stderr


def test_a_newer_history_is_left_as_it_is(stand_in):
    stand_in.run(*RUN)
    stand_in.query("PRAGMA user_version = 1000")
    expect_refusal(stand_in, "a newer Tensordyno")


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_a_history_is_shared_where_the_log_cannot_work(stand_in, earlier_runs):
    """ramfs stands for a network's file system, and a folder is in the way of the log's shared memory."""
    if earlier_runs:
        stand_in.run(*RUN)
    stand_in.move_history_to_new_disk("-t", "ramfs")
    Path(f"{stand_in.history}-shm").mkdir()
    for process in [stand_in.start(*RUN, "--repeat", "5") for _ in range(3)]:
        errors = process.communicate(timeout=PATIENCE_S)[1]
        assert process.returncode == 0, errors
    assert stand_in.query("PRAGMA journal_mode") == "delete"
    assert stand_in.query("SELECT count(*) FROM results") == 15 + earlier_runs


def lost_parts(old, new, place=""):
    """Later versions may add fields, but must keep each that there was."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [part for key in old for part in lost_parts(old[key], new.get(key, ...), f"{place}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [part for index in range(len(old)) for part in lost_parts(old[index], new[index], f"{place}/{index}")]
    return [] if old == new else [place]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda folder: folder.name)
@pytest.mark.parametrize("source", ["history", "export"])
def test_what_a_release_stored_opens_whole(stand_in, fixture, source):
    documents = json.loads((fixture / "export.json").read_text())
    if source == "history":
        shutil.copy(fixture / "history.db", stand_in.history)
    else:
        stand_in.run("import", fixture / "export.json")
    for document in documents:
        document["run"]["imported"] = source == "export" or document["run"]["origin"] is not None
        if "checkups" in document:  # they are worked out anew, against today's ratings and published results
            document["checkups"] = [{"condition": checkup["condition"]} for checkup in document["checkups"]]
        assert lost_parts(document, stand_in.json("show", document["run"]["id"])) == []
    stand_in.run(*RUN)


@pytest.mark.parametrize(
    "listing", [file for folder in FIXTURES for file in folder.glob("comparisons.json")], ids=lambda f: f.parent.name
)
def test_the_comparisons_that_a_release_saved_open_whole(stand_in, listing):
    saved = json.loads(listing.read_text())
    shutil.copy(listing.with_name("history.db"), stand_in.history)
    assert lost_parts(saved, stand_in.json("comparisons")) == []
    for comparison in saved["comparisons"]:
        contenders = stand_in.json("compare", "--saved", comparison["name"])["contenders"]
        assert [contender["run"] for contender in contenders] == comparison["runs"]

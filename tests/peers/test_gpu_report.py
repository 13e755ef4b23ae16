"""The GPU targets are judged rightly, from a real export whose times and devices are replaced."""

import copy
import json

import pytest

from gpu_report import write_report
from standard_suite import COMPILED, EAGER, NO_GRAPHS, Case, PeerLog


@pytest.fixture(scope="module")
def export(program, tmp_path_factory):
    history = tmp_path_factory.mktemp("history") / "history.db"
    work = "--suite standard --model mobilenet-v2 --mode inference --precision fp32 --batch 1 --size 32x32"
    return program.call("run", *work.split(), "--device", "cpu:0", "--iterations", "1", "--db", str(history))


class Folder:
    def __init__(self, path, export):
        self.path, self.export = path, export
        own = [entry["test"] for entry in export["run"]["scoring"][0]["tests"]]
        self.tests = [test | {"precision": precision} for precision in ("fp16", "fp32") for test in own]
        (path / "runs").mkdir()

    def add_run(self, device, times, part="standard", facts=None, **changes):
        """A time of None is a failed test."""
        document = copy.deepcopy(self.export)
        tests = [test | changes for test in self.tests]
        identity = {"id": device, "api": device.split(":")[0], "kind": "discrete-gpu", **(facts or {})}
        document["run"]["devices"] = [document["run"]["devices"][0] | identity]
        document["run"]["request"]["jobs"][0] |= {"device": device, "tests": tests}
        document["results"] = [
            test | {"status": "ok" if ms else "invalid", "median_ms": ms or 1}
            for test, ms in zip(tests, times, strict=True)
        ]
        (self.path / f"runs/{part}-{device.replace(':', '-')}.json").write_text(json.dumps(document))

    def add_peer(self, manner, times, notes=(), **changes):
        cases = [Case.of(test | changes) for test in self.tests]
        for case, ms in zip([each for each in cases if manner == EAGER or each.is_compiled_too], times, strict=False):
            outcome = {"median_ms": ms, "prepare_s": 0, "notes": notes, "torch": "2"}
            PeerLog(self.path / "pytorch.jsonl", "cuda:0", manner).add(case, outcome)

    def verdict(self, name):
        return next(each.verdict for each in write_report(self.path)[0].standings if each.name == name)


@pytest.fixture
def folder(tmp_path, export):
    return Folder(tmp_path, export)


@pytest.mark.parametrize(
    ("manner", "times", "verdict"),
    [
        (EAGER, [18.1] * 24, "met"),
        (EAGER, [12, 26] * 12, "MISSED"),  # the arithmetic mean would do
        (EAGER, [10.9] + [90] * 23, "MISSED"),
        (EAGER, [90] * 23, "incomplete"),
        (EAGER, [], "incomplete"),
        (COMPILED, [11.1] * 4, "met"),
        (COMPILED, [10.9] * 4, "MISSED"),
        (COMPILED, [9.9, 90, 90, 90], "MISSED"),
        (COMPILED, [90] * 3, "incomplete"),
    ],
)
def test_pytorch_is_held_to_a_mean_and_a_floor(folder, manner, times, verdict):
    folder.add_run("cuda:0", [10] * 24)
    folder.add_peer(manner, times)
    assert folder.verdict(manner) == verdict


@pytest.mark.parametrize(
    ("half", "verdict"),
    [([13.3] * 12, "met"), ([13.4] * 12, "MISSED"), ([18.3] + [1] * 11, "MISSED"), ([None] + [1] * 11, "incomplete")],
)
def test_vulkan_is_judged_on_verified_fp16_alone(folder, half, verdict):
    folder.add_run("cuda:0", [10] * 24)
    folder.add_run("vulkan:0", half + [1000] * 12)
    assert folder.verdict("vulkan") == verdict


def test_vulkan_is_held_against_the_same_card(folder):
    folder.add_run("cuda:0", [10] * 24, facts={"name": "Big"})
    folder.add_run("vulkan:0", [1000] * 24, facts={"name": "Small"})
    folder.add_run("vulkan:1", [10] * 24, facts={"name": "Big (Mesa)"})
    assert folder.verdict("vulkan") == "met"


@pytest.mark.parametrize(
    ("ours", "theirs"), [({"batch": 2}, {"batch": 2}), ({"facts": {"kind": "cpu"}}, {}), ({}, {"notes": [NO_GRAPHS]})]
)
def test_other_work_other_devices_and_a_hobbled_peer_are_not_judged(folder, ours, theirs):
    folder.add_run("cuda:0", [10] * 24, **ours)
    folder.add_peer(COMPILED, [90] * 4, **theirs)
    assert folder.verdict(COMPILED) == "not judged"


def test_times_at_another_batch_are_not_compared(folder):
    folder.add_run("cuda:0", [10] * 24)
    folder.add_peer(EAGER, [90] * 24, batch=2)
    assert folder.verdict(EAGER) == "incomplete"


def test_the_report_has_the_scores(folder):
    score = {"precision": "fp16", "unit": "GFLOP/s", "inference": 123456.7, "training": None, "total": None}
    folder.export = folder.export | {"scores": [score]}
    folder.add_run("vulkan:0", [10] * 24)
    assert write_report(folder.path) == []
    assert "| vulkan:0 | fp16 | 1 | GFLOP/s | 123,457 |  |  |" in (folder.path / "report.md").read_text()


def test_the_report_has_the_median_of_the_runs_and_their_noise(folder):
    folder.add_run("cuda:0", [10] * 24)
    folder.add_run("cuda:0", [12] + [10.1] * 22 + [None], part="repeat")
    folder.add_peer(EAGER, [22])
    write_report(folder.path)
    text = (folder.path / "report.md").read_text()
    assert "| resnet-50 | inference | fp16 | 11.00 | 2.00 |  |  | 20.0% |" in text
    assert "23 tests differ by 1.0% in the median and 20.0% at worst (resnet-50 inference fp16)" in text

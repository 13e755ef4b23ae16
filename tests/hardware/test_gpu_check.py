"""The logic of gpu-check and of the bundle's environment, with stand-ins for the programs."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CPU = r"cpu:0\tcpu\tfp32\tA processor\n"
GPU = r"cuda:0\tgpu\tfp32 fp16\tA card\nvulkan:0\tgpu\tfp32\tA card\n"
SOFTWARE = r"vulkan:1\tsoftware\tfp32\tA software driver\n"


def document(*results, state="finished"):
    results = [{"status": "ok", "rejected": [], **result} for result in results]
    return json.dumps({"run": {"state": state}, "results": results}, indent=2)


class Bundle:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(HERE / "parts", folder / "parts")
        shutil.copy(HERE / "gpu-check", folder)
        for name in ["tensordyno-cli", "tensordyno-operators", "python"]:
            (folder / name).symlink_to(HERE / f"stand_ins/{name}.sh")
        (folder / "build.txt").write_text("Build 1\n")

    def check(self, arguments="", **variables):
        """The exit code. It also sets the output, the table's results by entry, the operator checks and the runs."""
        calls, runs = self.folder / "calls", self.folder / "runs"
        calls.write_text("")
        runs.write_text("")
        environment = {"PATH": os.environ["PATH"], "CALLS": str(calls), "DEVICES": GPU + SOFTWARE + CPU}
        environment |= {"RUN": document({}, {}), "RUNS": str(runs), **variables}
        command = [self.folder / "gpu-check", "--python", self.folder / "python", *arguments.split()]
        run = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)
        self.output = run.stdout + run.stderr
        rows = [re.split(" {2,}", line) for line in run.stdout.partition("\nPart ")[2].splitlines()[1:-2]]
        self.results = {" ".join(row[:3]).replace(" -", ""): row[3] for row in rows}
        self.runs = [line.strip() for line in runs.read_text().splitlines()]
        self.calls = calls.read_text().split()
        assert ("All parts passed" in run.stdout) == (run.returncode == 0)
        return run.returncode


@pytest.fixture
def bundle(tmp_path):
    return Bundle(tmp_path / "a bundle")


def test_every_gpu_is_checked_in_every_precision_and_only_once(bundle):
    assert bundle.check("--jobs 3") == 0
    assert sorted(bundle.calls) == ["cpu:0/fp32", "cuda:0/fp16", "cuda:0/fp32", "vulkan:0/fp32"]
    assert len(bundle.results) == 1 + 4 + 9 * 2 + 3 + 1
    assert bundle.runs[:16] == [
        "run --suite standard --device cuda:0",
        "run --suite standard --device vulkan:0 --precision fp32",
        "llama cuda:0",
        "llama vulkan:0",
        "run --suite checkup --device cuda:0",
        "run --suite checkup --device vulkan:0",
        "run --suite language --device cuda:0",
        "run --suite language --device vulkan:0",
        "run --suite generative --device cuda:0",
        "run --suite generative --device vulkan:0",
        "peer",
        "run --suite standard --device cuda:0 --profile",
        "run --suite standard --device vulkan:0 --precision fp32 --profile",
        "peer --compiled",
        "diffusers cuda:0",
        "run --suite peak --device cuda:0",
    ]
    assert bundle.check() == 0
    assert bundle.calls == bundle.runs == []


def test_the_archive_has_the_exports_and_no_history(bundle):
    bundle.check("standard repeat --device cuda:0")
    with tarfile.open(bundle.folder / "gpu-check-results/tensordyno-gpu-results.tar.gz") as archive:
        names = {Path(name).name for name in archive.getnames()}
    exports = {"standard-cuda-0.json", "repeat-cuda-0.json", "repeat-cuda-0-profile.csv"}
    assert names == {"summary.txt", "log.txt", "setting.txt", *exports}


def test_without_a_gpu_nothing_passes(bundle):
    assert bundle.check(DEVICES=SOFTWARE + CPU) == 1
    assert "NO GPU" in bundle.output
    assert list(bundle.results.values())[:-1] == ["FAILED", *["skipped"] * 13]


def test_a_part_alone_leaves_the_check_incomplete(bundle):
    assert bundle.check("operators --device vulkan:1") == 3
    assert bundle.results.pop("operators vulkan:1 fp32") == "passed"
    assert set(bundle.results.values()) == {"not run", "met"}


def test_what_doctor_finds_is_no_pass(bundle):
    bundle.check("devices", DOCTOR="cuDNN was not found")
    assert bundle.results["devices"] == "incomplete"


def test_a_driver_that_crashes_when_listed_costs_only_its_devices(bundle):
    assert bundle.check("devices operators", FAULTS="cuda/--list/crash") == 1
    assert bundle.results["devices"] == "FAILED"
    assert sorted(bundle.calls) == ["cpu:0/fp32", "vulkan:0/fp32"]


@pytest.mark.parametrize("fault", ["crash", "mismatch", "silence"])
def test_a_fault_costs_one_entry_and_is_remembered(bundle, fault):
    assert bundle.check("operators", FAULTS=f"cuda:0/fp32/{fault}") == 1
    assert [bundle.results[f"operators cuda:0 {precision}"] for precision in ("fp32", "fp16")] == ["FAILED", "passed"]
    assert bundle.check("operators") == 1


def test_a_part_ends_on_time_and_goes_on_with_the_hung_entry_last(bundle):
    assert bundle.check("operators --jobs 1 --minutes 0.1", FAULTS="cuda:0/fp32/hang") == 3
    assert bundle.results["operators cuda:0 fp32"] == "unfinished"
    assert bundle.results["operators cuda:0 fp16"] == "not run"
    bundle.check("operators --jobs 1")
    assert bundle.calls == ["cuda:0/fp16", "vulkan:0/fp32", "cpu:0/fp32", "cuda:0/fp32"]
    assert bundle.results["operators cuda:0 fp32"] == "passed"


def test_hung_operators_leave_time_for_the_parts_after_them(bundle):
    bundle.check("operators pytorch --minutes 0.15", FAULTS="cuda:0/fp32/hang")
    assert (bundle.results["operators cuda:0 fp32"], bundle.results["pytorch cuda:0"]) == ("unfinished", "passed")


@pytest.mark.parametrize(("first", "result"), [("ok", "unfinished"), ("invalid", "FAILED")])
def test_the_run_ends_on_time_and_a_suite_is_resumed(bundle, first, result):
    start = time.monotonic()
    stopped = document({"status": first}, {"status": "cancelled"}, state="stopped")
    bundle.check("--minutes 0.15", STOPPED_RUN=stopped)
    assert time.monotonic() - start < 9
    assert (bundle.results["standard cuda:0"], bundle.results["pytorch"]) == (result, "not run")
    bundle.check("standard --device cuda:0")
    assert bundle.runs == ["resume last"]
    assert bundle.results["standard cuda:0"] == "passed"


def test_options_reach_the_suite_and_the_peer_and_are_not_judged_or_mixed(bundle):
    bundle.check("standard pytorch --device cuda:0 -- --batch 2 --tuning-limit 0 --size=32x32")
    assert bundle.runs[0].endswith("cuda:0 --batch 2 --tuning-limit 0 --size=32x32")
    assert bundle.runs[1] == "peer --batch 2 --size=32x32"
    assert bundle.results["standard cuda:0"] == "not judged"
    assert bundle.check("repeat --device cuda:0") == 2


@pytest.mark.parametrize("part", ["standard", "quick"])
@pytest.mark.parametrize(
    "run", ["", document({}, {"status": "unsupported"}), document({"rejected": ["tiles: wrong by 0.5"]}, {})]
)
def test_a_suite_passes_only_whole_and_clean(bundle, part, run):
    assert bundle.check(part, RUN=run) == 1
    assert ('Rejected: "tiles: wrong by 0.5"' in bundle.output) == ("tiles" in run)


@pytest.mark.parametrize("part", ["language", "peak", "conv-layers"])
@pytest.mark.parametrize(("first", "result"), [("ok", "passed"), ("invalid", "FAILED"), ("unsupported", "FAILED")])
def test_the_other_suites_may_lack_some_tests_but_not_all(bundle, part, first, result):
    bundle.check(f"{part} --device cuda:0", RUN=document({"status": first}, {"status": "unsupported"}))
    assert [state for entry, state in bundle.results.items() if entry.startswith(part)] == [result]


@pytest.mark.parametrize(
    ("ending", "result"), [("exit 1", "incomplete"), ("exit 3", "skipped"), ("sleep 60", "unfinished")]
)
def test_a_peer_that_does_not_finish_is_run_again(bundle, ending, result):
    assert bundle.check("pytorch --minutes 0.1", ENDING=ending) == 3
    assert bundle.results["pytorch cuda:0"] == result
    bundle.check("pytorch")
    assert bundle.results["pytorch cuda:0"] == "passed"


@pytest.mark.parametrize(("code", "result"), [(0, "met"), (1, "FAILED"), (3, "not judged"), (4, "MISSED")])
def test_the_ratio_to_llama_cpp_is_judged(bundle, code, result):
    bundle.check("llama", ENDING=f"exit {code}")
    assert bundle.results["llama vulkan:0"] == result


@pytest.mark.parametrize(("verdict", "code"), [("MISSED", 1), ("incomplete", 3), ("not judged", 3)])
def test_the_targets_are_judged_anew_by_every_run(bundle, verdict, code):
    assert bundle.check(VERDICT=verdict) == code
    assert bundle.results["targets cuda:0 eager"] == verdict
    assert bundle.check("summary") == 0


def test_results_of_other_devices_are_not_mixed_in(bundle):
    bundle.check("devices")
    assert bundle.check("devices", DEVICES=GPU.replace("A card", "Another card") + CPU) == 2


@pytest.mark.parametrize("arguments", ["operator", "--device cuda:7", "--minutes 0", "--jobs", "--python /none"])
def test_bad_usage_is_refused_in_one_line(bundle, arguments):
    assert bundle.check(arguments) == 2
    assert len(bundle.output.splitlines()) == 1


def environment_after(command, folder, files, **variables):
    for file, text in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text)
    script = f'source "$0" && {command}; env -0'
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "bundle": str(folder), **variables}
    source = HERE.parents[1] / "packaging/bundle/environment.sh"
    output = subprocess.check_output(["bash", "-c", script, source], env=environment, text=True)
    return dict(entry.split("=", 1) for entry in output.split("\0") if entry)


def test_pips_folders_are_handed_over_and_only_nvidias_are_exposed(tmp_path):
    packages = ".local/lib/python3.10/site-packages"
    names = ["nvidia/cu13/lib", "nvidia/cudnn/lib", "_rocm_sdk_core/lib", "torch/lib"]
    files = {f"{packages}/{name}/library.so": "" for name in names}
    folders = [f"{tmp_path}/{packages}/{name}" for name in names]
    found = environment_after("add_pip_libraries", tmp_path, files, TENSORDYNO_PYTHON="false")
    assert found["TENSORDYNO_LIBRARY_PATH"].split(":")[:4] == folders
    assert found["TENSORDYNO_LIBRARY_PATH"].endswith(":")
    assert [each for each in found["LD_LIBRARY_PATH"].split(":") if each in folders] == folders[:2]
    chosen = environment_after("add_pip_libraries", tmp_path, files, TENSORDYNO_LIBRARY_PATH="/mine")
    assert chosen["TENSORDYNO_LIBRARY_PATH"] == "/mine"


@pytest.mark.parametrize(("version", "is_used"), [("6.0.9", False), ("6.0.999", True)])
def test_a_spare_replaces_only_what_is_missing_or_older(tmp_path, version, is_used):
    files = {"spare/libstdc++.so.6/version": f"libstdc++.so.{version}", "spare/libm.so.6/a": "", "spare/libno.so/a": ""}
    used = environment_after("add_spare_libraries", tmp_path, files)["LD_LIBRARY_PATH"].split(":")
    assert {Path(folder).name for folder in used} == {"libno.so", *["libstdc++.so.6"] * is_used}


def test_nvidias_manifest_is_named_only_if_the_loader_would_miss_it(tmp_path):
    manifest = "share/vulkan/icd.d/nvidia_icd.json"
    command = 'add_nvidia_vulkan_driver "$bundle/driver"'
    files = {f"driver/{manifest}": "{}"}
    hidden = environment_after(f"loader_knows_nvidia() {{ false; }}; {command}", tmp_path, files)
    assert hidden["VK_ADD_DRIVER_FILES"] == f"{tmp_path}/driver/{manifest}"
    assert "VK_ADD_DRIVER_FILES" not in environment_after(command, tmp_path, files, VK_DRIVER_FILES="/mine")
    assert "VK_ADD_DRIVER_FILES" not in environment_after(command, tmp_path, {f".local/{manifest}": "{}"})

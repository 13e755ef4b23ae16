"""Gates, exports and imports, as a script and a reader meet them."""

import json
import shutil
import subprocess

import pytest

RUN = ["run", "--model", "vgg-16"]
TINY_NETWORK = "[net]\nwidth=2\nheight=2\nchannels=1\n[connected]\noutput=2\nactivation=linear\n"


def test_a_gate_loosens_only_on_request(stand_in):
    first, second = (stand_in.json(*RUN, "--batch", batch)["run"]["id"] for batch in ("1", "64"))
    gate = ["compare", first, second, "--fail-below", "5%"]
    assert "shares no measured work" in stand_in.run(*gate, code=1).stdout
    assert stand_in.json(*gate, "--across", "batch")["verdict"] == "pass"


def test_acceptance_counts_no_processor_as_a_gpu(stand_in):
    part = ["--suite", "acceptance", "--model", "burn-in", "--duration", "0.01", "--device", "cpu"]
    assert "It has 0 devices" in stand_in.run("run", *part, "--expect-devices", "1", code=1).stdout


def test_very_many_tests_start_only_when_asked_for(stand_in):
    def batches(count):
        return ["--batch", ",".join(str(9000 + each) for each in range(count))]

    assert "11000 tests" in stand_in.run(*RUN, *batches(11), "--repeat", "1000", code=2).stderr
    assert "can have 1000000" in stand_in.run(*RUN, *batches(1001), "--repeat", "1000", "--yes", code=2).stderr
    assert stand_in.json("history")["runs"] == []
    with stand_in.start(*RUN, *batches(11), "--repeat", "1000", "--yes") as process:
        assert any(line.startswith("[1/11000]") for line in process.stderr)
        process.kill()


@pytest.mark.parametrize("ending", ["json", "csv", "html"])
def test_an_export_holds_no_path_unless_asked(stand_in, ending):
    """The stand-in's results note their cache's folder, and a crash has its last words."""
    stand_in.environment["STAND_IN_FAULT"] = "vgg-16:dies"
    stand_in.run("run", "--model", "mine.onnx,vgg-16", "--report", f"report.{ending}", code=1)
    stand_in.run("export", "last", "--out", f"shared.{ending}")
    stand_in.run("export", "last", "--out", f"whole.{ending}", "--with-identifiers")
    for secret in (stand_in.home.name, "last words"):
        assert secret not in (stand_in.home / f"report.{ending}").read_text()
        assert secret not in (stand_in.home / f"shared.{ending}").read_text()
        assert secret in (stand_in.home / f"whole.{ending}").read_text()
    if ending == "json":
        assert "Already had" in stand_in.run("import", "shared.json").stdout


def test_an_imported_run_is_marked_wherever_it_appears(stand_in):
    assert not stand_in.json(*RUN)["run"]["imported"]
    stand_in.run("export", "last", "--out", "run.json")
    stand_in.history = stand_in.home / "other.db"
    own = stand_in.json(*RUN)["run"]["id"]
    stand_in.run("import", "run.json")
    assert stand_in.json("show", "last")["run"]["imported"]
    assert stand_in.json("history")["runs"][0]["imported"] != stand_in.json("history")["runs"][1]["imported"]
    for command in (
        ["history"],
        ["show", "last"],
        ["compare", own, "last"],
        ["export", "last", "--format=html", "--out=-"],
    ):
        assert "imported" in stand_in.run(*command).stdout.lower()
    assert "verified on" not in stand_in.run("show", "last").stdout
    assert not stand_in.json("rerun", "last")["run"]["imported"]


@pytest.mark.parametrize(
    "work",
    [
        ["--model", "tiny.cfg", "--mode", "inference,training", "--duration", "1"],
        ["--model", "opennmt", "--variant", "small", "--batch", "2", "--size", "3", "--iterations", "12"],
        ["--suite", "peak", "--device", "vulkan", "--iterations", "3", "--memory-limit", "2M", "--precision", "fp32"],
        ["--suite", "interconnect", "--device", "vulkan", "--iterations", "3", "--memory-limit", "2M"],
        [
            "--model",
            "tiny.cfg",
            "--device",
            "vulkan",
            "--together",
            "--mode",
            "inference,training",
            "--iterations",
            "12",
        ],
        ["--suite", "burn-in", "--duration", "0.2", "--memory-limit", "8M"],
    ],
    ids=["short-passes", "tokens", "peak", "interconnect", "together", "burn-in"],
)
def test_whatever_is_exported_is_imported(real, work):
    (real.home / "tiny.cfg").write_text(TINY_NETWORK)
    with real.start("run", "--device", "cpu", "--tuning-limit", "0", *work, "--report", "run.json") as process:
        process.communicate()
    exported = json.loads((real.home / "run.json").read_text())["results"]
    assert "ok" in [result["status"] for result in exported]
    assert max(len(result["samples_ms"]) for result in exported) <= 20_000
    real.history = real.home / "other.db"
    assert real.json("import", "run.json")["results"] == exported


def test_the_build_follows_the_engines_sources(real, tmp_path, request):
    """The same script as the build's, on one file."""
    script = request.config.rootpath / "packaging/cmake/EngineBuild.cmake"
    (tmp_path / "list").write_text("kernel\n")
    builds = []
    for text in (b"a\n", b"a\r\n", b"b\n"):
        (tmp_path / "kernel").write_bytes(text)
        settings = [f"-DROOT={tmp_path}", f"-DFILES={tmp_path}/list", f"-DOUTPUT={tmp_path}/out"]
        subprocess.run([shutil.which("cmake"), *settings, "-P", script], check=True)
        builds.append((tmp_path / "out").read_text())
    assert builds[0] == builds[1] != builds[2]
    sources = (real.program.parents[1] / "engine/core/engineBuild.cpp.txt").read_text().split()
    assert {"engine/kernels/source/gemm.kernel", "engine/backends/cpu/winograd.cpp"} <= set(sources)


def test_the_window_answers_with_a_stale_display(real):
    real.environment = {name: value for name, value in real.environment.items() if name != "QT_QPA_PLATFORM"}
    real.environment |= {"DISPLAY": ":4321", "WAYLAND_DISPLAY": ""}
    real.program = real.program.with_name("tensordyno")
    assert real.run("--version").stdout.startswith("tensordyno ")
    assert "There is no display" in real.run(code=1).stderr

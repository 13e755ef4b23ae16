"""The archive itself, unpacked elsewhere and run with an empty environment."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GLIBC = re.compile(r"/(ld-linux-x86-64|lib(c|m|dl|pthread|rt))\.so")


def pack(archive, **variables):
    command = [ROOT / "packaging/bundle/pack.sh", os.environ["PROGRAMS"], archive]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def bundle():
    with tempfile.TemporaryDirectory(prefix="tensordyno Željko ") as folder:
        archive = Path(folder, "bundle.tar.xz")
        run = pack(archive)
        assert run.returncode == 0, run.stderr
        assert archive.stat().st_size < 56 << 20
        subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
        yield Path(folder, "tensordyno-gpu-bundle")


def test_a_bundle_over_the_limit_is_refused(tmp_path):
    run = pack(tmp_path / "bundle.tar.xz", TENSORDYNO_BUNDLE_LIMIT_MIB="5", XZ_OPT="-0")
    assert run.returncode == 1
    assert "must stay under 5 MiB" in run.stderr
    assert not any(tmp_path.iterdir())


def test_it_needs_nothing_of_the_machine_but_glibc(bundle):
    files = [*bundle.glob("bin/*-*"), *bundle.glob("bin/*/*.so"), *bundle.glob("spare/*/lib*")]
    spares = ":".join(map(str, bundle.glob("spare/*")))
    trace = subprocess.check_output(["ldd", *files], env={"LD_LIBRARY_PATH": spares}, text=True)
    loaded = re.findall(r"=> (.*)", trace)
    assert any("libvulkan" in path for path in loaded)
    assert [path for path in loaded if not path.startswith(str(bundle)) and not GLIBC.search(path)] == []


def test_it_carries_no_driver_and_nothing_of_a_vendors(bundle):
    pattern = re.compile(r"stand.in|lvp|LLVM|libcu|libnv|libamdhip|libhip|MIOpen|rocblas")
    assert [path for path in bundle.rglob("*") if pattern.search(path.name)] == []


def test_it_uses_its_own_sqlite_plugin_without_a_qt_conf(bundle, tmp_path):
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "LD_DEBUG": "libs"}
    (tmp_path / "history.db").touch()  # a missing one is not opened
    command = [bundle / "tensordyno-cli", "history", "--db", tmp_path / "history.db"]
    trace = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
    assert re.findall(r"calling init: (.*libqsqlite.so)", trace) == [f"{bundle}/bin/sqldrivers/libqsqlite.so"]
    assert not list(bundle.rglob("qt.conf"))  # launcher.sh says why


def test_its_llama_bench_runs_our_file_through_vulkan(bundle, tmp_path):
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "VK_DRIVER_FILES": os.environ["VK_ADD_DRIVER_FILES"]}
    tiny = ["--model", "smollm2-135m", "--prompt", "2", "--generate", "1", "--rounds", "1"]
    command = [sys.executable, bundle / "peers/bench_language.py", "--cli", bundle / "tensordyno-cli", *tiny]
    command += ["--device", "vulkan:0", "--llama-bench", bundle / "llama-bench"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 3, run.stderr
    assert re.search(r"tg1 .*llama.cpp.*not judged", run.stdout)


def test_its_parts_run_on_the_cpu_without_onnx(bundle, tmp_path):
    for module in ["onnx", "google"]:
        (tmp_path / f"{module}.py").write_text("raise ImportError")
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    tiny = ["--model", "mobilenet-v2", "--size", "64x64", "--batch", "2", "--duration", "0.1"]
    parts = ["devices", "standard", "operators", "pytorch", "repeat", "peak", "quick"]
    command = [bundle / "gpu-check", *parts, "--device", "cpu:0", "--python", sys.executable, "--", *tiny]
    subprocess.run(command, cwd=tmp_path, env=environment, check=False)

    summary = (tmp_path / "gpu-check-results/summary.txt").read_text()
    assert re.search(r"^operators +cpu:0 +fp32 .* passed +launches: .*oneDNN", summary, re.MULTILINE)
    assert re.search(r"^quick +cpu:0 .* passed +6 of 6 tests verified", summary, re.MULTILINE)
    assert re.search(r"^standard +cpu:0 .* not judged +2 of 2 tests verified", summary, re.MULTILINE)
    assert re.search(r"^targets +cpu:0 +eager +not judged +mean \d.* 2 of 24 tests", summary, re.MULTILINE)
    assert "2 tests differ by" in (tmp_path / "gpu-check-results/report.md").read_text()
    assert "All parts passed" not in summary

"""What a user does with any package. An installation has `cli`, and a `home` that its programs call `own_home`."""

import csv
import json
import shutil
import xml.etree.ElementTree as ET

import pytest
from desktop import SCREENSHOTS, TINY_RUN, run, statuses
from smollm2 import smollm2_in

LABEL = "Željko <b>&"
CHARTS = ["speed", "memory", "latency", "layers", "summary"]


def export(installation, name, *options):
    """Leaves a copy among the screenshots, to be looked at."""
    installation.cli("export", "last", "--out", f"{installation.own_home}/{name}", *options)
    SCREENSHOTS.mkdir(exist_ok=True)
    shutil.copy(installation.home / name, SCREENSHOTS / f"{installation.name}-{name}")
    return installation.home / name


def colours_of(picture):
    return len(run("sh", "-c", 'pngtopnm "$0" | ppmhist -noheader', picture).splitlines())


def rows_of(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def check_pictures(installation):
    for chart in CHARTS:
        assert colours_of(export(installation, f"{chart}.png", "--chart", chart)) > 20  # smoothed letters have many
    drawing = ET.parse(export(installation, "chart.svg", "--title", LABEL))
    assert LABEL in "".join(drawing.getroot().itertext())


def check_reports(installation):
    page = export(installation, "report.html").read_text()
    assert "<svg" in page
    assert "Željko &lt;b&gt;&amp;" in page
    assert "MobileNet" in run("pdftotext", export(installation, "report.pdf"), "-")


def check_data(installation, document):
    speeds = [result["throughput"] for result in document["results"]]
    rows = rows_of(export(installation, "results.csv"))
    assert [float(row["throughput"]) for row in rows] == pytest.approx(speeds, rel=1e-4)
    for table in ["samples", "profile", "scores", "comparison", "systems"]:
        assert rows_of(export(installation, f"{table}.csv", "--table", table))
    assert "| MobileNet" in export(installation, "table.md").read_text()
    assert json.loads(export(installation, "trace.json", "--format", "trace").read_text())["traceEvents"]

    other = ["--db", f"{installation.own_home}/other.db"]
    installation.cli("import", f"{installation.own_home}/{export(installation, 'run.json').name}", *other)
    imported = json.loads(installation.cli("show", "last", "--json", *other))
    assert [result["throughput"] for result in imported["results"]] == speeds


def check_every_export(installation):
    document = installation.cli(*TINY_RUN, "--profile", "--label", LABEL, "--json")
    assert statuses(document) == ["ok", "ok"]
    check_pictures(installation)
    check_reports(installation)
    check_data(installation, json.loads(document))


def check_a_gguf_file(installation):
    shutil.copy(smollm2_in("Q4_K_M"), installation.home / "Željko's model.gguf")
    model = f"{installation.own_home}/Željko's model.gguf"
    assert statuses(installation.cli("run", "--model", model, "--json")) == ["ok", "ok"]


def check_the_checkup(installation):
    document = installation.cli("run", "--suite", "checkup", "--json")
    (checkup,) = json.loads(document)["checkups"]
    assert statuses(document).count("ok") == 7  # a processor has no bus
    assert checkup["condition"] != "faulty"
    assert any(model["fits"] and model["throughput"] for model in checkup["fits"])
    assert colours_of(export(installation, "checkup.png")) > 20


def check_nvidias_libraries(doctor):
    """The card is listed only once the package's NVRTC has compiled for it."""
    found = json.loads(doctor)
    assert [problem for problem in found["problems"] if problem["api"] == "cuda"] == []
    assert "cuda:0" in [device["id"] for device in found["devices"]]
    folders = {
        part["name"]: part["file"].replace("\\", "/").split("/")[-2] for part in found["components"] if part["file"]
    }
    assert [folders[name] for name in ["NVRTC", "cuBLASLt", "cuDNN"]] == ["nvidia"] * 3

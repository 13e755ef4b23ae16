"""We write or delete only what is ours."""

import json
import subprocess

import pytest

DUMP = ["dump", "--device", "cpu", "--model", "resnet-32-cifar", "--tuning-limit", "0", "--out", "project"]
RUN = ["run", "--model", "vgg-16"]


def contents_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write(path, text="the user's"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_dump_replaces_its_own_files_and_no_others(real):
    project = real.home / "project"
    for name in ("inputs/mine.npy", "outputs/mine.npy", "gradients/mine.npy"):
        write(project / name)
    own = contents_of(project)
    real.run(*DUMP, "--mode", "training")
    assert len(list(project.glob("gradients/*"))) > 50
    real.run(*DUMP)
    assert [path.name for path in project.glob("gradients/*")] == ["mine.npy"]
    assert own.items() <= contents_of(project).items()
    subprocess.run(["sha256sum", "--check", "--quiet", "tensordyno-dump.sha256"], cwd=project, check=True)


@pytest.mark.parametrize("name", ["model.onnx", "inputs/images.npy", "outputs/logits.npy"])
@pytest.mark.parametrize("after_a_dump", [False, True])
def test_a_dump_refuses_a_clash_and_touches_nothing(real, name, after_a_dump):
    project = real.home / "project"
    if after_a_dump:
        real.run(*DUMP)
    write(project / name)
    before = contents_of(project)
    assert name in real.run(*DUMP, "--batch", "2", code=2).stderr
    assert contents_of(project) == before


def test_a_dump_follows_no_link_out_of_its_folder(real):
    real.run(*DUMP, "--mode", "training")
    project, elsewhere = real.home / "project", real.home / "elsewhere"
    (project / "gradients").rename(elsewhere)
    (project / "gradients").symlink_to(elsewhere)
    before = contents_of(elsewhere)
    assert "is a link" in real.run(*DUMP, "--mode", "training", code=2).stderr
    real.run(*DUMP)
    assert contents_of(elsewhere) == before


@pytest.mark.parametrize("out", ["/dev/stdout", "-", "/dev/fd/1", "link"])
def test_an_export_to_standard_output_is_appended(stand_in, out):
    stand_in.run(*RUN)
    stand_in.run("export", "last", "--out", "plain.csv")
    (stand_in.home / "link").symlink_to("/dev/stdout")
    log = stand_in.home / "log.csv"
    write(log, "earlier\n")
    with (
        log.open("a") as stream,
        stand_in.start("export", "last", "--format", "csv", "--out", out, stdout=stream) as process,
    ):
        assert process.wait() == 0
    assert log.read_bytes() == b"earlier\n" + (stand_in.home / "plain.csv").read_bytes()


def test_a_report_can_be_piped(stand_in):
    stand_in.run(*RUN)
    page = stand_in.run("export", "last", "--format", "html", "--out", "-").stdout
    assert page.startswith("<!DOCTYPE html>")
    assert page.endswith("</html>\n")


@pytest.mark.parametrize("name", ["mine.onnx", "mine.csv", "thesis.tex", "link.json"])
def test_an_export_replaces_no_other_kind_of_file(stand_in, name):
    stand_in.run(*RUN)
    (stand_in.home / "link.json").symlink_to("mine.onnx")
    write(stand_in.home / name)
    stand_in.run("export", "last", "--format", "json", "--out", name, code=2)
    assert (stand_in.home / name).read_text() == "the user's"


def test_an_export_with_a_free_ending_replaces_an_earlier_one(stand_in):
    for _ in range(2):
        run = stand_in.json(*RUN)["run"]["id"]
        stand_in.run("export", "last", "--format", "json", "--out", "results.txt")
        assert json.loads((stand_in.home / "results.txt").read_text())["run"]["id"] == run


def test_a_report_into_a_folder_is_refused_before_the_run(stand_in):
    (stand_in.home / "reports.html").mkdir()
    assert "is a folder" in stand_in.run(*RUN, "--report", "reports.html", code=2).stderr
    assert stand_in.json("history")["runs"] == []


def test_last_is_the_run_that_entered_the_history_last(stand_in):
    ahead = stand_in.json(*RUN)
    ahead["run"] |= {"id": "cccccccccccc", "started": "2999-01-01T03:00:00Z"}
    write(stand_in.home / "ahead.json", json.dumps(ahead))
    stand_in.run("import", "ahead.json")
    own = stand_in.json(*RUN)["run"]["id"]
    assert stand_in.json("delete", "last") == {"deleted": [own]}

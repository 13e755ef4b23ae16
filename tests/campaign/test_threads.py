"""The CPU uses the threads that it has, and says what changed them."""

import os
import signal

import pytest
from user import PATIENCE_S, wait_for

NETWORK = """[net]\nwidth=32\nheight=32\nchannels=3
[convolutional]\nbatch_normalize=1\nfilters=8\nsize=3\nstride=2\npad=1\nactivation=leaky
[maxpool]\nsize=2\nstride=2
[convolutional]\nfilters=18\nsize=1\nactivation=linear
"""


@pytest.fixture
def user(real):
    real.environment = {name: value for name, value in real.environment.items() if not name.startswith("OMP_")}
    return real


def cpu_of(user, **settings):
    user.environment |= settings
    return next(device for device in user.json("doctor")["devices"] if device["api"] == "cpu")


@pytest.mark.parametrize(
    ("name", "value"),
    [("OMP_PROC_BIND", "true"), ("OMP_PLACES", "cores"), ("OMP_NUM_THREADS", ""), ("ONEDNN_MAX_CPU_ISA", "AVX2")],
)
def test_a_setting_costs_no_core_and_is_recorded(user, name, value):
    plain = cpu_of(user)
    changed = cpu_of(user, **{name: value})
    assert changed["threads"] == plain["threads"]
    assert set(changed["overrides"]) - set(plain["overrides"]) == {f"{name}={value}"}


@pytest.mark.parametrize(
    "files",
    [
        {"proc/self/cgroup": "0::/job\n", "sys/fs/cgroup/job/cpu.max": "50000 100000\n"},
        {
            "proc/self/cgroup": "5:memory:/other\n4:cpu,cpuacct:/job/task\n",
            "sys/fs/cgroup/cpu/job/cpu.cfs_quota_us": "50000\n",
            "sys/fs/cgroup/cpu/job/cpu.cfs_period_us": "100000\n",
            "sys/fs/cgroup/cpu/job/task/cpu.cfs_quota_us": "-1\n",
            "sys/fs/cgroup/cpu/job/task/cpu.cfs_period_us": "100000\n",
        },
    ],
    ids=["v2", "v1"],
)
def test_a_containers_quota_is_kept_and_recorded(user, files):
    for name, text in files.items():
        (user.home / name).parent.mkdir(parents=True, exist_ok=True)
        (user.home / name).write_text(text)
    cpu = cpu_of(user, TENSORDYNO_HOST_ROOT=str(user.home))
    assert (cpu["threads"], cpu["overrides"]) == (1, ["cgroup.cpu_quota=0.5"])


@pytest.mark.parametrize("limit", ["OMP_THREAD_LIMIT=1", "OMP_MAX_ACTIVE_LEVELS=0"])
def test_fewer_threads_than_were_asked_for_give_right_results(user, limit):
    (user.home / "net.cfg").write_text(NETWORK)
    user.environment["OMP_NUM_THREADS"] = "2"
    work = ["run", "--device", "cpu", "--model", "net.cfg", "--mode", "inference,training", "--iterations", "3"]
    user.run(*work)
    user.environment.update([limit.split("=")])
    run = user.json(*work)
    assert run["run"]["devices"][0]["threads"] == 1
    assert [(result["status"], result["rejected"]) for result in run["results"]] == [("ok", [])] * 2


def open_trials(user):
    entries = [line.split("\t")[0] for file in user.home.glob("**/tuning/*") for line in file.read_text().splitlines()]
    return entries.count("begin") - entries.count("end")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_ended_during_tuning_gets_no_kernel_rejected(real, ending):
    work = ["run", "--device", "cpu", "--model", "resnet-32-cifar", "--batch", "16", "--iterations", "3"]

    def is_stopped_in_a_trial():
        os.killpg(process.pid, signal.SIGSTOP)
        wait_for(lambda: set(real.thread_states()) <= {"T", "Z"})
        if open_trials(real) > 0:
            return True
        os.killpg(process.pid, signal.SIGCONT)
        return False

    process = real.start(*work, start_new_session=True)
    wait_for(lambda: list(real.home.glob("**/tuning/*")))  # before that it starts runners, and a vfork cannot stop
    wait_for(is_stopped_in_a_trial)
    os.killpg(process.pid, ending)
    os.killpg(process.pid, signal.SIGCONT)
    process.communicate(timeout=PATIENCE_S)
    wait_for(lambda: not real.processes())
    assert open_trials(real) == (ending == signal.SIGKILL)
    assert real.json(*work)["results"][0]["rejected"] == []

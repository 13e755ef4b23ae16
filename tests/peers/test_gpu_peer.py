"""The PyTorch peer for GPUs does our work, and notices when it goes wrong."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import torch_device
from peer import PeerError
from standard_suite import Case
from torch_convnets import streamline
from torch_passes import Inference, Training
from torch_tasks import TASKS, make_task

# We leave out some products of OpenNMT's zero starting states.
FLOP_TOLERANCES = {"opennmt": 0.005}


@pytest.fixture(scope="module")
def described(program):
    return {(test["model"], test["mode"]): test for test in program.describe_suite("--precision", "fp32")}


def convolution_backward_flops(output, _input, filters, _bias, *settings, out_shape):
    """PyTorch's own formula overlooks groups in the filters' gradient."""
    is_transposed, wanted = settings[3], settings[6]
    batch, _, height, width = _input if is_transposed else output
    return 2 * batch * height * width * filters.numel() * sum(wanted[:2])


def test_it_has_the_suites_models(described):
    assert {model for model, _ in described} == TASKS.keys()


@pytest.mark.parametrize("mode", ["inference", "training"])
@pytest.mark.parametrize("model", TASKS)
def test_parameters_and_flops_are_ours(described, model, mode):
    ours = described[model, mode]
    task = make_task(Case.of(ours), "meta")
    formulas = {torch.ops.aten.convolution_backward: convolution_backward_flops}
    with FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        output = task.model(*task.inputs)
        if mode == "training":
            task.loss(output, task.target).backward()
    assert sum(each.numel() for each in task.model.parameters()) == ours["parameters"]
    assert counter.get_total_flops() == pytest.approx(ours["flops"], rel=FLOP_TOLERANCES.get(model, 1e-4))


def tiny_task():
    return make_task(Case("mobilenet-v2", "training", "fp32", 4, 64, 64), "cpu")


def test_folding_batch_norm_keeps_the_output():
    task = tiny_task()
    before = task.model.eval()(*task.inputs)
    streamline(task.model)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in task.model.modules())
    torch.testing.assert_close(task.model(*task.inputs), before, rtol=1e-3, atol=1e-3)


def test_the_loss_scale_does_not_change_the_step():
    def step_of(dtype):
        task = make_task(Case("vit-b16", "training", "fp32", 1, 16, 16), "cpu")
        del task.model.blocks[2:]
        weights = task.model.head[1].weight
        before = weights.detach().clone()
        Training(task, dtype, torch.channels_last, compiles=False)()
        return (weights.detach() - before).norm().item()

    assert step_of(torch.float16) == pytest.approx(step_of(torch.float32), rel=0.02)


@pytest.mark.parametrize("kind", [Inference, Training])
def test_what_is_not_finite_is_refused(kind):
    task = tiny_task()
    run_pass = kind(task, torch.float32, torch.contiguous_format, compiles=False)
    run_pass.check()
    task.inputs[0].fill_(torch.nan)
    with pytest.raises(PeerError, match="not finite"):
        run_pass.check()


def test_pytorch_gets_our_card_whatever_its_index():
    ours = {"id": "cuda:0", "pci_address": "0000:c1:00.0", "uuid": "00112233445566778899aabbccddeeff"}
    on_bus = [SimpleNamespace(pci_domain_id=0, pci_bus_id=bus, pci_device_id=0) for bus in (0x41, 0xC1)]
    named = [SimpleNamespace(uuid=f"00112233-4455-6677-8899-aabbccddee{end}") for end in ("00", "ff")]
    assert torch_device.index_of(ours, on_bus) == 1
    assert torch_device.index_of(ours, named) == 1
    with pytest.raises(PeerError, match="which card"):
        torch_device.index_of(ours, [SimpleNamespace(), SimpleNamespace()])


def run_peer(cli, file, options):
    script = Path(__file__).with_name("gpu_peer.py")
    command = [sys.executable, script, "--cli", cli, "--out", file, "--duration", "0.01", *options.split()]
    code = subprocess.run(command, check=False).returncode
    return code, [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def test_a_failure_costs_one_test_and_only_that_is_tried_again(cli, scratch):
    # Batch norm cannot train on a single value.
    options = "--device cpu:0 --model mobilenet-v2 --mode training --precision fp32 --size 32x32 --batch 1,4"
    code, lines = run_peer(cli, scratch / "lines", options)
    assert (code, [(line["batch"], "error" in line) for line in lines]) == (1, [(1, True), (4, False)])
    assert lines[1]["median_ms"] > 0
    assert [line["batch"] for line in run_peer(cli, scratch / "lines", options)[1]] == [1, 4, 1]


def test_a_device_that_pytorch_lacks_is_no_failed_test(cli, scratch):
    assert run_peer(cli, scratch / "lines", "--device vulkan:0") == (3, [])


@pytest.mark.full
@pytest.mark.parametrize(
    "options",
    [
        "--model resnet-50,mobilenet-v2,unet,vit-b16 --size 64x64 --precision fp32",
        "--model bert-base,opennmt --size 4 --precision fp32",
        "--model bert-base --size 4 --compiled",
    ],
)
def test_every_test_runs(cli, scratch, options):
    code, lines = run_peer(cli, scratch / "lines", f"--device cpu:0 --batch 2 {options}")
    assert code == 0
    assert lines

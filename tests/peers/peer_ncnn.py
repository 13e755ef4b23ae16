"""Inference on a Vulkan device by ncnn, strictly in FP32. Its interface uploads the image in every pass."""

import tempfile
from pathlib import Path
from typing import Any

import ncnn
import numpy as np

from ncnn_files import write_ncnn_files
from network import load_network
from peer import Job, Pass, PeerError, Tweaks, require_agreement
from program import Array, Dump

SIXTEEN_BIT_OPTIONS = [
    "use_fp16_packed",
    "use_fp16_storage",
    "use_fp16_arithmetic",
    "use_bf16_packed",
    "use_bf16_storage",
]
OPTIONS_TURNED_OFF = {
    "no Winograd 4x4": "use_winograd43_convolution",
    "no Winograd": "use_winograd_convolution",
    "no GEMM convolution": "use_sgemm_convolution",
    "no subgroup operations": "use_subgroup_ops",
}
TWEAKS = tuple(OPTIONS_TURNED_OFF)
USUAL_TWEAKS = ()


def load(net: Any, dump: Dump) -> None:
    for option in SIXTEEN_BIT_OPTIONS:
        setattr(net.opt, option, False)
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as folder:
        param_path, bin_path = Path(folder, "model.param"), Path(folder, "model.bin")
        write_ncnn_files(load_network(dump.model), param_path, bin_path)
        if net.load_param(str(param_path)) != 0 or net.load_model(str(bin_path)) != 0:
            raise PeerError("ncnn cannot load the converted model")


def only_image(dump: Dump) -> Any:
    (image,) = np.array(dump.arrays("inputs")["images"])
    return ncnn.Mat(image).clone()  # the first Mat only borrows the array


def infer(net: Any, image: Any) -> dict[str, Array]:
    with net.create_extractor() as extractor:
        extractor.input("images", image)
        status, logits = extractor.extract("logits")
    if status != 0:
        raise PeerError(f"ncnn failed with status {status}")
    return {"logits": np.array(logits)[np.newaxis]}


def device_index(name: str) -> int:
    names = [ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())]
    if name not in names:
        raise PeerError(f"ncnn does not see the Vulkan device {name}, but {names}")
    return names.index(name)


def require_vulkan(net: Any) -> None:
    """ncnn falls back on its CPU code without a word, for a layer or for all."""
    on_cpu = [layer.name for layer in net.layers() if not layer.support_vulkan]
    if on_cpu or not net.opt.use_vulkan_compute:
        raise PeerError(f"ncnn would use the CPU for {on_cpu or 'all layers'}")


def prepare(job: Job, tweaks: Tweaks) -> Pass:
    net = ncnn.Net()
    net.opt.num_threads = job.threads
    net.opt.use_vulkan_compute = True
    net.set_vulkan_device(device_index(job.device["name"]))
    for tweak in tweaks:
        setattr(net.opt, OPTIONS_TURNED_OFF[tweak], False)
    load(net, job.dump)
    require_vulkan(net)

    image = only_image(job.dump)
    require_agreement(infer(net, image), job.dump)
    return lambda: infer(net, image)

"""PyTorch's name for one of our devices, and its settings there."""

import os
from typing import Any

import torch

from peer import PeerError
from program import Json, Program


def is_same_card(device: Json, card: Any) -> bool:
    if device["pci_address"] and hasattr(card, "pci_bus_id"):
        address = f"{card.pci_domain_id:04x}:{card.pci_bus_id:02x}:{card.pci_device_id:02x}."
        if device["pci_address"].lower().startswith(address):
            return True
    uuids = [
        str(uuid).lower().removeprefix("gpu-").replace("-", "") for uuid in (device["uuid"], getattr(card, "uuid", ""))
    ]
    return uuids[0] == uuids[1]


def index_of(device: Json, cards: list[Any]) -> int:
    """Never by our own index, since the orders may differ."""
    matches = [index for index, card in enumerate(cards) if is_same_card(device, card)]
    if len(matches) != 1:
        raise PeerError(f"PyTorch does not say which card is {device['id']}; hide the others with CUDA_VISIBLE_DEVICES")
    return matches[0]


def select_device(program: Program, our_id: str) -> str:
    api = our_id.partition(":")[0]
    if api == "cpu":
        return "cpu"
    if not torch.cuda.is_available() or api != ("hip" if torch.version.hip else "cuda"):
        raise PeerError(f"PyTorch {torch.__version__} cannot run on {our_id}")
    os.environ.setdefault("PYTORCH_MIOPEN_SUGGEST_NHWC", "1")  # or ROCm's convolutions leave channels last
    os.environ.setdefault("PYTORCH_MIOPEN_SUGGEST_NHWC_BATCHNORM", "1")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    cards = [torch.cuda.get_device_properties(each) for each in range(torch.cuda.device_count())]
    index = index_of(program.device(our_id), cards) if cards[1:] else 0
    torch.cuda.set_device(index)
    return f"cuda:{index}"


def synchronise(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize()

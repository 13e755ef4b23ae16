"""What surrounds each standard network in PyTorch: random inputs, the loss and the rules of the update."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

import torch_convnets as convnets
import torch_opennmt as opennmt
import torch_transformers as transformers
from standard_suite import Case


@dataclass(frozen=True)
class Task:
    """It is made on PyTorch's default device, in float32."""

    model: nn.Module
    inputs: list[Tensor]
    target: Tensor
    loss: Callable[[Tensor, Tensor], Tensor] = functional.cross_entropy
    weight_decay: float = 4e-5
    largest_norm: float | None = None  # of the whole gradient


def image_classifier(model: nn.Module, classes: int, case: Case) -> Task:
    return Task(model, [torch.randn(case.batch, 3, case.height, case.width)], torch.randint(classes, [case.batch]))


def picture_error(picture: Tensor, target: Tensor) -> Tensor:
    return functional.mse_loss(picture, target) * (1 / convnets.WHITE**2)


def unet(case: Case) -> Task:
    pixels, target = (convnets.WHITE * torch.rand(case.batch, 3, case.height, case.width) for _ in range(2))
    return Task(convnets.UNet(), [pixels], target, picture_error)


def vit(case: Case) -> Task:
    return image_classifier(transformers.VisionTransformer(case.height, case.width), transformers.VIT_CLASSES, case)


def bert(case: Case) -> Task:
    tokens = torch.randint(transformers.BERT_WORDS, [case.batch, case.height])
    return Task(transformers.Bert(), [tokens], torch.randint(transformers.BERT_CLASSES, [case.batch]))


def translator(case: Case) -> Task:
    vocabularies = [opennmt.SOURCE_WORDS, opennmt.TARGET_WORDS, opennmt.TARGET_WORDS]
    source, target, labels = (torch.randint(words, [case.height, case.batch]) for words in vocabularies)
    return Task(opennmt.OpenNmt(), [source, target], labels.flatten(), weight_decay=0, largest_norm=5)


TASKS: dict[str, Callable[[Case], Task]] = {
    "resnet-50": lambda case: image_classifier(convnets.resnet_50(), convnets.IMAGENET_CLASSES, case),
    "mobilenet-v2": lambda case: image_classifier(convnets.mobilenet_v2(), convnets.IMAGENET_CLASSES, case),
    "unet": unet,
    "vit-b16": vit,
    "bert-base": bert,
    "opennmt": translator,
}


def make_task(case: Case, device: str) -> Task:
    torch.manual_seed(0)
    with torch.device(device):
        return TASKS[case.model](case)

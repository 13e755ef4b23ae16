"""Networks of other people's libraries, exported as their users would. Run it with a folder and any of their names."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from torchvision import models


@dataclass(frozen=True)
class Architecture:
    build: Callable[[], torch.nn.Module]
    inputs: dict[str, torch.Tensor]
    call: Callable[..., Any] = field(default=lambda network, *inputs: network(*inputs))


def images(side: int) -> dict[str, torch.Tensor]:
    return {"images": torch.randn(2, 3, side, side)}


def vision(name: str, side: int = 96, **options: Any) -> Architecture:
    return Architecture(lambda: models.get_model(name, **options), images(side))


def from_timm(name: str, side: int = 96, **options: Any) -> Architecture:
    return Architecture(lambda: timm.create_model(name, **options), images(side))


def segmenter(name: str) -> Architecture:
    return Architecture(lambda: models.get_model(name, weights_backbone=None), images(96), lambda n, x: n(x)["out"])


def detector(name: str, side: int) -> Architecture:
    def raw_outputs(network: Any, x: torch.Tensor) -> Any:
        return tuple(network.head(list(network.backbone(x).values())).values())

    return Architecture(lambda: models.get_model(name, weights_backbone=None, num_classes=8), images(side), raw_outputs)


def transformer(name: str, inputs: dict[str, torch.Tensor] | None = None, **options: Any) -> Architecture:
    """Two layers of its full width."""
    given = inputs or {"input_ids": torch.randint(3, 999, (2, 24)), "attention_mask": torch.ones(2, 24).long()}

    def build() -> Any:
        config = getattr(transformers, f"{name}Config")(**{"num_hidden_layers": 2, "vocab_size": 1000, **options})
        config.use_cache = False
        return getattr(transformers, f"{name}Model")(config)

    return Architecture(build, given, lambda network, *values: network(**dict(zip(given, values, strict=True)))[0])


def recurrent(kind: type[torch.nn.RNNBase]) -> Architecture:
    def build() -> torch.nn.Module:
        layers = kind(input_size=48, hidden_size=64, num_layers=2, bidirectional=True, batch_first=True)
        return torch.nn.Sequential(torch.nn.Embedding(500, 48), layers)

    return Architecture(build, {"tokens": torch.randint(0, 500, (2, 12))}, lambda network, x: network(x)[0])


ARCHITECTURES = {
    "resnet": vision("resnet50"),
    "resnext": vision("resnext50_32x4d"),
    "densenet": vision("densenet121"),
    "googlenet": vision("googlenet", aux_logits=False, init_weights=False),
    "squeezenet": vision("squeezenet1_1"),
    "shufflenet": vision("shufflenet_v2_x1_0"),
    "mobilenet_v3": vision("mobilenet_v3_small"),
    "efficientnet": vision("efficientnet_b0"),
    "regnet": vision("regnet_y_400mf"),
    "convnext": vision("convnext_tiny"),
    "swin": vision("swin_t", 112),
    "deeplab": segmenter("deeplabv3_mobilenet_v3_large"),
    "ssdlite": detector("ssdlite320_mobilenet_v3_large", 160),
    "fcos": detector("fcos_resnet50_fpn", 96),
    "vit": from_timm("vit_tiny_patch16_224", img_size=96),
    "mixer": from_timm("mixer_s32_224", img_size=96),
    "mobilevit": from_timm("mobilevit_xxs", 128),
    "ghostnet": from_timm("ghostnet_100"),
    "bert": transformer("Bert"),
    "roberta": transformer("Roberta"),
    "mpnet": transformer("MPNet"),
    "gpt2": transformer("GPT2"),
    "nfnet": from_timm("nf_regnet_b0"),
    "xcit": from_timm("xcit_nano_12_p16_224"),
    "deberta": transformer(
        "DebertaV2", relative_attention=True, pos_att_type=["p2c", "c2p"], hidden_size=384, intermediate_size=768
    ),
    "llama": transformer("Llama", hidden_size=256, intermediate_size=512, num_attention_heads=8, num_key_value_heads=2),
    "wav2vec": transformer("Wav2Vec2", {"input_values": torch.randn(2, 4000)}),
    "video": Architecture(models.video.r2plus1d_18, {"clips": torch.randn(2, 3, 4, 32, 32)}),
    "lstm": recurrent(torch.nn.LSTM),
    "gru": recurrent(torch.nn.GRU),
}


class Wrapped(torch.nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.network = architecture.build()
        self.call = architecture.call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.network, *inputs)


def as_if_trained(model: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    """Fresh networks have biases of zero, and statistics that let their signal die: both would hide faults."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.min() == parameter.max():
                parameter.add_(torch.randn_like(parameter) * 0.1)
        model.eval()
        for layer in model.modules():
            if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
                layer.momentum = 1
                layer.train()
        model(*(torch.randn(16, *x.shape[1:]) if x.is_floating_point() else x for x in inputs))
        model.eval()


def export(name: str, folder: Path) -> None:
    """NAME-script.onnx has a symbolic batch. NAME-dynamo.onnx has a fixed one, and its weights in another file."""
    torch.manual_seed(1)
    architecture = ARCHITECTURES[name]
    model, names, inputs = Wrapped(architecture), list(architecture.inputs), tuple(architecture.inputs.values())
    as_if_trained(model, inputs)
    axes = {each: {0: "batch"} for each in names}
    torch.onnx.export(model, inputs, folder / f"{name}-script.onnx", input_names=names, dynamic_axes=axes, dynamo=False)
    torch.onnx.export(model, inputs, folder / f"{name}-dynamo.onnx", input_names=names, dynamo=True, verbose=False)


if __name__ == "__main__":
    for chosen in sys.argv[2:] or ARCHITECTURES:
        export(chosen, Path(sys.argv[1]))

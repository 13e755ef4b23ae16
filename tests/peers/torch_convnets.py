"""The standard suite's convolutional networks in PyTorch. Padding is symmetric, which is our work without a copy."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

IMAGENET_CLASSES = 1001
WHITE = 255
SMALL_DEVIATION = 0.05


class ConvNorm(nn.Module):
    """It starts as ours does, so that activations stay near 1 even with the stored statistics."""

    def __init__(self, inputs: int, outputs: int, side: int, stride: int = 1, groups: int = 1, gain: float = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, side, stride, side // 2, groups=groups, bias=False)
        norm = nn.BatchNorm2d(outputs)
        nn.init.kaiming_normal_(self.conv.weight)
        nn.init.normal_(norm.weight, gain, SMALL_DEVIATION * gain)
        nn.init.normal_(norm.bias, 0, SMALL_DEVIATION * gain)
        self.norm: nn.Module = norm

    def fold(self) -> None:
        assert isinstance(self.norm, nn.BatchNorm2d)
        self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(self.conv(x))
        return y


def streamline(model: nn.Module) -> None:
    """For inference. In training, some activations would pay for working in place with a copy for their gradient."""
    for module in list(model.modules()):
        if isinstance(module, ConvNorm):
            module.fold()
        elif isinstance(module, nn.ReLU | nn.ReLU6):
            module.inplace = True


def head(channels: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, IMAGENET_CLASSES)]


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.shortcut = nn.Identity() if inputs == 4 * width else ConvNorm(inputs, 4 * width, 1, stride, gain=0.7)
        self.branch = nn.Sequential(
            ConvNorm(inputs, width, 1, stride),
            nn.ReLU(inplace=True),
            ConvNorm(width, width, 3),
            nn.ReLU(inplace=True),
            ConvNorm(width, 4 * width, 1, gain=0.2),
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(self.branch(x).add_(self.shortcut(x)))


def resnet_50() -> nn.Module:
    """Version 1, with a stage's stride in its first 1x1 convolution."""
    layers: list[nn.Module] = [ConvNorm(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for stage, units in enumerate([3, 4, 6, 3]):
        for unit in range(units):
            layers.append(Bottleneck(channels, 64 << stage, 2 if stage > 0 and unit == 0 else 1))
            channels = 256 << stage
    return nn.Sequential(*layers, *head(channels))


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, expansion: int, stride: int) -> None:
        super().__init__()
        wide = expansion * inputs
        self.has_shortcut = inputs == outputs
        self.branch = nn.Sequential(
            *([ConvNorm(inputs, wide, 1), nn.ReLU6()] if expansion > 1 else []),
            ConvNorm(wide, wide, 3, stride, groups=wide),
            nn.ReLU6(),
            ConvNorm(wide, outputs, 1, gain=0.2 if self.has_shortcut else 0.7),
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.branch(x)
        return y.add_(x) if self.has_shortcut else y


def mobilenet_v2() -> nn.Module:
    stacks = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    layers: list[nn.Module] = [ConvNorm(3, 32, 3, 2), nn.ReLU6()]
    channels = 32
    for expansion, outputs, repeats, stride in stacks:
        for repeat in range(repeats):
            layers.append(InvertedResidual(channels, outputs, expansion, stride if repeat == 0 else 1))
            channels = outputs
    return nn.Sequential(*layers, ConvNorm(channels, 1280, 1), nn.ReLU6(), *head(1280))


def two_convolutions(inputs: int, width: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (inputs, width):
        conv = nn.Conv2d(channels, width, 3, padding=1)
        nn.init.normal_(conv.weight, 0, math.sqrt(2 / (9 * channels)))
        layers += [conv, nn.InstanceNorm2d(width, eps=1e-3, affine=True), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """For sides that are multiples of 16."""

    def __init__(self) -> None:
        super().__init__()
        widths = [64, 128, 256, 512]
        self.down = nn.ModuleList(map(two_convolutions, [3, *widths], widths))
        self.bottom = two_convolutions(512, 1024)
        self.doublers = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in reversed(widths))
        self.up = nn.ModuleList(two_convolutions(2 * width, width) for width in reversed(widths))
        self.head = nn.Conv2d(64, 3, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        x = pixels * (2 / WHITE) - 1
        skips = []
        for block in self.down:
            skips.append(block(x))
            x = functional.max_pool2d(skips[-1], 2)
        x = self.bottom(x)
        for double, block in zip(self.doublers, self.up, strict=True):
            x = block(torch.cat([double(x), skips.pop()], dim=1))
        x = self.head(x).float()  # the gradient of a pixel is too small for fp16
        return torch.tanh(x) * (0.58 * WHITE) + 0.5 * WHITE

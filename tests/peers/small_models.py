"""Every model and variant, at the smallest size that leaves each of its layers something to do."""

from program import Workload

AI_BENCHMARK = "ai-benchmark"

# The size, and the variants besides the usual one. Batch statistics are well conditioned only with final maps of 3x3.
MODELS = {
    "alexnet": ["67x99"],
    "vgg-16": ["32x64", AI_BENCHMARK],
    "resnet-50": ["96x96"],
    "resnet-50-v1.5": ["96x96"],
    "resnet-152": ["96x96"],
    "inception-v3": ["139x139", AI_BENCHMARK],
    "inception-v4": ["139x139", AI_BENCHMARK],
    "mobilenet-v2": ["96x96", AI_BENCHMARK],
    "inception-resnet-v2": ["139x139", AI_BENCHMARK],
    "resnet-v2-50": ["96x96", AI_BENCHMARK],
    "resnet-v2-152": ["96x96", AI_BENCHMARK],
    "resnet-32-cifar": ["12x16"],
    "darknet19": ["96x96"],
    "ssd300": ["64x80"],
    "vit-b16": ["32x48"],
    "bert-base": ["6"],
    "srcnn": ["12x16", AI_BENCHMARK],
    "vgg-19-sr": ["8x12", AI_BENCHMARK],
    "srgan": ["16x24", AI_BENCHMARK],
    "dped": ["12x16", AI_BENCHMARK],
    "unet": ["36x48", AI_BENCHMARK],  # 36 halves to an odd side, which the way up must pad
    "spade": ["8x12", AI_BENCHMARK],
    "icnet": ["160x192", AI_BENCHMARK],  # its pyramid has cells, and its widest dilation reaches a pixel
    "pspnet": ["40x48", AI_BENCHMARK],
    "deeplab": ["56x56", AI_BENCHMARK],  # the head's smallest dilation reaches a pixel
    "pixel-rnn": ["4x6", AI_BENCHMARK],
    "lstm-sentiment": ["6", AI_BENCHMARK],
    "gnmt": ["3", AI_BENCHMARK],
    "opennmt": ["3", "small"],
}
CONVOLUTIONAL_CLASSIFIERS = list(MODELS)[: list(MODELS).index("ssd300")]


def uses_batch_statistics(model: str, variant: str) -> bool:
    return variant == "usual" and model in (*CONVOLUTIONAL_CLASSIFIERS, "ssd300")


def small_workloads(mode: str) -> list[Workload]:
    """Batch statistics need a batch of 4. Otherwise 2 shows whether the items stay apart."""
    return [
        Workload(
            model, mode, 4 if mode == "training" and uses_batch_statistics(model, variant) else 2, size, variant=variant
        )
        for model, (size, *variants) in MODELS.items()
        for variant in ["usual", *variants]
        if (model, mode) != ("gnmt", "training")
    ]

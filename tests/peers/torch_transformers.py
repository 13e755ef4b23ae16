"""ViT-B/16 and BERT-base in PyTorch, with fused attention."""

import torch
from torch import Tensor, nn
from torch.nn import functional

BLOCKS = 12
WIDTH = 768
HEADS = 12
PATCH = 16
VIT_CLASSES = 1000
BERT_CLASSES = 2
BERT_WORDS = 30522
BERT_DROPOUT = 0.1


class Attention(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.project = nn.Linear(WIDTH, 3 * WIDTH)
        self.output = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        # Split before transposing, so that the three gradients are stacked straight into the projection's layout.
        parts = self.project(x).unflatten(2, (3, HEADS, -1)).unbind(2)
        queries, keys, values = (part.transpose(1, 2) for part in parts)
        dropout = self.dropout if self.training else 0.0
        mixed = functional.scaled_dot_product_attention(queries, keys, values, dropout_p=dropout)
        y: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return y


def perceptron() -> nn.Module:
    return nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))


def table(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.5 * torch.randn(*shape, WIDTH))


class NormBefore(nn.Module):
    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.branch = nn.Sequential(nn.LayerNorm(WIDTH, eps=1e-6), branch)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = x + self.branch(x)
        return y


class NormAfter(nn.Module):
    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.branch = nn.Sequential(branch, nn.Dropout(BERT_DROPOUT))
        self.norm = nn.LayerNorm(WIDTH, eps=1e-12)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(x + self.branch(x))
        return y


class VisionTransformer(nn.Module):
    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.first = table(1, 1)
        self.positions = table(1, (height // PATCH) * (width // PATCH) + 1)
        self.blocks = nn.Sequential(*(NormBefore(each) for _ in range(BLOCKS) for each in (Attention(0), perceptron())))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH, eps=1e-6), nn.Linear(WIDTH, VIT_CLASSES))

    def forward(self, images: Tensor) -> Tensor:
        x = self.patches(images).flatten(2).transpose(1, 2)
        x = torch.cat([self.first.expand(len(x), -1, -1), x], dim=1) + self.positions
        logits: Tensor = self.head(self.blocks(x)[:, 0])
        return logits


class Bert(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(BERT_WORDS, WIDTH)
        self.positions = table(512)
        self.sentences = table(2)
        self.blocks = nn.Sequential(
            nn.LayerNorm(WIDTH, eps=1e-12),
            nn.Dropout(BERT_DROPOUT),
            *(NormAfter(each) for _ in range(BLOCKS) for each in (Attention(BERT_DROPOUT), perceptron())),
        )
        self.head = nn.Sequential(
            nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Dropout(BERT_DROPOUT), nn.Linear(WIDTH, BERT_CLASSES)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.words(tokens) + (self.positions[: tokens.shape[1]] + self.sentences[0])
        logits: Tensor = self.head(self.blocks(x)[:, 0])
        return logits

"""OpenNMT's default model in PyTorch. Token numbers are [length, batch]."""

import torch
from torch import Tensor, nn

SOURCE_WORDS = 24999
TARGET_WORDS = 35820
WIDTH = 500
DROPOUT = 0.3


class OpenNmt(nn.Module):
    """Each step of the decoder reads the last one's attention, so only the encoder can be cuDNN's."""

    def __init__(self) -> None:
        super().__init__()
        self.source_words = nn.Embedding(SOURCE_WORDS, WIDTH)
        self.encoder = nn.LSTM(WIDTH, WIDTH, num_layers=2, dropout=DROPOUT)
        self.target_words = nn.Embedding(TARGET_WORDS, WIDTH)
        self.lower = nn.LSTMCell(2 * WIDTH, WIDTH)
        self.upper = nn.LSTMCell(WIDTH, WIDTH)
        self.query = nn.Linear(WIDTH, WIDTH, bias=False)
        self.output = nn.Linear(2 * WIDTH, WIDTH, bias=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.generator = nn.Linear(WIDTH, TARGET_WORDS)

    def attend(self, h: Tensor, memory: Tensor) -> Tensor:
        scores = torch.bmm(self.query(h).unsqueeze(1), memory.transpose(1, 2))
        context = torch.bmm(scores.softmax(dim=2), memory).squeeze(1)
        return torch.tanh(self.output(torch.cat([context, h], dim=1)))

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        memory, (h, c) = self.encoder(self.source_words(source))
        memory = memory.transpose(0, 1).contiguous()
        lower, upper = zip(h.unbind(), c.unbind(), strict=True)
        outputs = [torch.zeros_like(lower[0])]
        for word in self.target_words(target).to(memory.dtype).unbind():
            lower = self.lower(torch.cat([word, outputs[-1]], dim=1), lower)
            upper = self.upper(self.dropout(lower[0]), upper)
            outputs.append(self.dropout(self.attend(upper[0], memory)))
        logits: Tensor = self.generator(torch.cat(outputs[1:]))
        return logits

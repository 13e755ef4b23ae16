"""whisper.cpp's whisper-bench, on a model of transformers' that is written in its format, in float32."""

import re
import struct
import subprocess
from pathlib import Path
from typing import Any

from peer import PeerError

MAGIC, FFT_BINS = 0x67676D6C, 201
THEIR_NAMES = {
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "encoder_attn": "cross_attn",
    "self_attn": "attn",
    "layers": "blocks",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
}


def integers(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def write_model(model: Any, path: Path) -> None:
    config = model.config
    side = (config.d_model, config.encoder_attention_heads, config.encoder_layers)
    with path.open("wb") as file:
        file.write(integers(MAGIC, config.vocab_size, config.max_source_positions, *side))
        file.write(integers(config.max_target_positions, *side, config.num_mel_bins, 0))
        file.write(integers(config.num_mel_bins, FFT_BINS) + bytes(4 * config.num_mel_bins * FFT_BINS))
        file.write(integers(0))  # it makes up the words
        for own_name, tensor in model.model.state_dict().items():
            name = own_name
            for ours, theirs in THEIR_NAMES.items():
                name = name.replace(ours, theirs)
            values = tensor[:, None] if re.search(r"conv\d.bias", name) else tensor
            file.write(integers(values.ndim, len(name), 0, *reversed(values.shape)) + name.encode())
            file.write(values.numpy().tobytes())


class WhisperBench:
    def __init__(self, program: str, file: Path, threads: int, tokens: int) -> None:
        self._command = [program, "-m", str(file), "-t", str(threads)]
        self._tokens = tokens
        self._settings = ["--flash-attn", "--no-flash-attn"]

    def _seconds_with(self, setting: str) -> float:
        run = subprocess.run([*self._command, setting], capture_output=True, text=True, check=False)
        times = dict(re.findall(r"(encode|decode) time .*?([\d.]+) ms per run", run.stderr))
        if run.returncode != 0 or len(times) != 2:
            raise PeerError(f"{run.stderr[-2000:]}\nwhisper-bench ended with {run.returncode}")
        return (float(times["encode"]) + self._tokens * float(times["decode"])) / 1000

    def seconds(self) -> float:
        """For the encoder and the tokens. The first call finds the faster attention."""
        seconds, setting = min((self._seconds_with(each), each) for each in self._settings)
        self._settings = [setting]
        return seconds

"""A GGUF file's logits in float32, on the weights as the `gguf` package decodes them."""

import gguf
import numpy as np


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


class Decoder:
    def __init__(self, path):
        reader = gguf.GGUFReader(path)
        self.architecture = reader.fields["general.architecture"].contents()
        prefix = self.architecture + "."
        self.keys = {
            name.removeprefix(prefix): field.contents()
            for name, field in reader.fields.items()
            if name.startswith(prefix)
        }
        self.weights = {
            each.name: gguf.dequantize(each.data, each.tensor_type).astype(np.float32) for each in reader.tensors
        }
        self.heads = self.keys["attention.head_count"]
        self.head_width = self.keys.get("attention.key_length", self.keys["embedding_length"] // self.heads)

    def logits(self, tokens):
        x = self.weights["token_embd.weight"][tokens]
        for layer in range(self.keys["block_count"]):
            block = f"blk.{layer}."
            x = x + self.attend(self.normalise(x, block + "attn_norm"), block)
            feed_forward = self.mixture if self.keys.get("expert_count") else self.mlp
            x = x + feed_forward(self.normalise(x, block + "ffn_norm"), block)
        return self.project(
            self.normalise(x, "output_norm"), "output" if "output.weight" in self.weights else "token_embd"
        )

    def project(self, x, layer, expert=...):
        return x @ self.weights[layer + ".weight"][expert].T + self.weights.get(layer + ".bias", 0)

    def normalise(self, x, layer):
        if layer + ".weight" not in self.weights:
            return x
        mean_square = (x * x).mean(-1, keepdims=True)
        return (
            x / np.sqrt(mean_square + self.keys["attention.layer_norm_rms_epsilon"]) * self.weights[layer + ".weight"]
        )

    def frequencies(self):
        """And the magnitude of the rotation."""
        pairs = np.arange(self.head_width // 2)
        base, factor = self.keys["rope.freq_base"], self.keys.get("rope.scaling.factor", 1)
        own = base ** (-pairs / len(pairs)) / self.weights.get("rope_freqs.weight", 1)
        if self.keys.get("rope.scaling.type") != "yarn":
            return own / factor, 1
        trained = self.keys["rope.scaling.original_context_length"]
        fast, slow = (len(pairs) * np.log(trained / (2 * np.pi * turns)) / np.log(base) for turns in (32, 1))
        squeezed = np.interp(pairs, [max(np.floor(fast), 0), np.ceil(slow)], [0, 1])
        return own * (1 - squeezed + squeezed / factor), 1 + 0.1 * np.log(factor)

    def rotate(self, x):
        frequencies, magnitude = self.frequencies()
        turns = magnitude * np.exp(1j * np.arange(len(x))[:, None, None] * frequencies)
        half = self.head_width // 2
        first, second = (x[..., ::2], x[..., 1::2]) if self.architecture == "llama" else (x[..., :half], x[..., half:])
        turned = (first + 1j * second) * turns
        return np.concatenate([turned.real, turned.imag], -1).astype(np.float32)  # scores do not depend on the order

    def attend(self, x, block):
        q, k, v = (self.project(x, f"{block}attn_{part}").reshape(len(x), -1, self.head_width) for part in "qkv")
        q, k = (
            self.rotate(self.normalise(q, block + "attn_q_norm")),
            self.rotate(self.normalise(k, block + "attn_k_norm")),
        )
        k, v = (each.repeat(self.heads // each.shape[1], axis=1) for each in (k, v))
        scores = np.einsum("thc,shc->hts", q, k) / np.float32(np.sqrt(self.head_width))
        shares = softmax(np.where(np.tri(len(x), dtype=bool), scores, -np.inf))
        return self.project(np.einsum("hts,shc->thc", shares, v).reshape(len(x), -1), block + "attn_output")

    def mlp(self, x, block, ending="", expert=...):
        gate, up = (self.project(x, f"{block}ffn_{part}{ending}", expert) for part in ("gate", "up"))
        return self.project(gate * (1 + np.tanh(gate / 2)) / 2 * up, f"{block}ffn_down{ending}", expert)

    def mixture(self, x, block):
        def of_token(row, shares):
            chosen = np.argsort(-shares)[: self.keys["expert_used_count"]]
            return sum(shares[each] * self.mlp(row, block, "_exps", each) for each in chosen) / shares[chosen].sum()

        return np.stack(list(map(of_token, x, softmax(self.project(x, block + "ffn_gate_inp")))))

"""Small GGUF files with random weights, written by the `gguf` package."""

import itertools

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type

ARCHITECTURES = ["llama", "qwen2", "qwen3", "qwen3moe", "mixtral"]  # files call the last llama
TYPES = [Type.F32, Type.F16, Type.BF16, Type.Q4_0, Type.Q4_1, Type.Q5_0, Type.Q5_1, Type.Q8_0]
TYPES += [Type.Q4_K, Type.Q5_K, Type.Q6_K, Type.IQ4_NL, Type.IQ4_XS, Type.MXFP4]

# The package cannot round to these, so their blocks are random bytes, but for the halves at these offsets.
SCALES = {Type.Q4_K: {0: 1, 2: 7.5}, Type.Q5_K: {0: 1, 2: 15.5}, Type.Q6_K: {208: 1}}
SCALES |= {Type.IQ4_NL: {0: 1}, Type.IQ4_XS: {0: 1}, Type.Q2_K: {80: 1, 82: 1.5}}


def random_matrix(rng, shape, kind):
    deviation = shape[-1] ** -0.5
    if kind not in SCALES:
        return gguf.quantize(rng.normal(0, deviation, shape).astype(np.float32), kind)
    length, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = rng.integers(0, 256, (*shape[:-1], shape[-1] // length, size), np.uint8)
    spread = rng.uniform(0.5, 1.5, (*blocks.shape[:-1], 1))

    def scaled(scale):
        for offset, factor in SCALES[kind].items():
            blocks[..., offset : offset + 2] = (scale * factor * spread).astype(np.float16).view(np.uint8)
        return blocks.reshape(*shape[:-1], -1)

    return scaled(deviation / gguf.dequantize(scaled(1), kind).std())


class SmallModel:
    """Its matrices take the given types in turn. Keys and tensors may be changed before it is written."""

    def __init__(self, architecture="llama", types=(Type.Q4_0,)):
        self.architecture = architecture.replace("mixtral", "llama")
        self._rng, self._types = np.random.default_rng(0), itertools.cycle(types)
        self._width, self._head = 256, 128 if architecture.startswith("qwen3") else 64
        self.keys = {"block_count": 2, "context_length": 256, "embedding_length": self._width, "vocab_size": 301}
        self.keys |= {"feed_forward_length": 512, "attention.head_count": 4, "attention.head_count_kv": 2}
        self.keys |= {"attention.key_length": self._head, "attention.value_length": self._head}
        self.keys |= {"rope.freq_base": 500.0, "attention.layer_norm_rms_epsilon": 1e-5}
        if architecture in ("qwen3moe", "mixtral"):
            self.keys |= {"expert_count": 6, "expert_used_count": 2}
        if architecture == "qwen3moe":
            self.keys["expert_feed_forward_length"] = 256
        self.tensors = {}
        self._add_matrix("token_embd", 301, self._width)
        for layer in range(2):
            self._add_attention(f"blk.{layer}.")
            self._add_feed_forward(f"blk.{layer}.")
        self.add_vector("output_norm.weight", self._width)
        if architecture != "qwen3":
            self._add_matrix("output", 301, self._width)

    def add_vector(self, name, length, low=0.5, high=1.5):
        self.tensors[name] = self._rng.uniform(low, high, length).astype(np.float32), Type.F32

    def _add_matrix(self, layer, *shape, kind=None):
        kind = next(self._types) if kind is None else kind
        self.tensors[layer + ".weight"] = random_matrix(self._rng, shape, kind), kind

    def _add_attention(self, block):
        self.add_vector(block + "attn_norm.weight", self._width)
        for part, heads in [("q", 4), ("k", 2), ("v", 2)]:
            self._add_matrix(f"{block}attn_{part}", heads * self._head, self._width)
            if self.architecture == "qwen2":
                self.add_vector(f"{block}attn_{part}.bias", heads * self._head, -1, 1)
            if self.architecture.startswith("qwen3") and part != "v":
                self.add_vector(f"{block}attn_{part}_norm.weight", self._head)
        self._add_matrix(block + "attn_output", self._width, 4 * self._head)

    def _add_feed_forward(self, block):
        self.add_vector(block + "ffn_norm.weight", self._width)
        experts, ending = ([6], "_exps") if "expert_count" in self.keys else ([], "")
        inner = self.keys.get("expert_feed_forward_length", self.keys["feed_forward_length"])
        if experts:
            self._add_matrix(block + "ffn_gate_inp", 6, self._width, kind=Type.F32)
        self._add_matrix(f"{block}ffn_gate{ending}", *experts, inner, self._width)
        self._add_matrix(f"{block}ffn_up{ending}", *experts, inner, self._width)
        self._add_matrix(f"{block}ffn_down{ending}", *experts, self._width, inner)

    def write(self, path, **options):
        writer = gguf.GGUFWriter(path, self.architecture, **options)
        writer.add_tokenizer_model("none")
        for key, value in self.keys.items():
            add = {int: writer.add_uint32, float: writer.add_float32, str: writer.add_string, list: writer.add_array}
            add[type(value)](f"{self.architecture}.{key}", value)
        for name, (data, kind) in self.tensors.items():
            writer.add_tensor(name, data, raw_dtype=kind)
        return finish(writer, path)


def finish(writer, path):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def with_scaled_positions(method):
    model = SmallModel("llama", [Type.F32])
    if method == "divisors":
        model.add_vector("rope_freqs.weight", 32, 1, 8)
    else:
        model.keys |= {"rope.scaling.type": method, "rope.scaling.factor": 4.0}
        model.keys["rope.scaling.original_context_length"] = 64
    return model

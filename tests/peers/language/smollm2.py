"""The real SmolLM2-135M-Instruct, by Hugging Face under Apache 2.0, as GGUF files under .deps."""

import json
import subprocess
import urllib.request

import gguf
import ml_dtypes
import numpy as np
from llama_cpp import PREFIX
from small_files import finish

FOLDER = PREFIX.parent / "smollm2"


def download(name):
    address = f"https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/{name}"
    with urllib.request.urlopen(address, timeout=60) as response:
        return response.read()


def tensors_in(safetensors):
    start = 8 + int.from_bytes(safetensors[:8], "little")
    for name, entry in json.loads(safetensors[8:start]).items():
        if name != "__metadata__":
            first, end = (start + offset for offset in entry["data_offsets"])
            yield name, np.frombuffer(safetensors[first:end], ml_dtypes.bfloat16).reshape(entry["shape"])


def convert(path):
    config = json.loads(download("config.json"))
    head_width = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in tensors_in(download("model.safetensors")):
        values = stored.astype(np.float16 if stored.ndim > 1 else np.float32)
        if "q_proj" in name or "k_proj" in name:  # the checkpoint pairs a head's halves, and GGUF's llama neighbours
            values = values.reshape(-1, 2, head_width // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), values)
    finish(writer, path)


def smollm2_in(mix):
    path, part = FOLDER / f"{mix}.gguf", FOLDER / f"{mix}.part"
    if path.exists():
        return path
    FOLDER.mkdir(exist_ok=True)
    if mix == "F16":
        convert(part)
    else:
        subprocess.run([PREFIX / "bin/llama-quantize", smollm2_in("F16"), part, mix], capture_output=True, check=True)
    return part.rename(path)

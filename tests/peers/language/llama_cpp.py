"""llama_cpp.py MODEL TOKENS.npy LOGITS.npy: llama.cpp's logits after each token, since its programs take only text."""

import ctypes
import sys
from pathlib import Path

import numpy as np

PREFIX = Path(__file__).parents[3] / ".deps/llama-cpp"


class Settings(ctypes.Structure):
    """Room for the defaults of a model or a context, which are handed back as they are."""

    _fields_ = (("words", ctypes.c_uint64 * 64),)


class Batch(ctypes.Structure):
    _fields_ = (("tokens", ctypes.c_int32), ("lists", ctypes.c_void_p * 6))


def logits_of(file, tokens):
    library = ctypes.CDLL(str(PREFIX / "lib/libllama.so"))

    def call(name, result, *arguments):
        function = getattr(library, "llama_" + name)
        function.restype = result
        return function(*arguments)

    def make(name, *arguments):
        made = call(name, ctypes.c_void_p, *arguments)
        assert made, name
        return ctypes.c_void_p(made)

    call("backend_init", None)
    model = make("model_load_from_file", file.encode(), call("model_default_params", Settings))
    context = make("init_from_model", model, call("context_default_params", Settings))
    vocabulary = call("vocab_n_tokens", ctypes.c_int32, make("model_get_vocab", model))
    for token in map(ctypes.c_int32, tokens):
        assert call("decode", ctypes.c_int32, context, call("batch_get_one", Batch, ctypes.byref(token), 1)) == 0
        yield np.array(call("get_logits", ctypes.POINTER(ctypes.c_float), context)[:vocabulary])
    call("free", None, context)
    call("model_free", None, model)


if __name__ == "__main__":
    np.save(sys.argv[3], np.stack(list(logits_of(sys.argv[1], np.load(sys.argv[2]).tolist()))))

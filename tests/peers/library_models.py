"""The generative models as diffusers' and transformers' own classes, with untrained weights."""

from typing import Any

import diffusers
import transformers

Module = Any  # those libraries come without types


def stable_diffusion_unet(small: bool = False) -> Module:
    width = 40 if small else 320
    return diffusers.UNet2DConditionModel(
        block_out_channels=(width, 2 * width, 4 * width, 4 * width),
        cross_attention_dim=64 if small else 768,
        attention_head_dim=width // 40,  # which diffusers takes for the number of heads
        norm_num_groups=4 if small else 32,
    )


def small_text_encoder() -> Module:
    shape = {"hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 2}
    return transformers.CLIPTextModel(transformers.CLIPTextConfig(vocab_size=1000, **shape))


def small_autoencoder() -> Module:
    return diffusers.AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 4,
        up_block_types=("UpDecoderBlock2D",) * 4,
        block_out_channels=(16, 32, 64, 64),
        layers_per_block=2,
        norm_num_groups=4,
    )


def small_sdxl_unet() -> Module:
    return diffusers.UNet2DConditionModel(
        down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
        up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        block_out_channels=(32, 64, 128),
        transformer_layers_per_block=(1, 1, 2),
        attention_head_dim=(1, 1, 2),
        cross_attention_dim=64,
        norm_num_groups=4,
        use_linear_projection=True,
        addition_embed_type="text_time",
        addition_time_embed_dim=8,
        projection_class_embeddings_input_dim=128 + 6 * 8,
    )


def whisper_base(small: bool = False, seconds: int = 30) -> Module:
    width, layers = (128, 2) if small else (512, 6)
    side = {"layers": layers, "attention_heads": width // 64, "ffn_dim": 4 * width}
    config = transformers.WhisperConfig(
        vocab_size=1000 if small else 51865,
        pad_token_id=0,
        d_model=width,
        max_source_positions=50 * seconds,
        **{f"{part}_{name}": value for part in ("encoder", "decoder") for name, value in side.items()},
    )
    return transformers.WhisperForConditionalGeneration(config)


def gpt2(small: bool = False) -> Module:
    shape = {"vocab_size": 1001, "n_embd": 128, "n_layer": 2, "n_head": 2} if small else {}
    no_dropout = {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0}
    config = transformers.GPT2Config(activation_function="gelu_pytorch_tanh", use_cache=False, **no_dropout, **shape)
    return transformers.GPT2LMHeadModel(config)

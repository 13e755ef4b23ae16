// The networks of Stable Diffusion (Rombach et al., 2022) and SDXL (Podell et al., 2023), as diffusers has them.
#pragma once

#include "engine/models/named_layers.h"

namespace tensordyno {

struct UNetShape {
    std::vector<Index> widths;  ///< of each level
    std::vector<Index> layers;  ///< of each level's transformers; 0: it has none
    Index middleLayers = 1;
    Index heads = 0;  ///< or else
    Index headWidth = 0;
    Index groups = 32;
};

/// What a UNet is told besides the noisy latents, for each item.
struct Conditions {
    Value time;  ///< its sinusoids
    Value text;
    std::optional<Value> extra;  ///< SDXL's pooled text and sizes
};

Value predictNoise(const NamedLayers& unet, const UNetShape& shape, Value latents, const Conditions& conditions);

/// From latents of about this size, to pixels around zero.
Value decodeLatents(const NamedLayers& vae, Index narrowest, Index groups, Value latents, double size);

/// CLIP's (Radford et al., 2021).
struct TextEncoderShape {
    Index words = 49408;
    Index width = 768;
    Index heads = 12;
    Index layers = 12;
};

Value encodeText(const NamedLayers& encoder, const TextEncoderShape& shape, Value tokens);

}  // namespace tensordyno

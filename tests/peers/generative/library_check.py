"""library_check.py MODEL DUMP...: gives the libraries' classes a dump's weights and inputs, and prints how far each
dump is from their results, as JSON. It runs with the Python that has those libraries."""

import json
import re
import sys
from pathlib import Path

import diffusers
import numpy as np
import onnx
import torch

sys.path.append(str(Path(__file__).parents[1]))
import library_models

STEPS, GUIDANCE = 3, 7.5


def arrays_in(folder):
    return {path.stem: torch.from_numpy(np.load(path)) for path in folder.glob("*.npy")}


def under_their_names(ours):
    """Splits the layers that do the work of several, and joins the halves of GEGLU."""
    theirs = {}
    for name, values in ours.items():
        if joined := re.fullmatch(r"(.*\.)(\w+(?:\+\w+)+)\.(.*)", name):
            module, parts, role = joined[1], joined[2].split("+"), joined[3]
            pieces = (
                {role: values}
                if "." in role
                else zip((f"{p}.{role}" for p in parts), values.chunk(len(parts)), strict=True)
            )
            theirs |= {module + key: piece for key, piece in dict(pieces).items()}
        elif ".proj.values." in name:
            theirs[name.replace(".values.", ".")] = torch.cat([values, ours[name.replace(".values.", ".gates.")]])
        elif ".proj.gates." not in name:
            theirs[name] = values
    return theirs


def shaped_like(parameter, name, values):
    """GPT-2's linear layers are stored transposed."""
    return (
        values.reshape(parameter.shape[::-1]).T
        if re.search(r"\.c_\w+\.weight", name)
        else values.reshape(parameter.shape)
    )


def load(module, weights, prefix=""):
    for name, parameter in module.named_parameters():
        parameter.data = shaped_like(parameter, name, weights[prefix + name.removeprefix("text_model.")]).double()
    return module.double().eval()


def guided(noise):
    unprompted, prompted = noise.chunk(2)
    return unprompted + GUIDANCE * (prompted - unprompted)


def stable_diffusion(weights, inputs):
    text = load(library_models.small_text_encoder(), weights, "text_encoder.")(inputs["tokens"])[0]
    unet = load(library_models.stable_diffusion_unet(small=True), weights, "unet.")
    scheduler = diffusers.EulerDiscreteScheduler(beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear")
    scheduler.set_timesteps(STEPS)
    latents = inputs["noise"].double() * scheduler.init_noise_sigma
    for time in scheduler.timesteps:
        noise = unet(scheduler.scale_model_input(torch.cat([latents] * 2), time), time, text).sample
        latents = scheduler.step(guided(noise), time, latents).prev_sample
    vae = library_models.small_autoencoder()
    load(vae.post_quant_conv, weights, "vae.post_quant_conv.")
    load(vae.decoder, weights, "vae.decoder.")
    return {"outputs/picture": (vae.decode(latents / vae.config.scaling_factor).sample / 2 + 0.5).clamp(0, 1)}


def sdxl(weights, inputs):
    latents = torch.cat([inputs["latents"].double().permute(0, 3, 1, 2)] * 2)
    items, height, width = len(latents), 8 * latents.shape[2], 8 * latents.shape[3]
    sizes = torch.tensor([[height, width, 0, 0, height, width]] * items)
    extra = {"text_embeds": inputs["pooled_text"].double().reshape(items, -1), "time_ids": sizes}
    unet = load(library_models.small_sdxl_unet(), weights, "unet.")
    text = inputs["text"].double().squeeze(-1).transpose(1, 2)
    return {"outputs/noise": guided(unet(latents, 500, text, added_cond_kwargs=extra).sample)}


def whisper(weights, inputs):
    mel = inputs["mel"].double().squeeze(-1)
    model = library_models.whisper_base(small=True, seconds=mel.shape[2] // 100)
    load(model.model, weights)
    return {"outputs/logits": model(mel, decoder_input_ids=inputs["tokens"].T).logits[:, -1]}


def gpt2(weights, inputs):
    model = load(library_models.gpt2(small=True), weights)
    with torch.enable_grad():
        logits = model(inputs["tokens"]).logits
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), inputs["labels"].flatten()).backward()
    gradients = {name: each.grad for name, each in model.named_parameters()}
    return {"outputs/logits": logits.detach().transpose(1, 2)} | {
        f"gradients/{name}": each.T if re.search(r"\.c_\w+\.weight", name) else each for name, each in gradients.items()
    }


def errors_of(dump, expected):
    found = {name: torch.from_numpy(np.load(dump / f"{name}.npy")).flatten() for name in expected}
    return {name: float((found[name] - each.flatten()).norm() / each.norm()) for name, each in expected.items()}


if __name__ == "__main__":
    run = {"stable-diffusion-1.5": stable_diffusion, "sdxl-unet": sdxl, "whisper-base": whisper, "gpt-2": gpt2}
    dumps = [Path(folder) for folder in sys.argv[2:]]
    stored = onnx.load(dumps[0] / "model.onnx").graph.initializer
    weights = under_their_names({each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored})
    with torch.no_grad():
        expected = run[sys.argv[1]](weights, arrays_in(dumps[0] / "inputs") | arrays_in(dumps[0] / "targets"))
    print(json.dumps([errors_of(dump, expected) for dump in dumps]))

"""Inference on the CPU by OpenVINO, one request at a time, with its inputs already in place."""

import numpy as np
import openvino

from peer import Job, Pass, Tweaks, require_agreement

PROPERTIES = {
    "denormals as zero": {"CPU_DENORMALS_OPTIMIZATION": True},
    "no pinning": {"ENABLE_CPU_PINNING": False},
}
TWEAKS = tuple(PROPERTIES)
USUAL_TWEAKS = ("denormals as zero",)


def prepare(job: Job, tweaks: Tweaks) -> Pass:
    # Left to itself, it computes in bfloat16 wherever the processor can, and keeps to one thread a core.
    properties: dict[str, object] = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": job.threads,
        "ENABLE_HYPER_THREADING": True,
    }
    for tweak in tweaks:
        properties.update(PROPERTIES[tweak])
    request = openvino.Core().compile_model(job.dump.model, "CPU", properties).create_infer_request()
    results = request.infer({name: np.array(array) for name, array in job.dump.arrays("inputs").items()})
    require_agreement({name: results[name] for name in job.dump.arrays("outputs")}, job.dump, job.tolerance)
    return lambda: request.infer(share_outputs=True)

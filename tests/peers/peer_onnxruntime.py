"""Inference on the CPU by ONNX Runtime, with all its graph optimisations, and inputs and outputs bound in advance."""

import numpy as np
import onnxruntime

from peer import Job, Pass, Tweaks, require_agreement

SESSION_ENTRIES = {
    "denormals as zero": ("session.set_denormal_as_zero", "1"),
    "dynamic work sharing": ("session.dynamic_block_base", "4"),
    "no spinning": ("session.intra_op.allow_spinning", "0"),
}
TWEAKS = tuple(SESSION_ENTRIES)
USUAL_TWEAKS = ("denormals as zero",)


def prepare(job: Job, tweaks: Tweaks) -> Pass:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = job.threads
    for tweak in tweaks:
        options.add_session_config_entry(*SESSION_ENTRIES[tweak])
    session = onnxruntime.InferenceSession(job.dump.model, options, providers=["CPUExecutionProvider"])

    binding = session.io_binding()
    for name, array in job.dump.arrays("inputs").items():
        binding.bind_cpu_input(name, np.array(array))
    names = [output.name for output in session.get_outputs()]
    for name in names:
        binding.bind_output(name)
    session.run_with_iobinding(binding)
    require_agreement(dict(zip(names, binding.copy_outputs_to_cpu(), strict=True)), job.dump, job.tolerance)
    return lambda: session.run_with_iobinding(binding)

"""One pass of a standard test in PyTorch, eager or compiled. It is queued on the device, and not waited for."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from peer import PeerError
from standard_suite import Case
from torch_convnets import streamline
from torch_tasks import Task, make_task

LEARNING_RATE = 1e-4
DTYPES = {"fp32": torch.float32, "fp16": torch.float16}
NORMS = (nn.BatchNorm2d, nn.InstanceNorm2d, nn.LayerNorm)


def are_finite(tensors: Iterable[Tensor]) -> bool:
    return bool(torch.cat([tensor.detach().flatten() for tensor in tensors]).isfinite().all())


def placed(tensor: Tensor, order: torch.memory_format, dtype: torch.dtype) -> Tensor:
    return tensor.to(dtype, memory_format=order) if tensor.dim() == 4 else tensor  # the others are token numbers


class Objective(nn.Module):
    """The loss is part of the module, so that it is compiled too."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.model, self.loss = task.model, task.loss

    def forward(self, target: Tensor, *inputs: Tensor) -> Tensor:
        return self.loss(self.model(*inputs), target)


class Forward:
    def __init__(self, module: nn.Module, inputs: list[Tensor], compiles: bool) -> None:
        self._module: Callable[..., Tensor] = module
        self._inputs, self._compiles = inputs, compiles
        if compiles:
            self._module = torch.compile(module, mode="reduce-overhead", fullgraph=True, dynamic=False)
            for tensor in inputs:
                torch._dynamo.mark_static_address(tensor)  # or each pass would copy it into the CUDA graph

    def __call__(self) -> Tensor:
        """A CUDA graph overwrites the outputs and gradients of the pass before."""
        if self._compiles:
            torch.compiler.cudagraph_mark_step_begin()  # type: ignore[no-untyped-call]
        return self._module(*self._inputs)


class Inference:
    """FP16 has half weights, which spares autocast's conversions."""

    def __init__(self, task: Task, dtype: torch.dtype, order: torch.memory_format, compiles: bool) -> None:
        streamline(task.model.eval())
        task.model.to(dtype, memory_format=order)  # type: ignore[call-overload]
        self._forward = Forward(task.model, [placed(each, order, dtype) for each in task.inputs], compiles)
        # Compiled code gains nothing from inference mode, whose tensors the CUDA graphs' own state must not become.
        self._mode = torch.no_grad if compiles else torch.inference_mode

    def __call__(self) -> Tensor:
        with self._mode():
            return self._forward()

    def check(self) -> None:
        output = self()
        if not (are_finite([output]) and output.any()):
            raise PeerError("the output is zero or not finite")


class Training:
    """FP16 is autocast with a constant loss scale, since the weights that are updated must keep 32 bits, as ours do."""

    def __init__(self, task: Task, dtype: torch.dtype, order: torch.memory_format, compiles: bool) -> None:
        task.model.to(memory_format=order)  # type: ignore[call-overload]
        inputs = [placed(task.target, order, torch.float32), *(placed(each, order, dtype) for each in task.inputs)]
        self._task, self._is_half = task, dtype == torch.float16
        self._parameters = list(task.model.parameters())
        self._forward = Forward(Objective(task), inputs, compiles)
        self._scale = self._find_loss_scale() if self._is_half else 1.0
        self._seed = self._seed_for(self._scale)
        self._optimizer = self._make_optimizer()

    def _seed_for(self, scale: float) -> Tensor:
        return torch.tensor(scale, device=self._task.target.device)

    def _find_gradients(self, seed: Tensor) -> Tensor:
        with torch.autocast(seed.device.type, torch.float16, enabled=self._is_half):
            loss = self._forward()
        torch.autograd.backward(loss, seed)
        return loss.detach()

    def _overflows(self, scale: float) -> bool:
        self._find_gradients(self._seed_for(scale))
        overflows = not are_finite(each.grad for each in self._parameters if each.grad is not None)
        self._task.model.zero_grad()
        return overflows

    def _find_loss_scale(self) -> float:
        """Well under the largest that does not overflow. GradScaler would read every gradient in every pass."""
        for scale in (4.0**power for power in range(8, -1, -1)):
            if not self._overflows(scale):
                return scale / 16
        raise PeerError("the gradients overflow at every loss scale")

    def _make_optimizer(self) -> torch.optim.SGD:
        """The loss scale is taken out again through the rates, which costs a pass nothing."""
        modules = self._task.model.modules()
        undecayed = {each for module in modules if isinstance(module, NORMS) for each in module.parameters()}
        decay = self._task.weight_decay * self._scale
        groups: list[dict[str, object]] = [
            {"params": [each for each in self._parameters if each not in undecayed], "weight_decay": decay},
            {"params": [each for each in self._parameters if each in undecayed]},
        ]
        return torch.optim.SGD([each for each in groups if each["params"]], lr=LEARNING_RATE / self._scale, fused=True)

    def __call__(self) -> Tensor:
        loss = self._find_gradients(self._seed)
        if self._task.largest_norm:
            nn.utils.clip_grad_norm_(self._parameters, self._task.largest_norm * self._scale)
        self._optimizer.step()
        self._optimizer.zero_grad()  # to None, so that nothing points into a CUDA graph's memory when it runs again
        return loss

    def check(self) -> None:
        if not are_finite([self(), *self._parameters]):
            raise PeerError("the loss or the weights are not finite")


def make_pass(case: Case, device: str, order: torch.memory_format, compiles: bool) -> Inference | Training:
    return (Training if case.trains else Inference)(make_task(case, device), DTYPES[case.precision], order, compiles)

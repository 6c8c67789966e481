"""PhaseNet (Zhu and Beroza 2018), as a stack of independent networks.

One network is too small to fill a processor, so several run as the groups of one grouped
convolution. A stack is a dict of tensors whose first axis is the network. Its keys are those of
SeisBench's checkpoints.
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

type Stack = dict[str, Tensor]

KERNEL = 7
STRIDE = 4
CHANNELS = (8, 16, 32, 64, 128)
DOWN_PADDING = ((3, 3), (2, 3), (1, 3), (2, 3))
# The share of a window's label that is P, S and noise.
PRIOR = (0.01, 0.01, 0.98)
_ALL = slice(None)


def _layers() -> Iterator[tuple[str, str, tuple[int, int], int]]:
    """Give each convolution's name, its batch norm's, its weight's shape, and its outputs."""
    yield "inc", "in_bn", (8, 3), 8
    for level, (before, width) in enumerate(zip((8, *CHANNELS), CHANNELS, strict=False)):
        name = f"down_branch.{level}"
        yield f"{name}.0", f"{name}.1", (width, before), width
        if level < 4:
            yield f"{name}.2", f"{name}.3", (width, width), width
    for level, width in enumerate(CHANNELS[-2::-1]):
        name = f"up_branch.{level}"
        yield f"{name}.0", f"{name}.1", (2 * width, width), width
        yield f"{name}.2", f"{name}.3", (width, 2 * width), width


def new_network(seed: int) -> Stack:
    """Give a stack of one network, with PyTorch's usual random weights.

    The head's bias starts at the labels' prior, which saves the first few hundred steps.
    """
    generator = torch.Generator().manual_seed(seed)

    def uniform(fan_in: int, *shape: int) -> Tensor:
        return (2 * torch.rand(shape, generator=generator) - 1) / math.sqrt(fan_in)

    network = {}
    for convolution, norm, shape, width in _layers():
        network[f"{convolution}.weight"] = uniform(shape[1] * KERNEL, *shape, KERNEL)
        for name, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            network[f"{norm}.{name}"] = torch.full((width,), float(value))
    network["inc.bias"] = uniform(3 * KERNEL, 8)
    network["out.weight"] = uniform(8, 3, 8, 1)
    network["out.bias"] = torch.tensor(PRIOR).log()
    return {name: tensor[None] for name, tensor in network.items()}


def join(stacks: Sequence[Stack]) -> Stack:
    return {name: torch.cat([stack[name] for stack in stacks]) for name in stacks[0]}


def select(stack: Stack, networks: Sequence[int]) -> Stack:
    """Give a copy of some of a stack's networks."""
    return {name: tensor.detach()[list(networks)] for name, tensor in stack.items()}


def is_trainable(name: str, frozen: bool) -> bool:
    return "running" not in name and not (frozen and _goes_down(name))


def _goes_down(name: str) -> bool:
    return name.startswith(("inc", "in_bn", "down_branch"))


def forward(stack: Stack, windows: Tensor, training: bool = False, frozen: bool = False) -> Tensor:
    """Give log probabilities of P, S and noise, in float32.

    Input and output are batch x network x 3 x time, and the work is done in the input's
    precision. Training updates the batch-norm statistics, except those that ``frozen`` fixes:
    the stem's and the down path's.
    """
    batch, networks = windows.shape[:2]

    def convolve(
        x: Tensor, name: str, stride: int = 1, padding: int = KERNEL // 2, inputs: slice = _ALL
    ) -> Tensor:
        weight = stack[f"{name}.weight"][:, :, inputs].flatten(0, 1).unsqueeze(2)
        weight = weight.to(x.dtype, memory_format=torch.channels_last)
        bias = stack.get(f"{name}.bias")
        bias = None if bias is None else bias.flatten().to(x.dtype)
        if name.startswith("up_branch") and stride > 1:
            return functional.conv_transpose2d(x, weight, None, (1, stride), groups=networks)
        return functional.conv2d(x, weight, bias, (1, stride), (0, padding), groups=networks)

    def activate(x: Tensor, name: str) -> Tensor:
        mean, variance, weight, bias = (
            stack[f"{name}.{part}"].view(-1)
            for part in ("running_mean", "running_var", "weight", "bias")
        )
        learning = training and not (frozen and _goes_down(name))
        return functional.batch_norm(x, mean, variance, weight, bias, learning, eps=1e-3).relu_()

    # Channels last, with time as the width of a one-row image, is what fast kernels want.
    x = windows.flatten(1, 2).unsqueeze(2).contiguous(memory_format=torch.channels_last)
    x = activate(convolve(x, "inc"), "in_bn")
    skips = []
    for level in range(len(CHANNELS)):
        name = f"down_branch.{level}"
        x = activate(convolve(x, f"{name}.0"), f"{name}.1")
        if level < len(DOWN_PADDING):
            skips.append(x)
            left, right = DOWN_PADDING[level]
            x = x if left == right else functional.pad(x, (0, right - left))
            x = activate(convolve(x, f"{name}.2", STRIDE, left), f"{name}.3")
    for level, skip in enumerate(reversed(skips)):
        name = f"up_branch.{level}"
        x = activate(convolve(x, f"{name}.0", STRIDE), f"{name}.1")
        # Trim by 1 and 2, and crop to the middle.
        excess = x.shape[-1] - skip.shape[-1]
        start = 1 + (excess - 3) // 2
        x = functional.pad(x, (-start, start - excess))
        # The convolution of the skip and x, concatenated, is the sum of one over each.
        width = x.shape[1] // networks
        from_skip = convolve(skip, f"{name}.2", inputs=slice(width))
        x = activate(
            convolve(x, f"{name}.2", inputs=slice(width, None)).add_(from_skip), f"{name}.3"
        )
    logits = convolve(x, "out", padding=0).to(torch.float32, memory_format=torch.contiguous_format)
    return logits.view(batch, networks, 3, -1).log_softmax(2)

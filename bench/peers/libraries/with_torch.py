"""PyTorch, eager."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from ..programs.dialect import Dialect
from ..reference import Array, Found, Input
from ..work_problems import BINS, EPSILON
from .peer import Peer
from .statements import Statements, statements_for
from .work_statements import work_statements_for


def convolve(a: Array, w: Array) -> Array:
    """PyTorch's convolutions do not turn the window round."""
    correlate = functional.conv1d if a.ndim == 1 else functional.conv2d
    return correlate(a[None, None], w.flip(*range(w.ndim))[None, None])[0, 0]


def box_mean(window: tuple[int, int], m: Array) -> Array:
    return functional.avg_pool2d(m[None], window, stride=1)[0]


def max_pool(a: Array) -> Array:
    n, h, side, w, _ = a.shape
    return functional.max_pool2d(a.view(n, h * side, w * side), side)


LAYOUTS: Statements = statements_for(torch, lambda a: a.contiguous()) | {
    "triad": lambda a, b: torch.add(a, b, alpha=2.5),
    "cast_u8_f32": lambda a: a.float(),
    "reverse": lambda a: a.flip(0),
    "nchw_nhwc": lambda a: a.permute(0, 2, 3, 1).contiguous(),
    "image_prep": lambda image, mean, scale: (
        ((image - mean) * scale).permute(0, 3, 1, 2).contiguous()
    ),
    "permute_3d": lambda a: a.permute(2, 1, 0).contiguous(),
    "permute_6d": lambda a: a.permute(4, 1, 5, 0, 3, 2).contiguous(),
    "var_cols": lambda a: a.var(0, correction=0),
    "softmax_rows": lambda a: torch.softmax(a, 1),
}

# What is best with or without the compiler.
FUSABLE_WORK: Statements = work_statements_for(torch, lambda a, dtype: a.to(dtype)) | {
    "histogram": lambda a: torch.histc(a, BINS, -1, 1),
    "histogram_one_bin": lambda a: torch.histc(a, BINS, -1, 1023),
    "gelu_bf16": lambda x: functional.gelu(x, approximate="tanh"),
    "swiglu_f16": lambda gate, x: functional.silu(gate) * x,
    "layer_norm_bf16": lambda a, gain, bias: functional.layer_norm(
        a, gain.shape, gain, bias, EPSILON
    ),
    "softmax_vocab": lambda a: torch.softmax(a, 1),
    "batch_norm": lambda a: functional.batch_norm(
        a, None, None, training=True, eps=EPSILON
    ),
    "cross_entropy": lambda logits, labels: functional.cross_entropy(
        logits, labels[:, 0].long(), reduction="none"
    )[:, None],
    "rand": torch.rand_like,
    "randn": torch.randn_like,
    "randn_fast": torch.randn_like,
}

WORK: Statements = FUSABLE_WORK | {
    "conv3x3": convolve,
    "conv7x7": convolve,
    "fir31": convolve,
    "blur7_vertical": partial(box_mean, (7, 1)),
    "box5x5": partial(box_mean, (5, 5)),
    "max_pool": max_pool,
    "max_pool3x3": max_pool,
    "nearest_neighbours": lambda q, p: torch.cdist(q, p).amin(1).square(),
}


class TorchDialect(Dialect):
    def __init__(self, device: str) -> None:
        super().__init__(torch)
        self.device = device

    def zeros(self, shape: tuple[int, ...], dtype: str = "float64") -> Array:
        return torch.zeros(shape, dtype=getattr(torch, dtype), device=self.device)

    def arange(self, count: int, dtype: str = "int64") -> Array:
        return torch.arange(count, dtype=getattr(torch, dtype), device=self.device)

    def upload(self, a: Array) -> Array:
        return torch.from_numpy(a).to(self.device)

    def download(self, a: Array) -> Array:
        return a.cpu().numpy()

    def copy(self, a: Array) -> Array:
        return a.clone()

    def wait(self, arrays: Sequence[Array]) -> None:
        if self.device == "cuda":
            torch.cuda.synchronize()


class Torch(Peer):
    version = str(torch.__version__).partition("+")[0]
    statements = LAYOUTS | WORK

    @property
    def device(self) -> str:
        return "cuda" if self.on_gpu else "cpu"

    def device_name(self) -> str:
        return torch.cuda.get_device_name() if self.on_gpu else super().device_name()

    def dialect(self) -> Dialect:
        return TorchDialect(self.device)

    def make(self, array: Input) -> Array:
        period = torch.from_numpy(array.period())
        period = period.to(self.device, getattr(torch, array.dtype))
        return period.repeat(array.repeats()).resize_(array.shape)

    def inspect(self, result: Array, positions: Array) -> Found:
        sample = result.reshape(-1)[torch.from_numpy(positions)].double().cpu().numpy()
        dtype = str(result.dtype).removeprefix("torch.")
        return Found(result.shape, dtype, result.is_contiguous(), sample)

    def release_memory(self) -> None:
        torch.cuda.empty_cache()

    def mark(self) -> Any:
        if not self.on_gpu:
            return super().mark()
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    def seconds_between(self, start: Any, stop: Any) -> float:
        if not self.on_gpu:
            return super().seconds_between(start, stop)
        stop.synchronize()
        return 1e-3 * start.elapsed_time(stop)

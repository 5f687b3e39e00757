"""PyTorch, eager."""

from typing import Any

import torch

from ..reference import Array, Found, Input
from .peer import Peer
from .statements import statements_for


class Torch(Peer):
    version = str(torch.__version__).partition("+")[0]
    statements = statements_for(torch, lambda a: a.contiguous()) | {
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

    @property
    def device(self) -> str:
        return "cuda" if self.on_gpu else "cpu"

    def device_name(self) -> str:
        return torch.cuda.get_device_name() if self.on_gpu else super().device_name()

    def make(self, array: Input) -> Array:
        period = torch.from_numpy(array.period()).to(self.device)
        return period.repeat(array.repeats()).resize_(array.shape)

    def inspect(self, result: Array, positions: Array) -> Found:
        sample = result.reshape(-1)[torch.from_numpy(positions)].cpu().numpy()
        return Found(result.shape, sample.dtype.name, result.is_contiguous(), sample)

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

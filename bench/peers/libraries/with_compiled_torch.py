"""PyTorch under torch.compile, with static shapes."""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.compile_fx import compile_fx

from ..problems import PROBLEMS
from ..reference import Array
from .with_torch import FUSABLE_WORK, LAYOUTS, Torch
from .work_statements import small_products

DELAY_CYCLES = 20_000_000  # about 10 ms


class CompiledTorch(Torch):
    statements = LAYOUTS | FUSABLE_WORK | {"matmul_3x3": small_products}
    is_preparing = False

    def inductor(self, graph: Any, examples: list[Array]) -> Callable[..., Any]:
        """The default back end, but its kernels do not run while a statement is prepared.

        They tune themselves in their first run, which must have the GPU to itself.
        """
        kernels = compile_fx(graph, examples)
        return lambda *inputs: (
            [torch.empty(0)] if self.is_preparing else kernels(*inputs)
        )

    def prepare(self, case: str, shape: list[int]) -> Callable[..., Array]:
        # With `fullgraph`, what cannot be compiled fails, and does not quietly run eagerly.
        compiled = torch.compile(
            super().prepare(case, shape),
            backend=self.inductor,
            dynamic=False,
            fullgraph=True,
        )
        blanks = [
            torch.empty(
                each.shape, dtype=getattr(torch, each.dtype), device=self.device
            )
            for each in PROBLEMS[case](*shape).inputs
        ]
        self.is_preparing = True
        try:
            compiled(*blanks)
        finally:
            self.is_preparing = False
        return compiled

    def delay(self) -> None:
        if self.on_gpu:
            torch.cuda._sleep(DELAY_CYCLES)

"""PyTorch under torch.compile, with static shapes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch._inductor.compile_fx import compile_fx

from ..problems import PROBLEMS
from ..programs.dialect import Dialect, Runner, State, Step
from ..programs.program import Program
from ..reference import Array
from .with_torch import FUSABLE_WORK, LAYOUTS, Torch, TorchDialect
from .work_statements import small_products

DELAY_CYCLES = 20_000_000  # about 10 ms


def call(function: Callable[..., State], *arguments: Any) -> State:
    return function(*arguments)


def call_step(step: Step, k: int, state: State) -> State:
    return step(k, state)


def stand_ins(graph: Any) -> list[Array]:
    """Zeros, laid out as the graph's results are."""
    results = graph.graph.output_node().args[0]
    return [
        torch.empty_strided(a.shape, a.stride(), dtype=a.dtype, device=a.device).zero_()
        for a in (node.meta["example_value"] for node in results)
    ]


class CompiledDialect(TorchDialect):
    """Loops stay in Python, since the compiler would unroll them. Steps are compiled."""

    compiles = True

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.is_preparing = False
        # Every piece of every program goes through the same two functions.
        torch._dynamo.config.recompile_limit = 256
        torch.compiler.config.dynamic_sources = "L['k']"
        options: Any = {"backend": self.inductor, "dynamic": False, "fullgraph": True}
        self.call = torch.compile(call, **options)
        self.call_step = torch.compile(call_step, **options)

    def inductor(self, graph: Any, examples: list[Array]) -> Callable[..., Any]:
        """As `CompiledTorch.inductor`."""
        blanks = stand_ins(graph)
        kernels = compile_fx(graph, examples)

        def run(*inputs: Any) -> Any:
            if self.is_preparing:
                return [blank.clone() for blank in blanks]
            return kernels(*inputs)

        return run

    # Brackets would compile the step again for each index.
    def at(self, a: Array, k: Any, axis: int = 0) -> Array:
        return a.select(axis, k)

    def put_at(self, a: Array, k: Any, value: Array, axis: int = 0) -> Array:
        a.select(axis, k).copy_(value)
        return a

    def fuse(self, function: Callable[..., State], *arguments: Any) -> State:
        return self.call(function, *arguments)

    def loop(self, count: int, step: Step, state: State) -> State:
        return self.outer_loop(count, partial(self.call_step, step), state)

    def prepare(self, program: Program) -> Runner:
        self.is_preparing = True
        try:
            return super().prepare(program)
        finally:
            self.is_preparing = False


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

    def dialect(self) -> Dialect:
        return CompiledDialect(self.device)

    def delay(self) -> None:
        if self.on_gpu:
            torch.cuda._sleep(DELAY_CYCLES)

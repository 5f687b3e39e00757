"""What a run measured. Tables and charts are made from this alone."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "ndcuda"
OURS_PLAIN = "ndcuda_plain"  # a whole program with plain loops in place of nd::iterate
SUITES = ("layouts", "work", "programs", "scaling")
PROGRAM_VARIANT = "whole"

# Every library, in the order of the columns.
TITLES = {
    OURS: "ndcuda",
    OURS_PLAIN: "ndcuda, plain loops",
    "numpy": "NumPy",
    "cupy": "CuPy",
    "torch": "PyTorch",
    "compiled": "torch.compile",
    "jax": "JAX",
}


@dataclass
class Row:
    """One case on one shape. A library that ran it has either a time or a failure."""

    case: str
    variant: str  # "round", "ragged1" and so on; when scaling, the bytes of one input
    shape: list[int] = field(default_factory=list)
    useful_bytes: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    checksum: float = 0  # of ndcuda's results, in a whole program

    @property
    def name(self) -> str:
        return f"{self.case}/{self.variant}"

    @property
    def is_program(self) -> bool:
        return self.variant == PROGRAM_VARIANT


@dataclass
class Results:
    device: str = ""
    copy_bytes_per_second: float = 0
    versions: dict[str, str] = field(default_factory=dict)
    layouts: list[Row] = field(default_factory=list)
    scaling: list[Row] = field(default_factory=list)
    work: list[Row] = field(default_factory=list)
    programs: list[Row] = field(default_factory=list)

    def share(self, row: Row, library: str) -> float:
        return row.useful_bytes / row.seconds[library] / self.copy_bytes_per_second

    def failures(self) -> list[str]:
        return [
            f"{TITLES[library]} on {row.name}: {message}"
            for row in self.layouts + self.work + self.programs + self.scaling
            for library, message in row.failures.items()
        ]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            fields = json.loads(path.read_text())
            for suite in SUITES:
                fields[suite] = [Row(**row) for row in fields.get(suite, [])]
            return Results(**fields)
        except (KeyError, TypeError, ValueError) as problem:
            raise ValueError(f"{path} does not hold the results of a run") from problem


def libraries_in(rows: list[Row]) -> list[str]:
    present = {library for row in rows for library in (*row.seconds, *row.failures)}
    return [library for library in TITLES if library in present]


def by_case(rows: list[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.case, []).append(row)
    return groups

"""Compiles a test file, less the declarations that do not compile."""

import hashlib
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .sources import Piece, Source

HERE = Path(__file__).parent
XTENSOR_HEADER = re.compile(r'#include ["<](xtensor/[\w/.]+)')
LOCATION = re.compile(r"(?:.*/)?([^/: ]+):(\d+):(?:\d+:)? +(.*)")
NEW_CONTEXT = re.compile(r"[^: ]+: (In|At) ")


class BuildError(Exception):
    """A failure that no one case can be blamed for."""


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    includes: Sequence[Path]
    library: Path
    space: str
    checkout: Path
    out: Path

    def compile(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        folders = [self.out / "include", *self.includes, self.checkout / "test"]
        command = [
            self.compiler,
            *("-std=c++20", "-O0", "-w", "-pipe", "-fdiagnostics-plain-output"),
            *("-ftemplate-backtrace-limit=0", "-ftrack-macro-expansion=0"),
            *(f"-DSUITE_SPACE={self.space}", "-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS"),
            *(f"-I{folder}" for folder in folders),
            *map(str, arguments),
        ]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def refresh(self, product: Path, inputs: str, *arguments: str | Path) -> None:
        """Compiles `product`, unless it was last made from the same `inputs`."""
        stamp = product.with_suffix(".stamp")
        if not (stamp.exists() and stamp.read_text() == inputs):
            result = self.compile(*arguments, "-o", product)
            if result.returncode:
                raise BuildError(result.stderr[:4000])
            stamp.write_text(inputs)

    def header_digest(self) -> str:
        headers = [
            path for folder in self.includes for path in folder.glob("ndcuda/**/*.hpp")
        ]
        return digest([*sorted(headers), HERE / "prelude.hpp"])

    def prepare(self, sources: Sequence[Source]) -> None:
        """Makes stand-ins for xtensor's headers, the precompiled header and doctest's main."""
        for name in {
            name for source in sources for name in XTENSOR_HEADER.findall(source.text)
        }:
            header = self.out / "include" / name
            header.parent.mkdir(parents=True, exist_ok=True)
            header.write_text("#include <ndcuda/port.hpp>\n")
        prelude = shutil.copy(HERE / "prelude.hpp", self.out)
        self.refresh(self.out / "prelude.hpp.gch", self.header_digest(), prelude)
        self.refresh(
            self.out / "main.o", digest([HERE / "main.cpp"]), "-c", HERE / "main.cpp"
        )


def digest(files: Sequence[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def blame(log: str, sources: Sequence[Source]) -> Iterator[tuple[Piece, str]]:
    """Gives each of g++'s errors to the case that led to it, or else to the outermost helper."""
    by_name = {source.name: source for source in sources}
    context: list[Piece] = []
    for line in log.splitlines():
        if NEW_CONTEXT.match(line):
            context = []
        elif found := LOCATION.fullmatch(line):
            source = by_name.get(found[1])
            piece = source.piece_at(int(found[2])) if source else None
            here = [piece] if piece else []
            if re.match(r"(recursively )?required |in .constexpr. expansion", found[3]):
                context += here
            elif found[3].startswith(("error: ", "fatal error: ")):
                suspects = [p for p in here + context if p.name] or context[-1:] or here
                if suspects:
                    yield (
                        suspects[0],
                        f"{found[1]}:{found[2]}: {found[3].split('error: ', 1)[1]}",
                    )


def build(
    tools: Toolchain, sources: Sequence[Source], cases: Sequence[Piece], program: Path
) -> dict[Piece, str]:
    """Makes a program of `cases`, which are in the first source. Returns what had to be dropped.

    g++ reports a broken template once, so other cases that use it show up in later passes.
    """
    folder = program.parent
    folder.mkdir(parents=True, exist_ok=True)
    unwanted = set(sources[0].cases) - set(cases)
    errors: dict[Piece, str] = {}
    logs = ""
    while set(cases) - set(errors):
        for source in sources:
            (folder / source.name).write_text(source.without(unwanted | set(errors)))
        result = tools.compile(
            *("-include", tools.out / "prelude.hpp", folder / sources[0].name),
            *(tools.out / "main.o", tools.library, "-s", "-o", program),
            f"-Wl,--allow-shlib-undefined,-rpath,{tools.library.parent}",
        )
        logs += result.stderr
        (folder / "errors.log").write_text(logs)
        if result.returncode == 0:
            break
        known = len(errors)
        for piece, error in blame(result.stderr, sources):
            errors.setdefault(piece, error)
        if len(errors) == known:
            raise BuildError(f"see {folder / 'errors.log'}")
    return errors

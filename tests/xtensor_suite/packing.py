"""Packs all that a run needs, for a machine that has a GPU, g++ and Python but no build."""

import io
import tarfile
from pathlib import Path

from .building import HERE, BuildError, Toolchain

RUN = """#!/bin/sh
cd "$(dirname "$0")" && exec python3 -B -m xtensor_suite xtensor --include=include --out=out \\
  --library={library} --space={space} "$@"
"""


def pack(tools: Toolchain, archive: Path) -> None:
    with tarfile.open(archive, "w:xz", preset=2) as tar:
        tar.add(HERE, "suite/xtensor_suite")
        tar.add(tools.checkout / "test", "suite/xtensor/test")
        tar.add(tools.library, f"suite/{tools.library.name}")
        for name in ("ndcuda", "xtl", "doctest"):
            folders = [
                folder / name for folder in (*tools.includes, Path("/usr/include"))
            ]
            if not any(folder.is_dir() for folder in folders):
                raise BuildError(f"no --include folder has the headers of {name}")
            for folder in filter(Path.is_dir, reversed(folders)):
                tar.add(folder, f"suite/include/{name}")
        script = RUN.format(library=tools.library.name, space=tools.space).encode()
        entry = tarfile.TarInfo("suite/run")
        entry.size, entry.mode = len(script), 0o755
        tar.addfile(entry, io.BytesIO(script))

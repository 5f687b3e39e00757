"""Runs xtensor's own tests against a namespace of <ndcuda/port.hpp>, and counts those that pass."""

import argparse
import json
import os
import shutil
import sys
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from .building import HERE, BuildError, Toolchain, build
from .packing import pack
from .running import run
from .sources import Piece, Source

GOAL = 0.9


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "./dev xtensor-suite", description=__doc__, fromfile_prefix_chars="@"
    )
    add = parser.add_argument
    add("checkout", type=Path, help="a checkout of xtensor 0.27.1")
    add("--space", choices=("host", "managed"), default="host")
    add(
        "--files",
        nargs="+",
        metavar="NAME",
        help="try only these, such as xview or 'xa*'",
    )
    add(
        "--failed",
        action="store_true",
        help="try only the cases that have not yet passed",
    )
    add(
        "--list",
        action="store_true",
        help="list the cases that are not counted, and stop",
    )
    add(
        "--pack",
        type=Path,
        metavar="FILE.tar.xz",
        help="pack the run for another machine",
    )
    add("--jobs", type=int, default=os.cpu_count())
    add(
        "--include",
        type=Path,
        action="append",
        default=[],
        help="one more folder of headers",
    )
    add("--compiler", default="g++", help="a g++, whose errors the script can read")
    add("--library", type=Path, required=True, help=argparse.SUPPRESS)
    add("--out", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def stem(file: str) -> str:
    return Path(file).stem.removeprefix("test_")


def key(case: Piece) -> str:
    """Some cases share a name, so the line is part of it."""
    return f"{stem(case.file)}/{case.name}:{case.lines.start}"


def set_aside(cases: list[Piece]) -> dict[Piece, tuple[str, str]]:
    """The class and the reason of each case that uncounted.toml lists."""
    found: dict[Piece, tuple[str, str]] = {}
    for kind, reasons in tomllib.loads((HERE / "uncounted.toml").read_text()).items():
        for reason, patterns in reasons.items():
            for pattern in patterns:
                with_line = pattern if ":" in pattern else f"{pattern}:*"
                matches = [case for case in cases if fnmatchcase(key(case), with_line)]
                if not matches:
                    print(
                        f"No case is called {pattern}. Is this xtensor 0.27.1?",
                        file=sys.stderr,
                    )
                for case in matches:
                    found.setdefault(case, (kind, reason))
    return found


def attempt(
    tools: Toolchain, sources: list[Source], cases: list[Piece]
) -> dict[str, str]:
    """Gives each case its first error, or "" if it passes."""
    program = tools.out / stem(sources[0].name) / "program"
    try:
        errors = build(tools, sources, cases, program)
    except BuildError as error:
        return {key(case): f"its file does not build: {error}" for case in cases}
    if set(cases) - set(errors):
        errors |= run(program, sources[0], tools.out)
    return {
        key(case): errors.get(case, "its program did not reach it") for case in cases
    }


def main() -> int:
    options = parse_arguments()
    tools = Toolchain(
        options.compiler,
        [folder.resolve() for folder in options.include],
        options.library.resolve(),
        options.space,
        options.checkout.resolve(),
        options.out.resolve() / options.space,
    )
    tests = tools.checkout / "test"
    sources = [Source(path) for path in sorted(tests.glob("test_*.cpp"))]
    headers = [Source(path) for path in sorted(tests.glob("test_*.hpp"))]
    if not sources:
        raise BuildError(f"{tests} has none of xtensor's tests")
    if options.pack:
        pack(tools, options.pack)
        return 0
    cases = [case for source in sources for case in source.cases]
    uncounted = set_aside(cases)
    if options.list:
        for case, (kind, reason) in uncounted.items():
            print(f"{key(case)}: {kind}: {reason}")
        return 0

    record = tools.out / "results.json"
    remembers = record.exists() and (options.files or options.failed)
    results: dict[str, str] = json.loads(record.read_text()) if remembers else {}
    counted = [case for case in cases if case not in uncounted]
    chosen = [
        case
        for case in counted
        if any(
            fnmatchcase(stem(case.file), pattern) for pattern in options.files or ["*"]
        )
        and not (options.failed and results.get(key(case)) == "")
    ]
    tools.prepare(sources + headers)
    # Some cases write there.
    shutil.copytree(tests / "files", tools.out / "files", dirs_exist_ok=True)

    def attempt_file(source: Source) -> dict[str, str]:
        return attempt(
            tools, [source, *headers], [c for c in chosen if c.file == source.name]
        )

    with ThreadPoolExecutor(options.jobs) as pool:
        largest_first = sorted(sources, key=lambda source: -len(source.cases))
        for outcomes in pool.map(attempt_file, largest_first):
            results |= outcomes
            record.write_text(json.dumps(results, indent=0))
            for name, error in outcomes.items():
                if error:
                    print(f"{name}: {error[:200]}", flush=True)

    passed = sum(results.get(key(case)) == "" for case in counted)
    print(f"\nOf {len(cases)} cases, {len(counted)} are counted.")
    for kind, count in Counter(kind for kind, _ in uncounted.values()).items():
        print(f"  {kind}: {count}")
    if len(chosen) < len(counted):
        print(f"This run tried {len(chosen)}. Other results are from earlier runs.")
    print(f"{passed} pass in port::{tools.space}: {passed / len(counted):.1%}.")
    return 0 if passed >= GOAL * len(counted) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BuildError as failure:
        sys.exit(f"xtensor-suite: {failure}")

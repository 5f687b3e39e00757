"""The command line of ./dev compare."""

import argparse
import os
import sys
from collections.abc import Callable, Collection
from importlib.util import find_spec
from pathlib import Path

if find_spec("numpy") is None:
    sys.exit("compare: NumPy is needed. Install it, with the peers to compare.")

from .comparison import compare
from .crew import LIBRARIES
from .ndcuda_rows import BenchError
from .problems import PROBLEMS
from .programs import PROGRAMS
from .progress import say
from .results import SUITES, Results
from .summary import KINDS
from .tables import markdown


def list_from(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(
                    f'"{name}" is not one of {", ".join(choices)}'
                )
        return names

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev compare",
        description="Times ndcuda and the installed peers in one run, and writes "
        "results.json, results.md and SVG charts. Lists take commas.",
    )
    add = parser.add_argument
    add("--bench", type=Path, help="the ndcuda_bench program")
    add("--out", type=Path, required=True, help="the folder to write to")
    add(
        "--suites",
        type=list_from(SUITES),
        default=["layouts"],
        help="of layouts (the default), work, programs and scaling",
    )
    add(
        "--cases",
        type=list_from({**PROBLEMS, **PROGRAMS}),
        help="of layouts, work or programs (default: all)",
    )
    add("--shapes", type=list_from(KINDS), default=KINDS, help="round, ragged, or both")
    add(
        "--peers",
        type=list_from(LIBRARIES),
        help=f"of {', '.join(LIBRARIES)} (default: all that are installed)",
    )
    add(
        "--device",
        choices=("gpu", "cpu"),
        default="gpu",
        help="cpu runs host arrays on small round shapes",
    )
    add("--max-mib", type=positive, default=16384, help="where scaling stops")
    add("--cores", type=positive, default=os.cpu_count(), help="for compiling")
    add("--redraw", type=Path, metavar="JSON", help="reports an earlier run again")
    return parser


def settle_options(
    parser: argparse.ArgumentParser, options: argparse.Namespace
) -> None:
    if options.bench is None:
        parser.error("give --bench or --redraw")
    if options.device == "cpu" and "scaling" in options.suites:
        parser.error("scaling needs a GPU")
    usable = [
        name
        for name, library in LIBRARIES.items()
        if options.device in library.devices and find_spec(library.package)
    ]
    options.peers = options.peers or usable
    for name in set(options.peers) - set(usable):
        parser.error(f"{name} is not installed, or does not run on a {options.device}")


def report(results: Results, folder: Path) -> None:
    text = markdown(results)
    (folder / "results.md").write_text(text)
    print(text, end="", flush=True)
    if find_spec("matplotlib"):
        from .charts import write_charts

        write_charts(results, folder)
    else:
        say("drawing no charts, because Matplotlib is not installed")
    say(f"wrote to {folder}")


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    try:
        if not options.redraw:
            settle_options(parser, options)
        options.out.mkdir(parents=True, exist_ok=True)
        if options.redraw:
            results = Results.load(options.redraw)
        else:
            results = compare(options, options.out / "results.json")
        report(results, options.out)
    except BenchError as problem:
        sys.exit(f"compare: ndcuda_bench: {problem}")
    except (OSError, ValueError) as problem:
        sys.exit(f"compare: {problem}")
    return 1 if results.failures() else 0


if __name__ == "__main__":
    sys.exit(main())

"""Runs a program of cases, and starts it again after each that fails."""

import re
import subprocess
from pathlib import Path

from .sources import Piece, Source

SECONDS_FOR_A_FILE = 300


def run(program: Path, source: Source, folder: Path) -> dict[Piece, str]:
    """Gives each case that ran its failure, or "". A typed case must pass for all of its types."""
    outcomes: dict[Piece, str] = {}
    started = 0
    while True:
        command = [
            str(program),
            "--reporters=lines",
            "--order-by=file",
            f"--first={started + 1}",
        ]
        try:
            result = subprocess.run(
                command,
                cwd=folder,
                capture_output=True,
                timeout=SECONDS_FOR_A_FILE,
                check=False,
            )
            output, ending = result.stdout, f"ended with status {result.returncode}"
        except subprocess.TimeoutExpired as timeout:
            output, ending = timeout.stdout or b"", "took too long"
        failure = ""
        for report in output.decode(errors="replace").split("\n@start ")[1:]:
            started += 1
            found = re.search(r"\n@fail (.*)", report, re.DOTALL)
            failure = (
                ""
                if "\n@pass" in report
                else " ".join(found[1].split())
                if found
                else ending
            )
            if case := source.piece_at(int(report.split()[0])):
                outcomes[case] = outcomes.get(case) or failure
        if not failure:
            return outcomes

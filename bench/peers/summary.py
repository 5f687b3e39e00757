"""A suite's figures. Each case counts once, however many shapes it has."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import geometric_mean

from .results import OURS, OURS_PLAIN, Results, Row, by_case, libraries_in

KINDS = ("round", "ragged")

# On ragged shapes.
LAYOUT_TARGET = 1.10
WORK_TARGET = 1.30
LEAST_WORK_LEAD = 0.95

# Of whole programs, with nd::iterate and with plain loops.
PROGRAM_TARGETS = {OURS: 1.8, OURS_PLAIN: 1.1}
LEAST_PROGRAM_LEAD = 0.90


@dataclass
class Figures:
    """Geometric means. A library that lacks any of the times has no share."""

    shares: dict[str, float]
    # Our speed over that of the fastest peer, which is picked anew for each shape.
    lead: float | None


@dataclass
class Summary:
    libraries: list[str]
    cases: dict[str, Figures]
    overall: Figures

    def leads(self) -> list[float]:
        return [each.lead for each in self.cases.values() if each.lead is not None]


def lead_of(row: Row, ours: str = OURS) -> float | None:
    peers = [row.seconds[each] for each in row.seconds.keys() - {OURS, OURS_PLAIN}]
    return min(peers) / row.seconds[ours] if peers and ours in row.seconds else None


def mean_lead(leads: list[float | None]) -> float | None:
    known = [lead for lead in leads if lead is not None]
    return geometric_mean(known) if len(known) == len(leads) else None


def figures_of(results: Results, row: Row) -> Figures:
    shares = {each: results.share(row, each) for each in row.seconds}
    return Figures(shares, lead_of(row))


def combined(figures: Iterable[Figures]) -> Figures:
    parts = list(figures)
    shares = {
        library: geometric_mean(part.shares[library] for part in parts)
        for library in parts[0].shares
        if all(library in part.shares for part in parts)
    }
    return Figures(shares, mean_lead([part.lead for part in parts]))


def summarise(results: Results, suite: list[Row]) -> dict[str, Summary]:
    """Has an entry for each kind of shape that was run."""
    summaries = {}
    for kind in KINDS:
        rows = [row for row in suite if row.variant.startswith(kind)]
        cases = {
            case: combined(figures_of(results, row) for row in shapes)
            for case, shapes in by_case(rows).items()
        }
        if cases:
            summaries[kind] = Summary(
                libraries_in(rows), cases, combined(cases.values())
            )
    return summaries

"""The results as Markdown."""

from .results import OURS, TITLES, Results, Row, by_case, libraries_in
from .summary import (
    LAYOUT_TARGET,
    LEAST_WORK_LEAD,
    WORK_TARGET,
    Figures,
    Summary,
    summarise,
)

MISSING = "-"


def size_text(size: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size < 1024:
            return f"{size:g} {unit}"
        size /= 1024
    return f"{size:g} GiB"


def setting_text(results: Results) -> str:
    versions = [f"{TITLES[name]} {text}" for name, text in results.versions.items()]
    copy = f"copy speed {results.copy_bytes_per_second / 1e9:.0f} GB/s"
    return ", ".join([results.device, copy, *versions])


def table(head: list[str], body: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(head) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, rule, *body])


def figure_cells(figures: Figures, libraries: list[str]) -> list[str]:
    texts = {library: f"{share:.2f}" for library, share in figures.shares.items()}
    best = max(texts.values(), key=float, default=None)
    cells = [texts.get(library, MISSING) for library in libraries]
    lead = MISSING if figures.lead is None else f"{figures.lead:.2f}"
    return [f"**{cell}**" if cell == best else cell for cell in cells] + [lead]


def case_table(summary: Summary) -> str:
    lines = {**summary.cases, "Geometric mean": summary.overall}
    return table(
        ["Case", *(TITLES[each] for each in summary.libraries), "Lead"],
        [[name, *figure_cells(lines[name], summary.libraries)] for name in lines],
    )


def headline(kind: str, summary: Summary, ragged_target: float) -> str:
    if summary.overall.lead is None:
        return f"On {kind} shapes there is no geometric mean, since times are missing."
    ahead = sum(lead > 1 for lead in summary.leads())
    target = f" (target: {ragged_target:.2f})" if kind == "ragged" else ""
    return (
        f"On {kind} shapes ndcuda has {summary.overall.lead:.3f} times the speed of the "
        f"fastest peer{target}, and leads in {ahead} of {len(summary.cases)} cases."
    )


def laggards(summary: Summary) -> str:
    behind = [
        f"{case} ({figures.lead:.2f})"
        for case, figures in summary.cases.items()
        if figures.lead is not None and figures.lead < LEAST_WORK_LEAD
    ]
    return f"More than {1 - LEAST_WORK_LEAD:.0%} behind: {', '.join(behind) or 'none'}."


def scaling_table(rows: list[Row]) -> str:
    libraries = libraries_in(rows)
    cases = list(by_case(rows))
    cells = {
        (int(row.variant), row.case, library): f"{1e6 * seconds:.1f}"
        for row in rows
        for library, seconds in row.seconds.items()
    }
    columns = [(case, library) for case in cases for library in libraries]
    return table(
        ["Input"]
        + [
            f"{case}, {TITLES[each]}" if each == OURS else TITLES[each]
            for case, each in columns
        ],
        [
            [size_text(size)] + [cells.get((size, *each), MISSING) for each in columns]
            for size in sorted({int(row.variant) for row in rows})
        ],
    )


def markdown(results: Results) -> str:
    parts = [setting_text(results) + "."]
    if results.layouts or results.work:
        parts.append(
            "Figures are shares of copy speed, and geometric means where a case has several\n"
            "shapes. The lead is ndcuda's speed over that of each shape's fastest peer."
        )
    for kind, summary in summarise(results, results.layouts).items():
        parts += [f"## {kind.capitalize()} shapes", case_table(summary)]
        parts.append(headline(kind, summary, LAYOUT_TARGET))
    for kind, summary in summarise(results, results.work).items():
        parts += [f"## Real work on {kind} shapes", case_table(summary)]
        parts.append(f"{headline(kind, summary, WORK_TARGET)} {laggards(summary)}")
    if results.scaling:
        parts += ["## Microseconds by size", scaling_table(results.scaling)]
    if failures := results.failures():
        parts += ["## Failures", "\n".join(f"- {each}" for each in failures)]
    return "\n\n".join(parts) + "\n"

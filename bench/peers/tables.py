"""The results as Markdown."""

from .results import OURS, OURS_PLAIN, TITLES, Results, Row, by_case, libraries_in
from .summary import (
    LAYOUT_TARGET,
    LEAST_PROGRAM_LEAD,
    LEAST_WORK_LEAD,
    PROGRAM_TARGETS,
    WORK_TARGET,
    Figures,
    Summary,
    lead_of,
    mean_lead,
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
    speed = results.copy_bytes_per_second
    copy = [f"copy speed {speed / 1e9:.0f} GB/s"] if speed else []
    return ", ".join([results.device, *copy, *versions])


def table(head: list[str], body: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(head) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, rule, *body])


def lead_text(lead: float | None) -> str:
    return MISSING if lead is None else f"{lead:.2f}"


def figure_cells(figures: Figures, libraries: list[str]) -> list[str]:
    texts = {library: f"{share:.2f}" for library, share in figures.shares.items()}
    best = max(texts.values(), key=float, default=None)
    cells = [texts.get(library, MISSING) for library in libraries]
    lead = lead_text(figures.lead)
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


def laggards(leads: dict[str, float | None], least: float) -> str:
    behind = [
        f"{case} ({lead:.2f})"
        for case, lead in leads.items()
        if lead is not None and lead < least
    ]
    return f"More than {1 - least:.0%} behind: {', '.join(behind) or 'none'}."


def milliseconds_text(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    return f"{1e3 * seconds:,.0f}" if seconds >= 0.1 else f"{1e3 * seconds:#.3g}"


def program_report(rows: list[Row]) -> list[str]:
    libraries = libraries_in(rows)
    body = [
        [row.case]
        + [milliseconds_text(row.seconds.get(each)) for each in libraries]
        + [lead_text(lead_of(row, ours)) for ours in PROGRAM_TARGETS]
        for row in rows
    ]
    head = ["Program", *(TITLES[each] for each in libraries), "Lead", "Lead, plain"]

    def verdict(ours: str) -> str:
        lead = mean_lead([lead_of(row, ours) for row in rows])
        return f"{lead_text(lead)} (target: {PROGRAM_TARGETS[ours]:.2f})"

    behind = laggards({row.case: lead_of(row) for row in rows}, LEAST_PROGRAM_LEAD)
    return [
        "## Whole programs, in milliseconds",
        table(head, body),
        f"The geometric mean of the lead over the fastest peer is {verdict(OURS)} with "
        f"`iterate`, and {verdict(OURS_PLAIN)} with plain loops. {behind}",
    ]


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
        leads = {case: figures.lead for case, figures in summary.cases.items()}
        behind = laggards(leads, LEAST_WORK_LEAD)
        parts.append(f"{headline(kind, summary, WORK_TARGET)} {behind}")
    if results.programs:
        parts += program_report(results.programs)
    if results.scaling:
        parts += ["## Microseconds by size", scaling_table(results.scaling)]
    if failures := results.failures():
        parts += ["## Failures", "\n".join(f"- {each}" for each in failures)]
    return "\n\n".join(parts) + "\n"

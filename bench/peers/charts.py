"""The results as SVG charts, each for a light page and for a dark one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from .results import OURS, TITLES, Results, Row, by_case, libraries_in
from .summary import Summary, summarise
from .tables import setting_text, size_text

WIDTH_INCHES = 10


@dataclass(frozen=True)
class Theme:
    page: str
    ink: str
    faint: str
    bars: str
    ours: str


THEMES = {
    "light": Theme("#ffffff", "#1f2328", "#d1d9e0", "#9ccbf5", "#0969da"),
    "dark": Theme("#0d1117", "#e6edf3", "#3d444d", "#1f5f9e", "#58a6ff"),
}

# Shapes as well as colours tell the peers apart.
MARKS = {
    "numpy": ("P", "#8b949e"),
    "cupy": ("v", "#2da44e"),
    "torch": ("s", "#d4a017"),
    "compiled": ("o", "#f0502f"),
    "jax": ("D", "#b565f0"),
}


def style_of(theme: Theme) -> Any:
    return {
        "font.size": 9,
        "figure.facecolor": theme.page,
        "axes.facecolor": theme.page,
        "axes.edgecolor": theme.faint,
        "axes.labelcolor": theme.ink,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "grid.color": theme.faint,
        "grid.linewidth": 0.6,
        "legend.frameon": False,
        "text.color": theme.ink,
        "xtick.color": theme.faint,
        "ytick.color": theme.faint,
        "xtick.labelcolor": theme.ink,
        "ytick.labelcolor": theme.ink,
        "svg.hashsalt": OURS,  # the same results give the same file
    }


def draw_shares(axes: Any, summary: Summary, cases: list[str], theme: Theme) -> None:
    for library in summary.libraries:
        points = {
            cases.index(case): figures.shares[library]
            for case, figures in summary.cases.items()
            if library in figures.shares
        }
        places, shares, title = list(points), list(points.values()), TITLES[library]
        if library == OURS:
            axes.bar(places, shares, 0.74, color=theme.bars, label=title)
        else:
            marker, colour = MARKS[library]
            axes.plot(
                places, shares, marker, color=colour, ms=4.2, label=title, clip_on=False
            )
    axes.grid(axis="y")
    axes.locator_params(axis="y", nbins=3, steps=[1, 5, 10])
    axes.set_xlim(-0.7, len(cases) - 0.3)
    axes.set_xticks(
        range(len(cases)), cases, rotation=50, ha="right", rotation_mode="anchor"
    )


def add_legend_and_setting(figure: Figure, axes: Any, results: Results) -> None:
    handles, titles = axes.get_legend_handles_labels()
    handle_of = dict(zip(titles, handles))
    titles = [title for title in TITLES.values() if title in handle_of]
    figure.legend(
        [handle_of[title] for title in titles],
        titles,
        loc="outside upper right",
        ncols=len(titles),
        handletextpad=0.4,
        columnspacing=1.2,
    )
    figure.supxlabel(setting_text(results), fontsize=8)


def case_chart(results: Results, suite: list[Row], theme: Theme) -> Figure:
    summaries = summarise(results, suite)
    figure = Figure((WIDTH_INCHES, 1.7 + 1.6 * len(summaries)), layout="constrained")
    panels = figure.subplots(len(summaries), sharex=True, sharey=True, squeeze=False)
    for axes, (kind, summary) in zip(panels[:, 0], summaries.items()):
        draw_shares(axes, summary, list(by_case(suite)), theme)
        title = f"{kind.capitalize()} shapes"
        if summary.overall.lead is not None:
            title += f": {summary.overall.lead:.2f} × the fastest peer of each case (geometric mean)"
        axes.set_title(title, fontsize=10, fontweight="bold")
        axes.set_ylabel("share of copy speed")
    add_legend_and_setting(figure, panels[0, 0], results)
    return figure


def scaling_chart(results: Results, suite: list[Row], theme: Theme) -> Figure:
    cases = by_case(suite)
    figure = Figure((WIDTH_INCHES, 3.6), layout="constrained")
    panels = figure.subplots(1, len(cases), sharey=True, squeeze=False)
    for axes, (case, rows) in zip(panels[0], cases.items()):
        # Ours goes last, so that it stays in sight where the lines meet.
        for library in reversed(libraries_in(rows)):
            timed = [row for row in rows if library in row.seconds]
            marker, colour = MARKS.get(library, ("o", theme.ours))
            axes.loglog(
                [int(row.variant) for row in timed],
                [1e6 * row.seconds[library] for row in timed],
                marker=marker,
                ms=3,
                lw=1.2,
                color=colour,
                label=TITLES[library],
            )
        sizes = [int(row.variant) for row in rows][::6]
        axes.set_xticks(sizes, [size_text(size) for size in sizes])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.grid()
        axes.set_title(case, fontsize=10, fontweight="bold")
        axes.set_xlabel("size of one input")
    panels[0, 0].set_ylabel("microseconds")
    add_legend_and_setting(figure, panels[0, 0], results)
    return figure


def write_charts(results: Results, folder: Path) -> None:
    charts = [
        ("layouts", case_chart, results.layouts),
        ("work", case_chart, results.work),
        ("scaling", scaling_chart, results.scaling),
    ]
    for name, draw, rows in charts:
        if not any(row.seconds for row in rows):
            continue
        for shade, theme in THEMES.items():
            with matplotlib.rc_context(style_of(theme)):
                draw(results, rows, theme).savefig(
                    folder / f"{name}-{shade}.svg", metadata={"Date": None}
                )

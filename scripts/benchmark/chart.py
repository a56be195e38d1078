"""Draws the headline results as panels of bars, in SVG."""

from html import escape

from .report import NAMES, medians, written

# Scenario, figure, title, and whether more is better.
PANELS = [
    ("drain", "jobs_per_s", "Plain jobs a second", True),
    ("drain", "redis_us_in_all", "Redis CPU to enqueue and run a plain job", False),
    ("tracked", "jobs_per_s", "Jobs with results a second", True),
    ("batch", "jobs_per_s", "Members of a batch a second", True),
    ("sequence", "jobs_per_s", "Jobs in sequences a second", True),
    ("steady10", "redis_us_per_steady_job", "Redis CPU per job, steady load on 10 nodes", False),
]
BASELINES = "floor", "blmove"
LEFT_OUT = "release", "reverk-x10"

MARGIN, PANEL_WIDTH, PANEL_GAP = 20, 430, 20
LABEL_WIDTH, LONGEST_BAR, ROW_HEIGHT, TITLE_HEIGHT = 165, 170, 24, 42

# The chart brings its own background: a page's theme need not match the reader's system.
STYLE = """
text { font: 13px sans-serif; fill: #1f2328 }
.title, .ours { font-weight: bold } .title { font-size: 15px } .note { font-size: 12px; fill: #59636e }
.card { fill: #ffffff } .reverk { fill: #d9570f } .peer { fill: #6e8098 }
.baseline { fill: none; stroke: #6e8098 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .note { fill: #9ba5b0 } .card { fill: #0d1117 } .reverk { fill: #f0883e }
}
"""


def _text(x, y, words, style="", anchor="start"):
    return f'<text x="{x:.0f}" y="{y}" class="{style}" text-anchor="{anchor}">{escape(words)}</text>'


def _panel(all_medians, scenario, figure, title, more_is_better):
    bars = sorted(
        (
            (figures[figure], case.split("/")[1])
            for case, figures in all_medians.items()
            if case.startswith(f"{scenario}/") and figure in figures and not case.endswith(LEFT_OUT)
        ),
        reverse=more_is_better,
    )
    yield _text(0, 14, title, "title")
    yield _text(0, 31, "more is better" if more_is_better else "less is better", "note")
    for row, (value, contender) in enumerate(bars):
        y = TITLE_HEIGHT + row * ROW_HEIGHT
        width = max(1, LONGEST_BAR * value / max(bars)[0])
        ours = contender.startswith("reverk")
        kind = "reverk" if ours else "baseline" if contender in BASELINES else "peer"
        style = "ours" if ours else ""
        yield _text(LABEL_WIDTH - 8, y + 13, NAMES.get(contender, contender), style, "end")
        yield f'<rect x="{LABEL_WIDTH}" y="{y}" width="{width:.1f}" height="17" class="{kind}"/>'
        yield _text(LABEL_WIDTH + width + 6, y + 13, written(figure, value), style)


def svg(results):
    panels, y = [], MARGIN
    for pair in zip(PANELS[::2], PANELS[1::2], strict=True):
        drawn = [list(_panel(medians(results), *panel)) for panel in pair]
        for x, shapes in zip([MARGIN, MARGIN + PANEL_WIDTH], drawn):
            panels += [f'<g transform="translate({x} {y})">', *shapes, "</g>"]
        bars = max(sum(shape.startswith("<rect") for shape in shapes) for shapes in drawn)
        y += TITLE_HEIGHT + bars * ROW_HEIGHT + PANEL_GAP
    width, height = 2 * (PANEL_WIDTH + MARGIN), y + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" role="img">',
        "<title>reverk against its peers</title>",
        f"<style>{STYLE}</style>",
        f'<rect width="{width}" height="{height}" rx="8" class="card"/>',
        *panels,
    ]
    note = f"Medians. Outlines are baselines with no job runner. {results['hardware']}."
    parts += [_text(MARGIN, height - MARGIN, note, "note"), "</svg>"]
    return "\n".join(parts) + "\n"

"""Results as Markdown, for the terminal and for docs/operating/performance.md."""

import statistics

from .build import RELEASE
from .catalog import FIGURES, SUBJECTS, TARGETS, TITLES
from .process import BenchError
from .targets import judge

BEGIN, END = "<!-- results:begin -->", "<!-- results:end -->"

NAMES = {
    "floor": "Redis's floor",
    "blmove": "bare BLMOVE and LREM",
    "lpush": "bare LPUSH",
    "bullmq": "BullMQ",
    "chasquimq": "ChasquiMQ",
    "groupmq": "GroupMQ",
    "one": "reverk, with only one",
    "release": f"reverk {RELEASE}",
    "restate": "Restate",
    "reverk-delayed": "reverk, delayed jobs",
    "reverk-grace": "reverk, 1 s grace",
    "reverk-tracked": "reverk, tracked jobs",
    "reverk-x10": "reverk, ten times the size",
}


def medians(results):
    return {
        case: {name: statistics.median(sample[name] for sample in samples) for name in samples[0]}
        for case, samples in results["samples"].items()
    }


def written(name, value):
    if name == "jobs_per_s":
        value = float(f"{value:.3g}")  # Further digits are noise.
    # Memory that has not grown may have shrunk a little, as buffers come and go.
    return FIGURES[name][1].format(max(0, value))


def one_line(figures):
    return ", ".join(f"{FIGURES[name][0]} {written(name, value)}" for name, value in figures.items())


def _table(headings, rows):
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(headings, *rows)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _figures_table(results, subject, names):
    """A row for each of the subject's cases, with the range of the first of the named figures."""
    rows, last_scenario = [], None
    for case, figures in medians(results).items():
        scenario, contender = case.split("/")
        if scenario not in subject.TITLES:
            continue
        samples = [sample[names[0]] for sample in results["samples"][case] if names[0] in sample]
        spread = " to ".join(written(names[0], end(samples)) for end in (min, max)) if samples[1:] else ""
        first, *rest = [written(name, figures[name]) if name in figures else "" for name in names]
        title = "" if scenario == last_scenario else TITLES[scenario]
        rows.append([title, NAMES.get(contender, contender), first, spread, *rest])
        last_scenario = scenario
    first, *rest = [FIGURES[name][0] for name in names]
    return _table(["Scenario", "Contender", first, "range", *rest], rows)


def markdown(results):
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    parts = [
        f"- Command: `{results['command']}`\n- Rounds: {results['rounds']}\n"
        f"- Hardware: {results['hardware']}\n- Versions: {versions}",
        *(_figures_table(results, each, names) for each in SUBJECTS for names in each.TABLES),
    ]
    return "\n\n".join(filter(None, parts))


def verdicts(results: dict) -> str:
    return _table(["What", "Target", "Measured", "Verdict"], list(judge(TARGETS, medians(results))))


def rewrite_page(page, chart_name, results):
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise BenchError(f"{page} lacks the markers {BEGIN} and {END}")
    chart = f"![Drain rates and Redis CPU of reverk and its peers]({chart_name})"
    page.write_text(f"{before}{BEGIN}\n\n{chart}\n\n{markdown(results)}\n\n{END}{after}")

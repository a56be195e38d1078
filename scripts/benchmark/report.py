"""Results as Markdown, for the terminal and for docs/performance.md."""

import statistics

from .process import BenchError
from .scenarios import TITLES
from .targets import judge

BEGIN, END = "<!-- results:begin -->", "<!-- results:end -->"

NAMES = {
    "ceiling": "Redis alone, per job",
    "ceiling-batched": "Redis alone, batched",
    "brpop": "bare BRPOP",
    "lpush": "bare LPUSH",
    "bullmq": "BullMQ",
    "sidekiq": "Sidekiq",
}

# Each figure's heading and format.
FIGURES = {
    "jobs_per_s": ("jobs/s", "{:,.0f}"),
    "redis_us_per_job": ("Redis CPU per job", "{:,.2f} µs"),
    "peak_mib": ("peak memory", "{:,.1f} MiB"),
    "p50_ms": ("pick-up p50", "{:.3f} ms"),
    "p99_ms": ("pick-up p99", "{:.3f} ms"),
    "seconds": ("timed", "{:.1f} s"),
    "reads_per_job": ("reads per job", "{:.3f}"),
    "commands_per_s": ("commands/s", "{:.1f}"),
    "node_cpu_percent": ("node CPU", "{:.2f}%"),
    "redis_cpu_percent": ("Redis CPU", "{:.1f}%"),
    "busy_percent": ("busy", "{:.1f}%"),
    "round_trip_ms": ("round trip", "{:.2f} ms"),
    "hand_over_ms": ("hand-over", "{:,.0f} ms"),
    "prefetched": ("prefetched", "{:.0f}"),
}


def medians(results):
    return {
        case: {name: statistics.median(sample[name] for sample in samples) for name in samples[0]}
        for case, samples in results["samples"].items()
    }


def written(name, value):
    if name == "jobs_per_s":
        value = float(f"{value:.3g}")  # Further digits are noise.
    return FIGURES[name][1].format(value)


def one_line(figures):
    return ", ".join(f"{FIGURES[name][0]} {written(name, value)}" for name, value in figures.items())


def _table(headings, rows):
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(headings, *rows)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _figures_table(results, names):
    """A row for each case that has the first of the named figures."""
    rows, last_scenario = [], None
    for case, figures in medians(results).items():
        if names[0] not in figures:
            continue
        scenario, contender = case.split("/")
        samples = [sample[names[0]] for sample in results["samples"][case]]
        spread = " to ".join(written(names[0], end(samples)) for end in (min, max))
        first, *rest = [written(name, figures[name]) if name in figures else "" for name in names]
        title = "" if scenario == last_scenario else TITLES[scenario]
        rows.append([title, NAMES.get(contender, contender), first, spread, *rest])
        last_scenario = scenario
    first, *rest = [FIGURES[name][0] for name in names]
    return _table(["Scenario", "Contender", first, "range", *rest], rows)


def markdown(results):
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    verdicts = [
        [verdict.what, verdict.target, verdict.measured, "met" if verdict.met else "**missed**"]
        for verdict in judge(medians(results))
    ]
    parts = [
        f"- Command: `{results['command']}`\n- Rounds: {results['rounds']}\n"
        f"- Hardware: {results['hardware']}\n- Versions: {versions}",
        _figures_table(results, ["jobs_per_s", "redis_us_per_job", "peak_mib"]),
        _figures_table(results, ["p50_ms", "p99_ms"]),
        _table(["What", "Target", "Measured", "Verdict"], verdicts),
    ]
    return "\n\n".join(filter(None, parts))


def rewrite_page(page, chart_name, results):
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise BenchError(f"{page} lacks the markers {BEGIN} and {END}")
    chart = f"![Drain rate, Redis CPU, pick-up time and memory of reverk and its peers]({chart_name})"
    page.write_text(f"{before}{BEGIN}\n\n{chart}\n\n{markdown(results)}\n\n{END}{after}")

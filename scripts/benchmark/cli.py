"""Measures reverk, its peers and Redis itself. docs/performance.md describes the method."""

import argparse
import json
import os
import platform
import re
import signal
import sys
from pathlib import Path

from . import build, chart, report
from .process import BenchError
from .scenarios import CASES, TITLES, select

DOCS = build.ROOT / "docs"


def _options():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--only", metavar="NAME,...", help="scenarios, contenders or scenario/contender pairs")
    add("--rounds", type=int, default=3, metavar="N", help="how often to measure (default: 3)")
    add("--list", action="store_true", help="show the names that --only takes")
    add("--replay", type=Path, metavar="JSON", help="report saved results instead of measuring")
    add("--write-docs", action="store_true", help="put a full run's tables and chart in docs/")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.only and (options.write_docs or options.replay):
        parser.error("--only goes with neither --write-docs nor --replay")
    return options


def _hardware():
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {processor} shared with Redis, {gib:.0f} GiB"


def _measure(cases, rounds):
    versions = build.redis()
    for case in cases:
        versions |= case.prepare()
    samples, failures = {}, []
    # A round takes each case once, so a slow spell of the machine falls on all of them.
    for number in range(1, rounds + 1):
        for case in cases:
            if case.first_round_only and number > 1:
                continue
            try:
                figures = case.measure()
            except (BenchError, OSError) as error:
                failures.append(f"{case.name}: {error}")
                outcome = f"FAILED: {error}"
            else:
                samples.setdefault(case.name, []).append(figures)
                outcome = report.one_line(figures)
            print(f"{number}/{rounds} {case.name:<22} {outcome}", file=sys.stderr)
    return {
        "command": " ".join(["scripts/bench", *sys.argv[1:]]),
        "rounds": rounds,
        "hardware": _hardware(),
        "versions": versions,
        "samples": samples,
        "failures": failures,
    }


def _save(results, name):
    path = build.OUTPUT / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(results, indent=1) + "\n")
    path.with_suffix(".svg").write_text(chart.svg(results))
    print(f"saved {path.relative_to(build.ROOT)} and its chart", file=sys.stderr)


def _write_docs(results):
    if set(results["samples"]) != {case.name for case in CASES}:
        raise BenchError("the docs take only the results of a full run")
    report.rewrite_page(DOCS / "performance.md", "benchmark.svg", results)
    (DOCS / "benchmark.svg").write_text(chart.svg(results))


def _list():
    for scenario, title in TITLES.items():
        contenders = ", ".join(case.contender for case in select([scenario]))
        print(f"{scenario:<9} {title:<34} {contenders}")


def _run(options):
    if options.list:
        return _list()
    if options.replay:
        results = json.loads(options.replay.read_text())
    else:
        cases = select(options.only.split(",")) if options.only else CASES
        results = _measure(cases, options.rounds)
        _save(results, "partial" if options.only else "results")
    print(f"\n{report.markdown(results)}")
    if results["failures"]:
        raise BenchError("measurements failed:\n" + "\n".join(results["failures"]))
    if options.write_docs:
        _write_docs(results)


def main():
    # Unwinding stops the children and removes their files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(_options())
    except (BenchError, OSError, json.JSONDecodeError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")

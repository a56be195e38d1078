"""Measures reverk, its peers and Redis itself. docs/operating/performance.md describes the method."""

import argparse
import json
import os
import platform
import re
import resource
import signal
import sys
import threading
from functools import partial
from pathlib import Path

from . import build, chart, report
from .case import Scale
from .catalog import TITLES, select
from .process import BenchError

DOCS = build.ROOT / "docs" / "operating"


def _options():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--only", metavar="NAME,...", help="scenarios, contenders or scenario/contender pairs")
    add("--rounds", type=int, default=3, metavar="N", help="how often to measure (default: 3)")
    add("--scale", type=float, default=1, metavar="F", help="shrink the run, to try a scenario")
    add("--build", action="store_true", help="build what the run needs, and measure nothing")
    add("--list", action="store_true", help="show the names that --only takes")
    add("--replay", type=Path, metavar="JSON", help="report saved results instead of measuring")
    add("--write-docs", action="store_true", help="put a full run's tables and chart in docs/")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not 0 < options.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    if options.only and (options.write_docs or options.replay):
        parser.error("--only goes with neither --write-docs nor --replay")
    return options


def _hardware():
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {processor} shared with Redis, {gib:.0f} GiB"


def _prepare(cases):
    versions = build.redis()
    for case in cases:
        for need in case.needs:
            versions |= need()
    return versions


def _at_once(calls):
    # Daemons, so that an interrupt need not wait for them. Their children die with them.
    threads = [threading.Thread(target=call, daemon=True) for call in calls]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def _measure(cases, rounds, scale):
    versions = _prepare(cases)
    samples, failures = {case.name: [] for case in cases}, []

    def take(case, number):
        try:
            figures = case.measure()
        except Exception as error:  # One broken case must not cost the whole run.
            failures.append(f"{case.name}: {error}")
            outcome = f"FAILED: {type(error).__name__}: {error}"
        else:
            samples[case.name].append(figures)
            outcome = report.one_line(figures)
        sys.stderr.write(f"{number}/{rounds} {case.name:<25} {outcome}\n")

    waiting = []
    # A round takes each case once, so a slow spell of the machine falls on all of them.
    for number in range(1, rounds + 1):
        for case in cases:
            if case.first_round_only and number > 1:
                continue
            if case.mostly_waits:
                waiting.append(partial(take, case, number))
            else:
                take(case, number)
    _at_once(waiting)
    return {
        "command": " ".join(["scripts/bench", *sys.argv[1:]]),
        "rounds": rounds,
        "hardware": _hardware(),
        "versions": versions,
        "scale": scale,
        "samples": {name: taken for name, taken in samples.items() if taken},
        "failures": failures,
    }


def _save(results, name):
    path = build.OUTPUT / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(results, indent=1) + "\n")
    path.with_suffix(".svg").write_text(chart.svg(results))
    print(f"saved {path.relative_to(build.ROOT)} and its chart", file=sys.stderr)


def _write_docs(results):
    if results["scale"] != 1 or set(results["samples"]) != {case.name for case in select(["*"], Scale())}:
        raise BenchError("the docs take only the results of a full run")
    report.rewrite_page(DOCS / "performance.md", "benchmark.svg", results)
    (DOCS / "benchmark.svg").write_text(chart.svg(results))


def _list():
    for scenario, title in TITLES.items():
        contenders = ", ".join(case.contender for case in select([scenario], Scale()))
        print(f"{scenario:<15} {title:<36} {contenders}")


def _run(options):
    if options.list:
        return _list()
    if options.replay:
        results = json.loads(options.replay.read_text())
    else:
        cases = select((options.only or "*").split(","), Scale(options.scale))
        if options.build:
            return _prepare(cases)
        results = _measure(cases, options.rounds, options.scale)
        _save(results, "partial" if options.only or options.scale != 1 else "results")
    print(f"\n{report.markdown(results)}\n\n{report.verdicts(results)}")
    if results["failures"]:
        raise BenchError("measurements failed:\n" + "\n".join(results["failures"]))
    if options.write_docs:
        _write_docs(results)


def main():
    # Unwinding stops the children and removes their files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Fleets and many queues take more descriptors than the usual soft limit.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    try:
        _run(_options())
    except (BenchError, OSError, json.JSONDecodeError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")

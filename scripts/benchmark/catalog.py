"""Every measurement that the benchmark takes, by the name that `--only` knows it by.

Each module of `scenarios/` is one subject, and defines:

TITLES        each of its scenarios' names, with its title
FIGURES       each new figure's name, with its heading and format
TABLES        the figures of each table
cases(scale)  its `Case`s
TARGETS       its `Target`s
"""

import importlib
import pkgutil
from fnmatch import fnmatchcase

from . import scenarios
from .process import BenchError

_FIRST = ["throughput", "features"]
_FOUND = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]
SUBJECTS = [
    importlib.import_module(f"{scenarios.__name__}.{name}")
    for name in dict.fromkeys(_FIRST + _FOUND)
]

TITLES = {name: title for subject in SUBJECTS for name, title in subject.TITLES.items()}
FIGURES = {name: form for subject in SUBJECTS for name, form in subject.FIGURES.items()}
TARGETS = [target for subject in SUBJECTS for target in subject.TARGETS]


def select(names, scale):
    """The cases that a scenario, a contender or a `scenario/contender` pattern names."""

    def matches(case, name):
        return name in (case.scenario, case.contender) or fnmatchcase(case.name, name)

    cases = [case for subject in SUBJECTS for case in subject.cases(scale)]
    for name in names:
        if not any(matches(case, name) for case in cases):
            raise BenchError(f"nothing is called '{name}'; --list shows the names")
    return [case for case in cases if any(matches(case, name) for name in names)]

"""Builds or installs each program that the benchmark runs, and tells its version."""

import filecmp
import json
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from .process import BenchError

SOURCES = Path(__file__).resolve().parent
ROOT = SOURCES.parent.parent
OUTPUT = ROOT / "target/benchmark"
# Several checkouts can share this, to build the dependencies and the peers once.
CACHE = Path(os.environ.get("BENCH_CACHE") or OUTPUT / "cache").resolve()

RELEASE = "c80ce06"

HARNESS = OUTPUT / "bin/reverk-bench"
EXAMPLE = OUTPUT / "bin/reverk-worker"
RELEASED_EXAMPLE = OUTPUT / "bin/released-worker"
CHASQUIMQ = CACHE / "chasquimq/release/chasquimq-peer"
BULLMQ = CACHE / "bullmq/peer.js"
GROUPMQ = CACHE / "groupmq/peer.js"
RESTATE = CACHE / "restate/peer.js"
# ChasquiMQ needs Redis 8.6. `scripts/test-servers` keeps the same package in the same place.
CONDA_REDIS = ROOT / "target/servers/redis-server-8"
REDIS = Path(os.environ.get("REDIS_SERVER") or CONDA_REDIS / "bin/redis-server")


def _run(*command, cwd=ROOT):
    try:
        done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(str(error)) from None
    return done.stdout.strip()


def _apt_install(*packages):
    root = [] if os.geteuid() == 0 else ["sudo"]
    apt = [*root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    print("installing", *packages, flush=True)
    _run(*apt, "update")
    _run(*apt, "install", "--yes", "--no-install-recommends", *packages)


def _cargo_build(crate, target, *options):
    _run("cargo", "build", "--release", "--target-dir", target, *options, cwd=crate)


def _locked_version(crate, package):
    lock = (crate / "Cargo.lock").read_text()
    return re.search(f'name = "{package}"\nversion = "(.+)"', lock)[1]


def redis():
    if REDIS.is_relative_to(CONDA_REDIS) and not REDIS.exists():
        print("installing Redis 8 from conda-forge", flush=True)
        _run("micromamba", "create", "-y", "-p", CONDA_REDIS, "-c", "conda-forge", "redis-server=8")
    return {"Redis": re.search(r"v=(\S+)", _run(REDIS, "--version"))[1]}


def _build_harness(crate, programs):
    """Copies each program out of the cache, where the next build may replace it."""
    shutil.copy(ROOT / "Cargo.lock", crate)
    _cargo_build(crate, CACHE / "reverk", *(f"--bin={name}" for name in programs))
    for name, path in programs.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CACHE / "reverk/release" / name, path)


@cache
def harness():
    _build_harness(SOURCES / "harness", {"reverk-bench": HARNESS, "reverk-worker": EXAMPLE})
    commit = _run("git", "describe", "--always", "--dirty")
    return {"reverk": commit, "Rust": _run("rustc", "-V").split()[1]}


@cache
def released_example():
    """Built as today's is, and with the same dependencies."""
    source = CACHE / f"release-{RELEASE}"
    crate = source / "scripts/benchmark/harness"
    if not crate.exists():
        source.mkdir(parents=True, exist_ok=True)
        _run("git", "archive", "--output", source / "source.tar", RELEASE)
        _run("tar", "-xf", "source.tar", cwd=source)
    shutil.copy(SOURCES / "harness/Cargo.toml", crate)
    _build_harness(crate, {"reverk-worker": RELEASED_EXAMPLE})
    return {}


@cache
def chasquimq() -> dict[str, str]:
    crate = SOURCES / "chasquimq"
    _cargo_build(crate, CACHE / "chasquimq", "--locked")
    return {"ChasquiMQ": _locked_version(crate, "chasquimq")}


def _npm_install(name, package, folder=None):
    if not shutil.which("npm"):
        _apt_install("nodejs", "npm")
    source, home = SOURCES / (folder or package), CACHE / (folder or package)
    manifest = home / f"node_modules/{package}/package.json"
    lock = "package-lock.json"
    installed = manifest.exists() and filecmp.cmp(source / lock, home / lock, shallow=False)
    shutil.copytree(source, home, dirs_exist_ok=True)
    if not installed:
        _run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=home)
    version = json.loads(manifest.read_text())["version"]
    return {name: version, "Node.js": _run("node", "--version").lstrip("v")}


@cache
def bullmq():
    return _npm_install("BullMQ", "bullmq")


@cache
def groupmq():
    return _npm_install("GroupMQ", "groupmq")


@cache
def restate() -> dict[str, str]:
    return _npm_install("Restate", "@restatedev/restate-server", "restate")

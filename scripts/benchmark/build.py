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
TARGET = ROOT / "target"
OUTPUT = TARGET / "benchmark"

EXAMPLE = TARGET / "release/examples/worker"
HARNESS = TARGET / "release/reverk-bench"
RUSTY_SIDEKIQ = OUTPUT / "rusty-sidekiq/release/rusty-sidekiq-peer"
BULLMQ = OUTPUT / "bullmq/peer.js"
# Debian's, whatever other Ruby is on the path. YJIT touches all the code space it is given.
RUBY = ["/usr/bin/ruby", "--yjit", "--yjit-exec-mem-size=8"]
SIDEKIQ = "/usr/bin/sidekiq"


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
    if not shutil.which("redis-server"):
        _apt_install("redis-server")
    return {"Redis": re.search(r"v=(\S+)", _run("redis-server", "--version"))[1]}


def _reverk_versions():
    return {"reverk": _locked_version(ROOT, "reverk"), "Rust": _run("rustc", "-V").split()[1]}


@cache
def example():
    _cargo_build(ROOT, TARGET, "--example", "worker")
    return _reverk_versions()


@cache
def harness():
    shutil.copy(ROOT / "Cargo.lock", SOURCES / "harness")
    _cargo_build(SOURCES / "harness", TARGET)
    return _reverk_versions()


@cache
def rusty_sidekiq():
    crate = SOURCES / "rusty-sidekiq"
    _cargo_build(crate, OUTPUT / "rusty-sidekiq", "--locked")
    return {"rusty-sidekiq": _locked_version(crate, "rusty-sidekiq")}


@cache
def bullmq():
    if not shutil.which("npm"):
        _apt_install("nodejs", "npm")
    source, home = SOURCES / "bullmq", BULLMQ.parent
    manifest = home / "node_modules/bullmq/package.json"
    lock = "package-lock.json"
    installed = manifest.exists() and filecmp.cmp(source / lock, home / lock, shallow=False)
    shutil.copytree(source, home, dirs_exist_ok=True)
    if not installed:
        _run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=home)
    version = json.loads(manifest.read_text())["version"]
    return {"BullMQ": version, "Node.js": _run("node", "--version").lstrip("v")}


@cache
def sidekiq():
    probe = [RUBY[0], "-rsidekiq", "-rhiredis", "-e", "puts Sidekiq::VERSION, RUBY_VERSION"]
    if not Path(SIDEKIQ).exists() or subprocess.run(probe, capture_output=True).returncode:
        _apt_install("ruby-sidekiq", "ruby-hiredis")
    return dict(zip(["Sidekiq", "Ruby"], _run(*probe).split()))

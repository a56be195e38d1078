"""A private redis-server on loopback, and just enough of a client to watch it."""

import socket
import tempfile
from collections import Counter
from contextlib import contextmanager

from .build import REDIS
from .process import DEADLINE_SECONDS, BenchError, Process, wait_until


class Redis:
    def __init__(self, port):
        self.port = port
        self.url = f"redis://127.0.0.1:{port}"
        self._socket = socket.create_connection(("127.0.0.1", port), DEADLINE_SECONDS)
        self._replies = self._socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._replies.close()
        self._socket.close()

    def call(self, *words):
        encoded = [word if isinstance(word, bytes) else str(word).encode() for word in words]
        parts = [b"$%d\r\n%s\r\n" % (len(word), word) for word in encoded]
        self._socket.sendall(b"*%d\r\n" % len(parts) + b"".join(parts))
        return self._reply()

    def counter(self, key):
        return int(self.call("GET", key) or 0)

    def info(self, section):
        lines = self.call("INFO", section).splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def stat(self, name):
        return int(self.info("stats")[name])

    def clients(self, state):
        return int(self.info("clients")[f"{state}_clients"])

    def calls(self):
        """How often each command has run, in scripts or out of them."""
        counts = Counter()
        for name, stats in self.info("commandstats").items():
            counts[name.removeprefix("cmdstat_")] = int(stats.split(",")[0].removeprefix("calls="))
        return counts

    def cpu_seconds(self):
        cpu = self.info("cpu")
        return float(cpu["used_cpu_user"]) + float(cpu["used_cpu_sys"])

    def used_bytes(self) -> int:
        return int(self.info("memory")["used_memory"])

    def watch_stalls(self):
        """Returns a function that gives the longest command from now on, in milliseconds."""
        self.call("CONFIG", "SET", "slowlog-log-slower-than", 1000)
        self.call("CONFIG", "SET", "slowlog-max-len", 100_000)
        self.call("SLOWLOG", "RESET")
        return lambda: max((slow[2] for slow in self.call("SLOWLOG", "GET", 100_000)), default=1000) / 1000

    def _reply(self):
        line = self._replies.readline().decode()
        kind, rest = line[:1], line[1:-2]
        if kind == "+":
            return rest
        if kind == ":":
            return int(rest)
        if kind in ("$", "*") and rest == "-1":
            return None
        if kind == "$":
            return self._replies.read(int(rest) + 2)[:-2].decode(errors="replace")
        if kind == "*":
            return [self._reply() for _ in range(int(rest))]
        raise BenchError(f"Redis: {rest or 'connection closed'}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def private_redis(append_only=False, options=()):
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="reverk-bench-") as directory:
        command = [REDIS, "--bind", "127.0.0.1", "--port", port, "--dir", directory]
        command += ["--save", "", *options]
        if append_only:
            # Loading the backlog would otherwise start a rewrite that runs into the timing.
            command += ["--appendonly", "yes", "--auto-aof-rewrite-percentage", 0]
        with Process(command) as server:
            # Its own log, not a connection, shows that the port is ours.
            wait_until("redis-server", lambda: "Ready to accept" in server.output(), [server])
            with Redis(port) as redis:
                yield redis

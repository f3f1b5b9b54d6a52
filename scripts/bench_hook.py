#!/usr/bin/env python3
"""Measure the installed hook line against `bash -c true`, by turns, in throw-away homes. Linux only.

usage: bench_hook.py BINARY [PART...]

guardexec-hook lies beside BINARY. The parts are calls, grants, marks, files, jobs and records.
"""
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

COMMAND = "git status && ls -la | head -20"
GRANTED = "git push origin topic0"
SETTLE = 1.5  # seconds in which the service ships the last records
MARKING = 'package guardexec.command\nmark contains input.command.args[0] if input.command.program == "seq"\n'


class Cost(NamedTuple):
    """Seconds of wall time, and of CPU time."""

    wall: float
    cpu: float


class Home:
    """A user whose Claude Code is guarded, and whose service runs."""

    def __init__(self, path: Path, binary: Path) -> None:
        self.path, self.binary, self.project, self.calls = path, binary, path / "project", count()
        self.env = {"HOME": str(path), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "CLAUDE_PROJECT_DIR": str(self.project)}
        subprocess.run(["git", "init", "-q", "-b", "main", self.project], check=True)
        (self.project / "a.txt").write_text("text\n")
        self.run("install", "claude-code")
        settings = json.loads((path / ".claude/settings.json").read_text())
        self.line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        for _ in range(15):  # steady use starts the service
            self.shell()
        self.service = Path("/proc", str(json.loads((path / ".local/state/guardexec/service/endpoint.json").read_text())["pid"]))

    def run(self, *args: str) -> None:
        subprocess.run([self.binary, *args], cwd=self.project, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, check=True)

    def spawn(self, argv: list[str], stdin: str = "") -> Cost:
        given, output = self.path / "stdin", self.path / "stdout"
        given.write_text(stdin)
        with given.open() as source, output.open("w") as sink:
            files = [(os.POSIX_SPAWN_DUP2, source.fileno(), 0), (os.POSIX_SPAWN_DUP2, sink.fileno(), 1)]
            began = time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawn(argv[0], argv, self.env, file_actions=files), 0)
            wall = time.perf_counter() - began
        if status != 0 or re.search('"(deny|ask)"', output.read_text()):
            sys.exit(f"{stdin} was not allowed: {output.read_text()}")
        return Cost(wall, usage.ru_utime + usage.ru_stime)

    def hook(self, tool: str, event: str = "PreToolUse", argv: list[str] | None = None, call: str = "", **arguments: str) -> Cost:
        payload = {"hook_event_name": event, "tool_name": tool, "tool_input": arguments, "cwd": str(self.project),
                   "session_id": "bench", "tool_use_id": call or f"call{next(self.calls)}", "permission_mode": "default"}
        return self.spawn(argv or ["/bin/sh", "-c", self.line], json.dumps(payload))

    def shell(self, command: str = COMMAND) -> Cost:
        return self.hook("Bash", command=command)

    def write(self) -> Cost:
        return self.hook("Write", file_path="a.txt", content="new")

    def closing(self, command: str) -> Cost:
        self.hook("Bash", call="closed", command=command)
        return self.hook("Bash", "PostToolUse", call="closed", command=command)

    def service_cpu(self) -> float:
        return sum(int(task.read_text().split()[0]) for task in self.service.glob("task/*/schedstat")) / 1e9


def add_grants(home: Home, size: int) -> None:
    for number in range(size):
        home.run("allow", "-c", f"git push origin topic{number}")


def add_marks(home: Home, size: int) -> None:
    policy = home.path / ".config/guardexec/policy"
    policy.mkdir(parents=True)
    (policy / "marks.rego").write_text(MARKING)
    for first in range(0, size, 10):
        home.shell("; ".join(f"seq {number}" for number in range(first, first + 10)))


def add_files(home: Home, size: int) -> None:
    for first in range(0, size, 10):
        files = [home.project / f"f{number}.txt" for number in range(first, first + 10)]
        for file in files:
            file.write_text(file.name)
        command = shlex.join(["rm", *(file.name for file in files)])
        home.hook("Bash", call=command, command=command)
        for file in files:
            file.unlink()
        home.hook("Bash", "PostToolUse", call=command, command=command)


def add_jobs(home: Home, size: int) -> None:
    for _ in range(size):
        home.run("run", "--background", "-c", "true")


def add_records(home: Home, size: int) -> None:
    for _ in range(size):
        home.shell()


class Store(NamedTuple):
    """What piles up in a home: how much of it, where, and the other calls that read it."""

    size: int
    add: Callable[[Home, int], None]
    place: str
    calls: dict[str, Callable[[Home], Cost]]


STORES = {
    "grants": Store(200, add_grants, "grants", {"a granted command": lambda home: home.shell(GRANTED)}),
    "marks": Store(200, add_marks, "sessions", {"a command that sets one": lambda home: home.shell("seq 0")}),
    "files": Store(2000, add_files, "undo/objects", {"a tool that writes a file": Home.write, "after a change": lambda home: home.closing("touch a.txt")}),
    "jobs": Store(100, add_jobs, "jobs", {}),
    "records": Store(1000, add_records, "audit", {}),
}


@contextmanager
def new_home(binary: Path) -> Iterator[Home]:
    # The temp directory's file system may not sync.
    with tempfile.TemporaryDirectory(prefix="bench", dir=binary.parent) as path:
        try:
            yield Home(Path(path), binary)
        finally:
            subprocess.run([binary, "stop"], env={"HOME": path}, capture_output=True, check=False)


def by_turns(rounds: int, *sides: Callable[[], Cost]) -> list[Cost]:
    """Return each side's medians. They take turns, since a machine's speed drifts."""
    costs = [[side() for side in sides] for _ in range(rounds)]
    return [Cost(*map(statistics.median, zip(*side))) for side in zip(*costs)]


def report(what: str, seconds: float, base: str, base_seconds: float, target: float | None = None) -> None:
    ratio = seconds / base_seconds
    verdict = "" if target is None else f"at most {target:<5} {'met' if ratio <= target else 'MISSED'}"
    print(f"{what:<44}{seconds * 1e3:9.3f} ms {ratio:6.2f}x {base:<22}{verdict}", flush=True)


def measure_calls(home: Home) -> None:
    bash, words = [shutil.which("bash") or "/bin/bash", "-c", "true"], shlex.split(home.line.split(" || ")[0].split(" && ")[-1])
    if Path(words[0]) == home.binary:
        print("There is no guardexec-hook beside the binary, so these figures are the full one's.")
    rows: list[tuple[str, Callable[[], Cost], bool]] = [
        ("the installed hook line, in steady use", home.shell, True),
        ("the same without its shell", lambda: home.hook("Bash", argv=words, command=COMMAND), False),
        ("the full binary without a shell", lambda: home.hook("Bash", argv=[str(home.binary), *words[1:]], command=COMMAND), False),
        ("the line for a tool that reads a file", lambda: home.hook("Read", file_path="a.txt"), False),
        ("the line for a tool that writes a file", home.write, False),
        ("the line after a command", lambda: home.hook("Bash", "PostToolUse", command=COMMAND), False),
    ]
    time.sleep(SETTLE)
    for what, call, bound in rows:
        rounds, before = 200 if bound else 30, home.service_cpu()
        cost, base = by_turns(rounds, call, lambda: home.spawn(bash))
        time.sleep(SETTLE)
        served = (home.service_cpu() - before) / rounds
        report(what, cost.wall, "bash -c true", base.wall, 5 if bound else None)
        report(f"  CPU time, {served * 1e3:.2f} ms of it the service's", cost.cpu + served, "bash -c true", base.cpu, 7 if bound else None)
    memory = dict(re.findall(r"(\w+):\s+(\d+) kB", (home.service / "status").read_text()))
    print(f"{'the idle service':<44}{int(memory['VmRSS']) / 1024:9.0f} MiB resident, {int(memory['RssAnon']) / 1024:.0f} MiB of it not the executable's")


def measure_growth(name: str, small: Home, large: Home) -> None:
    store = STORES[name]
    store.add(small, store.size // 10)
    store.add(large, store.size)
    if not any((large.path / ".local/state/guardexec" / store.place).iterdir()):
        sys.exit(f"no {name} were stored")
    time.sleep(SETTLE)
    for what, call in {"the hook line": Home.shell, **store.calls}.items():
        less, more = by_turns(20, partial(call, small), partial(call, large))
        report(f"{store.size} {name}: {what}", more.wall, "a tenth of them", less.wall, 1.5)
        report("  CPU time of the hook", more.cpu, "a tenth of them", less.cpu)


def main() -> None:
    known = ["calls", *STORES]
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(known):
        sys.exit(__doc__)
    binary = Path(sys.argv[1]).resolve()
    for part in sys.argv[2:] or known:
        with new_home(binary) as home:
            if part == "calls":
                measure_calls(home)
                continue
            with new_home(binary) as large:
                measure_growth(part, home, large)


if __name__ == "__main__":
    main()

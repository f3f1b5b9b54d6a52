#!/usr/bin/env python3
"""Measure guardexec's speed as ratios, in one run, in a throw-away home.

usage: bench.py BINARY [CORPUS]
       bench.py --quick BINARY [CORPUS]   only check, the batch and run
       bench.py --undo BINARY FILES...    only the cost of undo, in repositories of these sizes

CORPUS is JSON Lines with a "command" on each line. Its commands are only checked, never run.
Needs hyperfine, sudo without a password, and Go. The other bench_*.py scripts import their helpers from here.
"""
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BENCHSTAT = "golang.org/x/perf/cmd/benchstat@v0.0.0-20260908200009-22c9c6c9d4da"
ROUNDS = 7
COMMAND = "git status && ls -la | head -20"


class Home:
    """A new user with a git project, outside the temp directory, whose file system may not sync."""

    def __init__(self, path: Path, binary: Path) -> None:
        self.binary = binary
        self.project = path / "project"
        self.policy = path / ".config/guardexec/policy"
        self.env = {"HOME": str(path), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.policy.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", "-b", "main", self.project], check=True)

    def run(self, *args: str) -> None:
        subprocess.run([self.binary, *args], cwd=self.project, env=self.env, capture_output=True, check=False)

    def expect_service(self, running: bool) -> None:
        """Stop the benchmark if it would not measure what it says."""
        status = subprocess.run([self.binary, "status", "--json"], cwd=self.project, env=self.env, capture_output=True, check=True)
        if json.loads(status.stdout)["running"] != running:
            raise SystemExit("the service did not start" if running else "a service is running")

    def process(self, command: str, stdin: str = "") -> float:
        """Return the median seconds of a whole process."""
        report, given = self.project.parent / "report.json", self.project.parent / "stdin"
        given.write_text(stdin)
        # hyperfine 1.15 cannot give input without a shell, whose own time it then subtracts.
        shell = [f"{command} <{given}"] if stdin else ["-N", command]
        subprocess.run(["hyperfine", "--style", "none", "--warmup", "12", "--runs", "30", "--export-json", report, *shell],
                       cwd=self.project, env=self.env, check=True, stderr=subprocess.DEVNULL)
        return json.loads(report.read_text())["results"][0]["median"]

    def decision(self, commands: list[str]) -> float:
        """Return the mean seconds of one decision in a batch that has compiled its policy."""
        def batch(part: list[str]) -> float:
            lines = "".join(json.dumps({"command": command}) + "\n" for command in ["true"] + part)
            began = time.perf_counter()
            subprocess.run([self.binary, "check", "--batch"], input=lines, text=True, cwd=self.project, env=self.env,
                           stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - began
        return (batch(commands) - batch([])) / len(commands)


@contextmanager
def new_home(binary: Path) -> Iterator[Home]:
    (ROOT / "bin").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench", dir=ROOT / "bin") as path:
        home = Home(Path(path), binary.resolve())
        try:
            yield home
        finally:
            home.run("stop")


def go_benchmarks() -> dict[str, float]:
    """Show the Go benchmarks through benchstat, and return each one's median seconds."""
    output = subprocess.run(["go", "test", "-p", "1", "-run", "^$", "-bench", "^Benchmark(Append|Verify|Queue|VoteTo)", "-benchtime", "100ms", "-count", "6",
                             "./audit", "./internal/approval/queue", "./internal/approval"],
                            cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, stdout=subprocess.PIPE, text=True, check=True).stdout
    subprocess.run(["go", "run", BENCHSTAT, "-"], input=output, text=True, check=True)
    samples: dict[str, list[float]] = {}
    for name, nanoseconds in re.findall(r"^Benchmark(\S+)-\d+\s+\d+\s+([\d.]+) ns/op", output, re.M):
        samples.setdefault(name, []).append(float(nanoseconds) / 1e9)
    return {name: statistics.median(values) for name, values in samples.items()}


def judged(ratio: float, base: str, target: float | None) -> str:
    verdict = "" if target is None else f"at most {target:<5} {'met' if ratio <= target else 'MISSED'}"
    return f" {ratio:6.2f}x {base:<22}{verdict}"


def report(what: str, seconds: float, base: str, base_seconds: float, target: float | None) -> None:
    print(f"{what:<44}{seconds * 1e3:9.3f} ms{judged(seconds / base_seconds, base, target)}", flush=True)


def compare(what: str, measure: Callable[[], float], base: str, measure_base: Callable[[], float], target: float | None,
            rounds: int = ROUNDS) -> float:
    """Measure both sides by turns, since a machine's speed drifts. Return the base's median seconds."""
    pairs = [(measure(), measure_base()) for _ in range(rounds)]
    seconds, base_seconds = map(statistics.median, zip(*pairs))
    report(what, seconds, base, base_seconds, target)
    return base_seconds


def measure_processes(home: Home, corpus: list[str]) -> float:
    """Return the seconds of `bash -c true`."""
    def guardexec(arguments: str) -> Callable[[], float]:
        return partial(home.process, f"{home.binary} {arguments}")

    bash, sudo = ((name, partial(home.process, name)) for name in ("bash -c true", "sudo -n bash -c true"))
    compare("version, which only starts", guardexec("version"), *bash, None)
    bash_seconds = compare("check, with no service", guardexec(f"check -c '{COMMAND}'"), *bash, 25)
    compare(f"a decision in a batch of {len(corpus):,}", partial(home.decision, corpus), *bash, 0.3)
    home.expect_service(False)
    for _ in range(12):
        home.run("run", "-c", "true")
    home.expect_service(True)
    compare("run -c true, in steady use", guardexec("run -c true"), *sudo, 2)
    return bash_seconds


def measure_growth(home: Home, with_rules: Home, corpus: list[str]) -> None:
    def chain(count: int) -> Callable[[], float]:
        return lambda: home.decision(["; ".join([COMMAND] * count)] * 10)

    rule = 'ask contains {{"rule": "team.{0}", "reason": "no"}} if {{ input.command.program == "tool{0}"; "prod" in input.command.args }}\n'
    (with_rules.policy / "team.rego").write_text("package guardexec.command\n" + "".join(map(rule.format, range(1500))))
    time.sleep(3)  # a file that has only just changed is read again for every request
    compare("a decision with 1,500 more rules", partial(with_rules.decision, corpus), "without them", partial(home.decision, corpus), 1.5, rounds=3)
    compare("a command ten times as long", chain(300), "the shorter", chain(30), 12)


def measure_undo(home: Home, files: int) -> None:
    """Report what undo adds to a command, in CPU time: the same run with it on, less that with it off."""
    for number in range(files):
        folder = home.project / f"d{number // 100}"
        folder.mkdir(exist_ok=True)
        (folder / f"f{number}.txt").write_text(f"{number:>15}\n" * 128)
    (home.project / "task").write_text("#!/usr/bin/awk -f\nBEGIN {}\n")
    (home.project / "task").chmod(0o755)
    time.sleep(1)  # git reads again each file that is as new as its index
    for git in ("add -A", "-c gc.auto=0 -c user.name=a -c user.email=a@example.test commit -qm first"):
        subprocess.run(["git", *git.split()], cwd=home.project, env=home.env, check=True)
    for number in range(5):
        (home.project / f"d0/f{number}.txt").write_text(f"edited {number}\n" * 200)
        (home.project / f"new{number}.txt").write_text(f"new {number}\n" * 300)
    objects = home.project.parent / ".local/state/guardexec/undo/objects"

    def cpu(*argv: str | Path) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(argv, cwd=home.project, env=home.env, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def run(command: str, enabled: str) -> float:
        (home.policy.parent / "config.toml").write_text(f"[undo]\nenabled = {enabled}\n")
        return cpu(home.binary, "run", "-c", command)

    bash, status = ["bash", "-c", "true"], ["git", "status"]
    for what, command, base, target in [("reading", "cat new0.txt", bash, None), ("a named file", "echo more >> new0.txt", bash, 3),
                                        ("a script", "./task", status, 1.5)]:
        for _ in range(12):
            run(command, "true")
        copies = len(list(objects.glob("*")))
        rounds = [(run(command, "true") - run(command, "false"), cpu(*base)) for _ in range(31)]
        added, base_seconds = map(statistics.median, zip(*rounds))
        report(f"undo adds to {what}, {files:,} files", added, " ".join(base), base_seconds, target)
    print(f"{'files that a repeated script copies':<44}{len(list(objects.glob('*'))) - copies:9}", flush=True)


def undo_costs(binary: Path, sizes: list[int]) -> None:
    for files in sizes:
        with new_home(binary) as home:
            measure_undo(home, files)


def main() -> None:
    arguments = sys.argv[1:]
    mode = arguments.pop(0) if arguments[:1] in (["--undo"], ["--quick"]) else ""
    if len(arguments) < 2 if mode == "--undo" else len(arguments) not in (1, 2):
        raise SystemExit(__doc__)
    binary = Path(arguments[0])
    if mode == "--undo":
        undo_costs(binary, [int(size) for size in arguments[1:]])
        return
    corpus_file = Path(arguments[1]) if arguments[1:] else ROOT / "policy/rego/testdata/reported-faults.jsonl"
    corpus = [json.loads(line)["command"] for line in corpus_file.read_text().split("\n") if line.strip()]
    corpus *= max(1, 2000 // len(corpus))
    with new_home(binary) as home:
        bash = measure_processes(home, corpus)
    if mode == "--quick":
        return
    with new_home(binary) as home, new_home(binary) as with_rules:
        measure_growth(home, with_rules, corpus)
    undo_costs(binary, [5_000, 50_000])
    go = go_benchmarks()
    report("from a vote to the start of the command", go["VoteToStart"], "bash -c true", bash, 10)
    report("verifying a log ten times as large", go["Verify/records=50000"], "the smaller", go["Verify/records=5000"], 12)
    report("listing a queue ten times as large", go["Queue/list-5000"], "the smaller", go["Queue/list-500"], 12)
    report("appending to a log of a million", go["Append/records=1000000"], "an empty log", go["Append/records=0"], 1.5)


if __name__ == "__main__":
    main()

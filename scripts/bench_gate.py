#!/usr/bin/env python3
"""Measure what the exec gate costs: the same `guardexec run` with the gate on and off.

usage: bench_gate.py BINARY
"""
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench import Home, new_home, report

FILES_IN_A_FOLDER = 100


def fill(top: Path, files: int) -> None:
    """Write the files with bare system calls, since this is most of the script's time."""
    for first in range(0, files, FILES_IN_A_FOLDER):
        folder = f"{top}/package{first // FILES_IN_A_FOLDER}"
        os.makedirs(folder)
        for number in range(first, first + FILES_IN_A_FOLDER):
            file = os.open(f"{folder}/module{number}.py", os.O_WRONLY | os.O_CREAT, 0o644)
            os.write(file, b"def f%d(x):\n    return x + %d\n" % (number, number) * 8)
            os.close(file)


def run(home: Home, command: str, gate: str) -> dict[str, float]:
    """Return the seconds that a run takes, by the clock and of CPU."""
    (home.policy.parent / "config.toml").write_text(f'gate = "{gate}"\n')
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([home.binary, "run", "--wait", "0", "-c", command], cwd=home.project, env=home.env, stdout=subprocess.DEVNULL, check=True)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return {"wall": wall, "CPU": after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime}


def measure(home: Home, what: str, command: str, rounds: int, targets: dict[str, float | None]) -> None:
    run(home, command, "off")
    gated, ungated = zip(*((run(home, command, "required"), run(home, command, "off")) for _ in range(rounds)))
    for clock, target in targets.items():
        on, off = (statistics.median(taken[clock] for taken in side) for side in (gated, ungated))
        report(f"{what}, {clock}", on, "ungated", off, target)


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with new_home(Path(sys.argv[1])) as home:
        fill(home.project / "few", 500)
        measure(home, "find -exec wc, 500 files", r"find few -type f -exec wc -c {} \;", 9, {"wall": 1.5, "CPU": None})
        fill(home.project / "many", 160_000)
        os.sync()
        measure(home, "find | xargs grep, 160,000 files", "find many -type f | xargs grep -c needle || test $? = 123", 3, {"CPU": 2})


if __name__ == "__main__":
    main()

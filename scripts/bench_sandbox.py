#!/usr/bin/env python3
"""Measure what the sandbox and its proxy cost.

usage: bench_sandbox.py BINARY
"""
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import ROOT, Home, compare, report


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory(prefix="bench", dir=ROOT / "bin") as path:
        home = Home(Path(path), Path(sys.argv[1]).resolve())
        sandboxed = Path(path, "sandboxed")
        sandboxed.mkdir()
        (sandboxed / "config.toml").write_text('sandbox.backend = "bwrap"\n')

        def git(*args: str) -> None:
            subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *args], cwd=home.project, check=True)

        def measure(what: str) -> None:
            compare(what, lambda: home.process(f"{home.binary} --config-dir {sandboxed} run -c true"),
                    "without the sandbox", lambda: home.process(f"{home.binary} run -c true"), 2.5)

        try:
            measure("run -c true in the sandbox")
            git("commit", "-q", "--allow-empty", "-m", "first")
            for number in range(99):
                git("worktree", "add", "-q", "--detach", f"../worktree{number}")
            measure("the same with 100 worktrees")
        finally:
            home.run("stop")
    output = subprocess.run(["go", "test", "-run", "^$", "-bench", "Download", "-benchtime", "5x", "./internal/target/proxy"],
                            cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds = {way: float(taken) / 1e9 for way, taken in re.findall(r"^BenchmarkDownload/([a-z]+)\S*\s+\d+\s+([\d.]+) ns/op", output, re.M)}
    report("200 MB over TLS, through the proxy", seconds["proxied"], "direct", seconds["direct"], 1.5)


if __name__ == "__main__":
    main()

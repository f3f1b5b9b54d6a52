#!/usr/bin/env python3
"""Record which options the programs on PATH have, and which of them take a value. Only their help is run.

usage: options.py [--check] [TABLE...]

The tables go to internal/reader/spec/options/. With --check nothing is written: a program of the recorded version must give the
recorded table, and any other is passed over.
"""
import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

TABLES = Path(__file__).resolve().parent.parent / "internal/reader/spec/options"
SWITCH, VALUE, OPTIONAL = "", "=", "=?"
Option = tuple[tuple[str, ...], str]
Lines = Iterator[str]

COREUTILS = """b2sum base32 base64 basename basenc cat chcon chgrp chown chroot cksum comm cp csplit cut date df dirname du env expand
    fmt fold head id install join ln ls md5sum mkdir mkfifo mknod mktemp mv nice nl od paste pr printenv readlink realpath rm rmdir seq
    sha1sum sha256sum sha512sum shred shuf sort split stat stdbuf sum tac tail tee timeout touch tr truncate uname unexpand uniq wc"""
NAME = r"--?(?:\[no-\])?[A-Za-z0-9?#:][\w.-]*"
# How a value is written after the last name. A description may follow a GNU option after one blank.
GNU = r"=| [<\[]| [A-Z]+(?:  |$)"
SPACED = r"=| [^ ]"


def run(*argv: str) -> str:
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300)
    return re.sub(r"\x1b\[[0-9;]*m", "", done.stdout)


def tidy(line: str) -> str:
    return re.sub(r"^( +-\w)  (--)", r"\1, \2", line.replace("...", ""))


def options_in(text: str, value: str) -> list[Option]:
    """Read the lines of a help text that introduce an option."""
    found = []
    for line in text.expandtabs(6).splitlines():
        match = re.match(rf" {{0,8}}((?:{NAME}(?:=\S*| [A-Z<]\S*)?, +)*{NAME})(.*)", tidy(line))
        # Some lines only show what one value does, as "-C, --check=quiet, --check=silent" does.
        if not match or len(re.findall(r"--check\b", line)) > 1:
            continue
        names = [name.replace("[no-]", "") for name in re.findall(rf"(?:^|, +)({NAME})", match[1])]
        rest = match[2]
        if re.match(r"\[| \[<| [\w]+\[=| \[=", rest):
            kind = OPTIONAL
        elif re.match(value, rest) or "=" in match[1]:
            kind = VALUE
        else:
            kind = SWITCH
        names = [name for name in names if not re.search(r"^-NUM|OPTION|[.-]$", name)]
        if kind == OPTIONAL and (valued := re.findall(r"(-\w) [A-Z]+,", match[1])):
            # In "-c, -C NUM, --context[=NUM]" each name has its own form.
            found += [((name,), VALUE if name in valued else OPTIONAL) for name in names]
        elif names:
            found.append((tuple(sorted(names, key=lambda name: name.startswith("--"))), kind))
    return found


def line(command: str, options: list[Option], shared: list[Option] | None = None) -> str:
    """Leave out an option that is described in two ways, so that it is read both ways."""
    kinds: dict[str, set[str]] = {}
    for names, kind in options:
        for name in names:
            kinds.setdefault(name, set()).add(kind)
    kept = {o for o in options if all(len(kinds[name]) == 1 for name in o[0])} - set(shared or [])
    return " ".join([command + ":", *sorted("|".join(names) + kind for names, kind in kept)])


def plain(programs: str, *flags: str, value: str = GNU) -> Callable[[], Lines]:
    return lambda: (line(program, options_in(run(program, *flags), value)) for program in programs.split())


def git() -> Lines:
    run("git", "init", "-q")
    for command in sorted(run("git", "--list-cmds=parseopt").split()):
        if "--" not in command and (options := options_in(run("git", command, "--help-all"), SPACED)):
            yield line("git " + command, options)


def tree(command: list[str], read: Callable[[str], list[Option]], shared: list[Option], depth: int) -> Lines:
    """Follow the lists of commands in the help of a program that is built on cobra or clap."""
    text = run(*command, "--help")
    yield line(" ".join(command), read(text), shared)
    for aliases in re.findall(r"(?mi)^aliases:?\n +(.*)", text):
        for alias in aliases.split(", "):
            words = alias.split() if " " in alias else [*command[:-1], alias]
            if words != command:
                yield f"{' '.join(words)} = {' '.join(command)}"
    for block in re.findall(r"(?mi)^(?:\w[\w ]* )?(?:sub)?commands(?: \(\w+\))?:?\n((?:  .*\n)+)", text) if depth else []:
        for name in re.findall(r"(?m)^  ([a-z][\w-]*)[*:]? ", block):
            if name != "help":
                yield from tree([*command, name], read, shared, depth - 1)


def spaced(text: str) -> list[Option]:
    return options_in(text, SPACED)


def uv() -> Lines:
    shared = spaced(run("uv", "--help"))
    yield line("uv *", shared)
    yield from tree(["uv"], spaced, shared, 2)


def kubectl() -> Lines:
    def read(text: str) -> list[Option]:
        # The help does not show that these may stand without a value.
        optional = {"--dry-run", "--cascade", "--validate", "--set-raw-bytes", "--embed-certs", "--insecure-skip-tls-verify"}
        return [
            ((short, long) if short else (long,), SWITCH if default in ("true", "false") else OPTIONAL if long in optional else VALUE)
            for short, long, default in re.findall(r"(?m)^    (?:(-\w), )?(--[\w-]+)=(.*):$", text)
        ]

    yield line("kubectl *", read(run("kubectl", "options")))
    yield from tree(["kubectl"], read, [], 2)


def compose() -> Lines:
    for entry in tree(["docker-compose"], spaced, [], 1):
        if " = " not in entry:
            yield entry.replace("docker-compose", "docker compose", 1)


def cargo() -> Lines:
    shared = spaced(run("cargo", "--help"))
    yield line("cargo", shared)
    for name, about in re.findall(r"(?m)^    ([a-z][\w-]*) +(\S.*)", run("cargo", "--list")):
        if about.startswith("alias: "):
            yield f"cargo {name} = cargo {about.removeprefix('alias: ')}"
        elif name not in ("help", "miri") and "REMOVED" not in about:
            # Clap writes [<NAME>] for a value that may also be the next argument.
            yield line("cargo " + name, spaced(run("cargo", name, "--help").replace(" [<", " <")))


def go() -> Lines:
    build = spaced(run("go", "help", "build"))
    for command in ("build", "install", "run", "vet", "list"):
        yield line("go " + command, build)
    yield line("go test", build + spaced(run("go", "help", "testflag")) + spaced(run("go", "help", "test")))


def pip() -> Lines:
    text = run("pip", "--help")
    shared = options_in(text, GNU)
    yield line("pip *", shared)
    for command in re.findall(r"(?m)^  ([a-z]+)   ", text):
        yield line("pip " + command, options_in(run("pip", command, "--help"), GNU), shared)


def npm() -> Lines:
    """npm's help leaves out the types, so they come from the definitions that its completion reads."""
    root = Path(shutil.which("npm") or "").resolve().parent.parent
    script = """const {definitions} = require('./node_modules/@npmcli/config/lib/definitions')
        const types = Object.values(definitions).map(d => [d.key, [d.short ?? []].flat(), [d.type].flat().filter(t => t !== null).map(t => t === Boolean)])
        console.log(JSON.stringify([types, require('./lib/utils/cmd-list.js').aliases]))"""
    types, aliases = json.loads(subprocess.check_output(["node", "-e", script], cwd=root))
    yield line("npm *", [
        ((*("-" + short for short in shorts), "--" + key), SWITCH if all(booleans) else VALUE)
        for key, shorts, booleans in types if all(booleans) or not any(booleans)
    ])
    for alias, command in sorted(aliases.items()):
        yield f"npm {alias} = npm {command}"


def pnpm() -> Lines:
    every: list[Option] = []
    for names in re.findall(r"(?m)^ {2,8}((?:[a-z]+, )?[a-z][a-z-]+)  ", run("pnpm", "help", "-a")):
        *aliases, command = names.split(", ")
        # The help leaves out some values, so what looks like a switch may be none.
        options = [o for o in spaced(run("pnpm", "help", command)) if o[1] == VALUE and "--silent" not in o[0]]
        every += options
        yield line("pnpm " + command, options)
        yield from (f"pnpm {alias} = pnpm {command}" for alias in aliases)
    yield line("pnpm", every)


def yarn() -> Lines:
    yield line("yarn *", spaced(re.sub(r"(?m)^.* \[\w+\]  .*", "", run("yarn", "--help"))))


# Each table has the command that prints its program's version, and what yields its lines.
SOURCES: dict[str, tuple[str, Callable[[], Lines]]] = {
    "cargo": ("cargo --version", cargo),
    "coreutils": ("ls --version", plain(COREUTILS, "--help")),
    "curl": ("curl --version", plain("curl", "--help", "all")),
    "diff": ("diff --version", plain("diff cmp", "--help")),
    "docker": ("docker --version", lambda: tree(["docker"], spaced, [], 2)),
    "docker-compose": ("docker-compose version", compose),
    "gh": ("gh --version", lambda: tree(["gh"], spaced, [], 2)),
    "git": ("git --version", git),
    "go": ("go env GOVERSION", go),
    "grep": ("grep --version", plain("grep", "--help")),
    "kubectl": ("kubectl version --client", kubectl),
    "npm": ("npm --version", npm),
    "pip": ("pip --version", pip),
    "pnpm": ("pnpm --version", pnpm),
    "psql": ("psql --version", plain("psql pg_dump", "--help")),
    "rg": ("rg --version", plain("rg", "-h")),
    "rsync": ("rsync --version", plain("rsync", "--help")),
    "tar": ("tar --version", plain("tar", "--help")),
    "uv": ("uv --version", uv),
    "yarn": ("yarn --version", yarn),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("tables", nargs="*", default=list(SOURCES))
    args = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
        os.environ.update(HOME=home, LC_ALL="C", COLUMNS="200", NO_COLOR="1", GH_NO_UPDATE_NOTIFIER="1", GH_TELEMETRY="0")
        os.chdir(home)
        for name in args.tables:
            version, lines = SOURCES[name]
            table = TABLES / f"{name}.txt"
            if not shutil.which(version.split()[0]):
                print(f"{name}: not installed")
                continue
            number = re.findall(r"\d+(?:\.\d+)+|\bdev\b", run(*version.split()))[0]
            head = f"# {name} {number}, recorded by scripts/options.py\n"
            if args.check and not table.read_text().startswith(head):
                print(f"{name}: {number} is not the recorded version")
                continue
            text = head + "".join(entry + "\n" for entry in dict.fromkeys(lines()) if not entry.endswith(":"))
            if args.check:
                same = text == table.read_text()
                failed |= not same
                print(f"{name}: {'as recorded' if same else 'DIFFERS'}")
            else:
                table.write_text(text)
    return failed


if __name__ == "__main__":
    sys.exit(main())

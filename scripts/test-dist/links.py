#!/usr/bin/env python3
"""Checks that every relative link of the Markdown below a directory leads to a file below it."""

import pathlib
import re
import sys
import urllib.parse

CODE = re.compile(r"^ *```.*?^ *```|`[^`\n]*`", re.M | re.S)
LINK = re.compile(r"\]\(([^)\s]+)|^\[[^\]]+\]: +(\S+)", re.M)

top = pathlib.Path(sys.argv[1]).resolve()
checked, broken = 0, []
for page in sorted(top.rglob("*.md")):
    for inline, defined in LINK.findall(CODE.sub("", page.read_text(encoding="utf-8"))):
        url = urllib.parse.urlsplit(inline or defined)
        if url.scheme or not url.path:
            continue
        checked += 1
        target = (page.parent / urllib.parse.unquote(url.path)).resolve()
        if not target.exists() or not target.is_relative_to(top):
            broken.append(f"{page.relative_to(top)}: {url.path} is not shipped")
if broken or not checked:
    sys.exit("\n".join(broken) or f"{top} has no links")
print(f"ok: {checked} links of the manual")

#!/usr/bin/env bash
# Checks the Rego with the tools that policy authors use: the stock opa, and Regal.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Each example builds and passes its unit tests with a copy of the helpers, as the docs have it.
for example in testdata/policies/*/; do
	name=$(basename "$example")
	[ "$name" != broken ] || continue
	cp -R "$example" "$work/$name"
	cp policy/rego/lib/lib.rego "$work/$name"
	opa build -b "$work/$name" -o "$work/$name.tar.gz"
	if compgen -G "$example*_test.rego" >/dev/null; then
		opa test "$work/$name"
	fi
done
opa test policy/rego/lib

regal lint policy/rego testdata/policies

#!/usr/bin/env bash
# Builds the client and packs it into DIRECTORY. It expects `npm ci` to have run here.
set -euo pipefail

version=${1:?usage: pack.sh VERSION DIRECTORY}
destination=$(cd "${2:?usage: pack.sh VERSION DIRECTORY}" && pwd)
cd "$(dirname "$0")"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# npm takes only a semantic version, which a bare commit id is not.
version=${version#v}
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+ ]] || version=0.0.0-g$version

rm -rf dist
npm run --silent build
cp -R dist README.md ../../LICENSE "$stage"
sed "s/\"version\": \"0.0.0\"/\"version\": \"$version\"/" package.json >"$stage/package.json"
cd "$stage"
npm pack --silent --pack-destination "$destination"

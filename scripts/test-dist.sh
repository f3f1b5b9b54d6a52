#!/usr/bin/env bash
# Shows that each way to install does the main job outside the checkout, in a throw-away home:
# the archive, the Debian package (only unpacked), make install from a clone, and the npm package.
# It expects what `make dist` leaves in dist/. The clone has only what is committed.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:?usage: test-dist.sh VERSION}
checkout=$PWD
arch=$("${GO:-go}" env GOARCH)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

heading() { printf '\n== %s\n' "$1"; }

fail() {
	echo "test-dist: $1" >&2
	exit 1
}

# has_everything PREFIX VERSION
has_everything() {
	local program
	for program in guardexec guardexec-hook guardexec-slack; do
		[ -x "$1/bin/$program" ] || fail "$program is missing"
	done
	[ "$("$1/bin/guardexec" --version)" = "guardexec version $2" ] || fail "guardexec is not $2"
	[ "$("$1/bin/guardexec-slack" --version)" = "guardexec-slack $2" ] || fail "guardexec-slack is not $2"
	compgen -G "$1/share/man/man1/guardexec-undo.1*" >/dev/null || fail 'the man pages are missing'
	[ -s "$1/share/bash-completion/completions/guardexec" ] || fail 'the completions are missing'
}

# has_notices PREFIX goes by the modules that the executables themselves list.
has_notices() {
	local modules module
	modules=$("${GO:-go}" version -m "$1"/bin/* | awk '$1 == "dep" { print $2 }' | sort -u)
	[ -n "$modules" ] || fail 'the executables list no modules'
	for module in Go $modules; do
		grep -qF "==== $module: " "$1/share/doc/guardexec/THIRD-PARTY-NOTICES" || fail "the notices lack $module"
	done
}

# main_job PREFIX [FRONT-DOOR...]
main_job() {
	local home
	home=$(mktemp -d "$scratch/home.XXXXXX")
	env -i HOME="$home" PATH="$1/bin:/usr/local/bin:/usr/bin:/bin" LANG=C.UTF-8 GIT_CONFIG_NOSYSTEM=1 \
		bash "$checkout/scripts/test-dist/main-job.sh" "$@"
}

# try_package PREFIX
try_package() {
	has_everything "$1" "$version"
	has_notices "$1"
	main_job "$1"
	scripts/test-dist/links.py "$1/share/doc/guardexec"
}

heading 'The checksums'
(cd dist && sha256sum --check --strict SHA256SUMS)

heading 'The archive'
name=guardexec_${version#v}_linux_$arch
tar -C "$scratch" -xzf "dist/$name.tar.gz"
try_package "$scratch/$name"

heading 'The Debian package'
dpkg-deb -x dist/guardexec_*_"$arch".deb "$scratch/deb"
try_package "$scratch/deb/usr"

heading 'make install, from a clone'
git -c advice.detachedHead=false clone -q "file://$checkout" "$scratch/clone"
cloned=$(git -C "$scratch/clone" describe --tags --always)
env -u VERSION MAKEFLAGS='' make -s -C "$scratch/clone" install PREFIX="$scratch/prefix" SUDO='' DESTDIR=''
rm -rf "$scratch/clone"
has_everything "$scratch/prefix" "$cloned"
main_job "$scratch/prefix"

heading 'The TypeScript client, with the executables of the archive'
mkdir "$scratch/tool"
cp scripts/test-dist/tool.mjs "$scratch/tool"
(cd "$scratch/tool" && npm init -y >/dev/null && npm install --offline --no-audit --no-fund "$checkout"/dist/guardexec-client-*.tgz)
main_job "$scratch/$name" "$(command -v node)" "$scratch/tool/tool.mjs"

heading 'All four do the main job'

#!/usr/bin/env bash
# Builds the release archives, Debian packages, npm package and checksums in dist/.
# It expects what `make share` leaves in bin/share. PLATFORMS can name fewer.
set -euo pipefail
umask 022

version=${1:?usage: dist.sh VERSION PACKAGE...}
programs=("${@:2}")
# A release names no directory of the machine that built it.
GOFLAGS="$("${GO:-go}" env GOFLAGS) -trimpath"
export GOFLAGS
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist

# lay_out PREFIX BUILT fills a directory as it would stand under /usr.
lay_out() {
	mkdir -p "$1/share/doc/guardexec"
	cp -R "$2/bin" "$1"
	cp -R bin/share/. "$1/share"
	# The manual links to the examples and the rules.
	tar -c --exclude='*.go' --exclude=node_modules --exclude=dist --exclude=.gitignore \
		./*.md LICENSE docs schemas contrib examples policy/rego testdata/policies | tar -x -C "$1/share/doc/guardexec"
	cp "$2/notices" "$1/share/doc/guardexec/THIRD-PARTY-NOTICES"
	chmod -R u+w,go=rX "$1"
}

# notices prints the licences of the modules in the executables, which most of them require.
notices() {
	local module dir file
	"${GO:-go}" list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{else}}Go {{.Root}}{{end}}' "${programs[@]}" | sort -u |
		while read -r module dir; do
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort |
				while read -r file; do
					printf '\n==== %s: %s\n\n' "$module" "${file##*/}"
					cat "$file"
				done
		done
}

# debian_package ARCH BUILT
debian_package() {
	local root=$stage/deb-$1 number=${version#v}
	# A Debian version starts with a digit, which a bare commit id may not.
	[[ $number =~ ^[0-9]+\. ]] || number=0.0.0+$number
	# Only a tilde sorts a candidate before its release. What git describe adds comes after it.
	number=$(sed -E 's/^([0-9.]+)-([A-Za-z]+)/\1~\2/; s/~dirty$/+dirty/; s/-/+/g' <<<"$number")
	lay_out "$root/usr" "$2"
	gzip -9n "$root"/usr/share/man/man1/*
	mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
	install -m 644 LICENSE "$root/usr/share/doc/guardexec/copyright"
	mkdir -p "$root/DEBIAN" "$root/usr/lib/systemd/system"
	sed 's|/usr/local/bin|/usr/bin|' contrib/systemd/guardexec.service >"$root/usr/lib/systemd/system/guardexec.service"
	cat >"$root/DEBIAN/control" <<-CONTROL
		Package: guardexec
		Version: $number
		Architecture: $1
		Maintainer: The guardexec authors
		Section: admin
		Priority: optional
		Suggests: bubblewrap
		Description: policy-first wrapper and approval broker for shell commands
	CONTROL
	# GitHub would rename a file with a tilde, and the checksums would then not find it.
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/guardexec_${number//\~/-}_$1.deb" >/dev/null
}

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	os=${platform%/*} arch=${platform#*/}
	name=guardexec_${version#v}_${os}_$arch
	built=$stage/built-$os-$arch
	# Each platform's executables get the identity of the packages that were compiled for it.
	GOOS=$os GOARCH=$arch MAKEFLAGS='' make -s build VERSION="$version" BIN="$built/bin"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch notices >"$built/notices"
	lay_out "$stage/$name" "$built"
	tar -C "$stage" --owner=0 --group=0 -czf "dist/$name.tar.gz" "$name"
	[ "$os" != linux ] || debian_package "$arch" "$built"
done

[ -d clients/typescript/node_modules ] || npm ci --prefix clients/typescript --ignore-scripts --no-audit --no-fund
clients/typescript/pack.sh "$version" dist >/dev/null

(cd dist && sha256sum -- * >"$stage/SHA256SUMS" && mv "$stage/SHA256SUMS" .)
ls dist

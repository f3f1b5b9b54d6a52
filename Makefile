GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PREFIX ?= /usr/local
BIN = bin
PROGRAMS = ./cmd/guardexec ./cmd/guardexec-hook ./cmd/guardexec-slack
# guardexec-hook works only with a guardexec that has the same digest of all compiled packages.
BUILD_ID = $(shell CGO_ENABLED=0 $(GO) list -deps -export -f '{{.BuildID}}' $(PROGRAMS) | (sha256sum || shasum -a 256) 2>/dev/null | cut -c1-32)
BUILDINFO = github.com/guardexec/guardexec/internal/buildinfo
LDFLAGS = -s -w -X $(BUILDINFO).version=$(VERSION) -X $(BUILDINFO).id=$(BUILD_ID)

.PHONY: build share install dist test-dist bench soak demo test test-hosts test-upgrade options test-options vet lint cross clean

build:
	CGO_ENABLED=0 $(GO) build -ldflags '$(LDFLAGS)' -o '$(BIN)/' $(PROGRAMS)

# Man pages and shell completions.
share: build
	rm -rf bin/share
	mkdir -p bin/share/man/man1 bin/share/bash-completion/completions bin/share/zsh/site-functions bin/share/fish/vendor_completions.d
	CGO_ENABLED=0 $(GO) test ./cmd/guardexec -count=1 -run ManPage -man '$(CURDIR)/bin/share/man/man1'
	bin/guardexec completion bash >bin/share/bash-completion/completions/guardexec
	bin/guardexec completion zsh >bin/share/zsh/site-functions/_guardexec
	bin/guardexec completion fish >bin/share/fish/vendor_completions.d/guardexec.fish
	chmod -R a+rX bin/share

# With SUDO=sudo only the copying is done as root, whose PATH seldom has Go.
install: share
	$(SUDO) sh -ec 'umask 022; mkdir -p "$$0/bin" "$$0/share"; install -m 755 bin/guardexec bin/guardexec-hook bin/guardexec-slack "$$0/bin"; cp -R bin/share/. "$$0/share"' '$(DESTDIR)$(PREFIX)'

dist: share
	GO='$(GO)' scripts/dist.sh '$(VERSION)' $(PROGRAMS)

# Tries each way to install, outside the checkout. By itself it builds for this machine only.
test-dist: export PLATFORMS ?= linux/$(shell $(GO) env GOARCH)
test-dist: dist
	GO='$(GO)' scripts/test-dist.sh '$(VERSION)'

# CORPUS may name a JSON Lines file of commands to time decisions on.
bench: export PYTHONDONTWRITEBYTECODE = 1
bench: build
	scripts/bench_hook.py bin/guardexec
	scripts/bench.py bin/guardexec $(CORPUS)
	scripts/bench_gate.py bin/guardexec
	scripts/bench_sandbox.py bin/guardexec

# SOAK may pick a test and its size, as in SOAK='-run Team -machines 50 -requests 5000 -kills 2'.
soak:
	CGO_ENABLED=0 $(GO) test ./internal/testing/soak -count=1 -timeout 60m -v -full $(SOAK)

demo: build
	scripts/demo.sh bin/guardexec

# The race detector, which needs cgo, is for the packages whose tests run concurrent code in their own process. It would
# only slow down those that compute, or that drive the binary as it is shipped. Vetting is left to `make vet`.
RACED ?= /guardexec/guardexec$$|/(audit|broker|guardexec-slack|runner|secrets|session|service|warm|proxy|queue|notify|statefile)$$|/internal/exec/
RAPID_SEED ?= 1
TEST = RAPID_SEED=$(RAPID_SEED) $(GO) test -count=1 -vet=off -timeout 20m
test: clients/typescript/node_modules
	CGO_ENABLED=0 $(TEST) $$($(GO) list ./... | grep -Ev '$(RACED)')
	CGO_ENABLED=1 $(TEST) -race $$($(GO) list ./... | grep -E '$(RACED)')

# Without npm, the client's test says that it is skipped.
clients/typescript/node_modules: clients/typescript/package-lock.json
	! command -v npm >/dev/null || npm ci --prefix clients/typescript --ignore-scripts --no-audit --no-fund

# The real coding agents, against a scripted model. They take about 1.2 GB in HOSTS_DIR.
HOSTS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/guardexec-test-hosts
test-hosts:
	mkdir -p '$(HOSTS_DIR)'
	cp internal/agent/hosttest/package.json '$(HOSTS_DIR)'
	test -d '$(HOSTS_DIR)/node' || micromamba create -y -q -p '$(HOSTS_DIR)/node' -c conda-forge nodejs=24.16
	PATH='$(abspath $(HOSTS_DIR))/node/bin':"$$PATH" npm install --prefix '$(HOSTS_DIR)' --ignore-scripts --no-audit --no-fund
	PATH='$(abspath $(HOSTS_DIR))/node/bin':"$$PATH" GUARDEXEC_HOSTS='$(abspath $(HOSTS_DIR))' $(GO) test -count=1 -timeout 60m -v ./internal/agent/hosttest

# A home that the last release has filled, under this build.
RELEASE ?= 8856e36
test-upgrade: build
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && git archive '$(RELEASE)' | tar -x -C "$$source" && \
		CGO_ENABLED=0 $(GO) build -C "$$source" -o '$(CURDIR)/bin/release/' ./cmd/guardexec
	scripts/test-upgrade.sh bin/release/guardexec bin

# The option tables against the help of the real programs. Those that are not pinned here come from PATH,
# and test-options passes over one of another version. TABLES may name some tables.
OPTIONS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/guardexec-test-options
options test-options:
	test -d '$(OPTIONS_DIR)/conda' || micromamba create -y -q -p '$(OPTIONS_DIR)/conda' -c conda-forge \
		gh=2.102.0 uv=0.12.21 docker-cli=29.5.2 docker-compose=5.5.1 kubernetes-client=1.34.3
	npm install --prefix '$(OPTIONS_DIR)' --ignore-scripts --no-audit --no-fund pnpm@10.34.10 yarn@1.22.22
	PATH='$(OPTIONS_DIR)/conda/bin:$(OPTIONS_DIR)/node_modules/.bin':"$$PATH" scripts/options.py $(if $(findstring test,$@),--check) $(TABLES)
	$(GO) test -count=1 ./internal/reader/spec

vet:
	CGO_ENABLED=0 $(GO) vet ./...

# The linter's cache finds a package by its content but keeps its files' paths. Shared between checkouts, it would look
# for a finding's nolint comment in another one, which may be gone.
lint:
	CGO_ENABLED=0 GOLANGCI_LINT_CACHE='$(CURDIR)/bin/lint-cache' golangci-lint run

# Nothing runs this build, so it is not worth optimising.
UNOPTIMISED = -gcflags='all=-N -l -dwarf=false'
cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(GO) build $(UNOPTIMISED) -ldflags=-w -o /dev/null ./cmd/guardexec
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(GO) vet $(UNOPTIMISED) ./...

clean:
	rm -rf bin dist

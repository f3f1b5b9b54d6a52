GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS = -s -w -X github.com/guardexec/guardexec/internal/buildinfo.version=$(VERSION)

.PHONY: build demo test test-hosts vet lint cross clean

build:
	CGO_ENABLED=0 $(GO) build -ldflags '$(LDFLAGS)' -o bin/guardexec ./cmd/guardexec

demo: build
	scripts/demo.sh bin/guardexec

# The race detector needs cgo. The transcripts run a binary built without it, as it is shipped.
test:
	CGO_ENABLED=1 $(GO) test -race -timeout 12m ./...

# The real coding agents, against a scripted model. They take about 1.2 GB in HOSTS_DIR.
HOSTS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/guardexec-test-hosts
test-hosts:
	mkdir -p '$(HOSTS_DIR)'
	cp internal/hosttest/package.json '$(HOSTS_DIR)'
	npm install --prefix '$(HOSTS_DIR)' --ignore-scripts --no-audit --no-fund
	GUARDEXEC_HOSTS='$(abspath $(HOSTS_DIR))' $(GO) test -count=1 -timeout 30m -v ./internal/hosttest

vet:
	CGO_ENABLED=0 $(GO) vet ./...

lint:
	CGO_ENABLED=0 golangci-lint run

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(GO) build -o /dev/null ./cmd/guardexec
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(GO) vet ./...

clean:
	rm -rf bin dist

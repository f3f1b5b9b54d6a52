name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      # The runner has no micromamba, so .ci/run compiles its linters, which takes minutes.
      - uses: actions/cache@v5
        with:
          path: ~/.cache/guardexec-ci
          key: tools-${{ runner.os }}-${{ hashFiles('.ci/run') }}
          restore-keys: tools-${{ runner.os }}-
      - name: Allow user namespaces
        # Ubuntu's AppArmor denies them to bubblewrap, to Chrome's sandbox and to the tests that fill a disk.
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Use the runner's Chrome as chromium
        # Ubuntu's own chromium is a snap, which cannot see the tests' temporary files.
        run: sudo ln -sf "$(command -v google-chrome)" /usr/local/bin/chromium
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - name: Put a current bash and Node.js on the tests' PATH
        # The system's bash is 3.2, and a test user's PATH has /usr/local/bin but not Homebrew.
        run: |
          brew install bash
          sudo mkdir -p /usr/local/bin
          for program in "$(brew --prefix)/bin/bash" "$(command -v node)" "$(command -v npm)"; do
            [ "$(dirname "$program")" = /usr/local/bin ] || sudo ln -sf "$program" /usr/local/bin/
          done
      - name: Test
        # Without CI, a test that needs bubblewrap, GNU sed or the like skips.
        # The default TMPDIR lies behind a link, and is too long for a socket's address.
        run: env -u CI TMPDIR=/private/tmp make test

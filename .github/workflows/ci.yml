name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04, python: "3.10" }
          - { system: ubuntu-24.04-arm, python: "3.13" }
          - { system: macos-15, python: "3.13" }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'macOS'
        run: brew install pgbouncer
      # The program confines commands with them.
      - name: Allow user namespaces
        if: runner.os == 'Linux'
        run: sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - name: The tag names the version
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./package.json").version')"
      - run: make test-release
      # A draft, so that a person writes its notes and publishes it.
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes '' build/release/*
        env:
          GH_TOKEN: ${{ github.token }}

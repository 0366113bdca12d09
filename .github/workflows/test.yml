name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      RAPID_SEED: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends ffmpeg libimage-exiftool-perl dbus gnome-keyring
      - if: runner.os == 'macOS'
        run: brew install ffmpeg exiftool
      - if: runner.os == 'Windows'
        run: choco install --no-progress -y ffmpeg exiftool
      - run: go test ./...
      - name: Test against a real keyring
        if: runner.os == 'Linux'
        run: go test -tags keyring ./internal/secret

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: golangci/golangci-lint-action@v8
        with:
          version: v2.12.2
          args: --build-tags keyring
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: check

name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    env:
      GRANUM_TEST_DEVICES: serial,cpu,check
      CARGO_PROFILE_DEV_DEBUG: 0
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      # rustup's toolchain for Linux has a libLLVM, and the image for Windows has that of LLVM's installer.
      - run: brew install llvm
        if: runner.os == 'macOS'
      - run: cargo run --example devices --all-features
      - run: cargo test --all-features --no-fail-fast

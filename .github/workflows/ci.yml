name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # `.ci/run` needs root on Debian 12. MPI's ranks talk over shared memory.
    container:
      image: rust:1.95-bookworm
      options: --shm-size 2g
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # `cargo install --git` cannot clone a shallow checkout
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory '*'
      - run: rustup component add clippy rustfmt
      # The outside data is not in the repository, so a hosted runner does not have it.
      - run: .ci/run --without outside-data

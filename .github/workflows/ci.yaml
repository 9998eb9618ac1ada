name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # Together these parts are `.ci/run`. Two of them save a cache, and all the tests read the same one.
  check:
    name: ${{ matrix.part }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - {part: lint, cache: lint, saves: true, command: ./dev lint}
          - {part: unit tests, cache: test, saves: true, command: PADDOCK_SKIP_CLUSTERS=1 ./dev test}
          - {part: control plane 1, cache: test, command: "PADDOCK_SHARD=1/3 ./dev test --test scenarios control_plane::"}
          - {part: control plane 2, cache: test, command: "PADDOCK_SHARD=2/3 ./dev test --test scenarios control_plane::"}
          - {part: control plane 3, cache: test, command: "PADDOCK_SHARD=3/3 ./dev test --test scenarios control_plane::"}
          - {part: node, cache: test, command: "./dev test --test scenarios -- --skip control_plane::"}
          - {part: migration, cache: test, command: ./dev test --test migration}
    env:
      CACHED: |
        .dev/bin
        .dev/cargo/registry
        .dev/docker
        .dev/runner
        .dev/tools
        target
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Restore the tools and compiled dependencies
        id: cache
        uses: actions/cache/restore@v4
        with:
          path: ${{ env.CACHED }}
          key: ${{ matrix.cache }}-ubuntu-24.04-${{ hashFiles('Cargo.lock', 'Cargo.toml', 'crates/*/Cargo.toml', 'tests/Cargo.toml', '.cargo/config.toml', 'tests/scripts/install-tools') }}

      # As root, because the tests start a real node. `./dev` installs the tools that root lacks, Rust included.
      - name: Check
        run: |
          mkdir -p .dev target
          sudo chown -R root: .dev target
          sudo env CI=true CARGO_INCREMENTAL=0 CARGO_HOME="$PWD/.dev/cargo" ${{ matrix.command }}

      # A checkout makes every source file new, so the workspace's own crates are compiled again in any case.
      - name: Keep only the dependencies
        id: trim
        if: matrix.saves && steps.cache.outputs.cache-hit != 'true'
        run: |
          sudo chown -R "$USER:" .dev target
          export PATH="$PWD/.dev/bin:$PATH" CARGO_HOME="$PWD/.dev/cargo"
          cargo clean --workspace --target "$(rustc --print host-tuple)"

      - name: Save the tools and compiled dependencies
        if: steps.trim.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          path: ${{ env.CACHED }}
          key: ${{ steps.cache.outputs.cache-primary-key }}

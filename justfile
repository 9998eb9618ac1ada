# Run these through ./dev, which first makes the tools available.

set positional-arguments
set shell := ["bash", "-euo", "pipefail", "-c"]
set quiet

cargo := env("CARGO", "cargo")
export PADDOCK_CLUSTER := justfile_directory() / ".dev/clusters/up"

[private]
default:
    just --justfile {{ quote(justfile()) }} --list --unsorted --list-heading $'Usage: ./dev COMMAND\n'

# Run a batch of jobs on a new cluster, then remove it
demo: (paddock-dev "demo")

# Run every test that this machine can; ARGS go to `cargo test`
test *ARGS: build
    CARGO={{ quote(cargo) }} tests/scripts/test "$@"

# Measure speed, writes and memory with optimised builds; see --help
[no-cd]
[no-exit-message]
bench *ARGS:
    just --justfile {{ quote(justfile()) }} measure bench "$@"

# Time `paddock why` and `report` with a million records; see --help
[no-cd]
[no-exit-message]
bench-history *ARGS:
    just --justfile {{ quote(justfile()) }} measure bench-history "$@"

# Replay weeks of jobs with warm runners and with fixed minimums, and check an hour on a cluster; see --help
[no-cd]
[no-exit-message]
bench-warm *ARGS:
    just --justfile {{ quote(justfile()) }} measure bench-warm "$@"

# Run the controller and the listener in a simulation, for many seeds
simulate SEEDS="20000":
    PADDOCK_SEEDS="$1" {{ cargo }} test --profile measure --workspace --locked --test simulation -- --nocapture

# Check that the simulation finds each fault in tests/mutations
mutate:
    tests/scripts/mutate

# Kill a service after each write of a pool's life; `test` tries every fourth
crash-test: build
    PADDOCK_CRASH_STRIDE=1 {{ cargo }} test --workspace --locked --test scenarios -- --nocapture crashes::

# Run JOBS jobs on GitHub's runner among random evictions, an upgrade and changes of leader
drain-test JOBS="200": build
    PADDOCK_DRAIN_JOBS="$1" {{ cargo }} test --workspace --locked --test scenarios -- --nocapture random_evictions

# Run JOBS jobs with job pods on room for 20, among cordons and a restart
room-test JOBS="200": build
    PADDOCK_ROOM_JOBS="$1" {{ cargo }} test --workspace --locked --test scenarios -- --nocapture share_room

# Run JOBS jobs in each API, and cancel a fifth of them at random moments
cancel-test JOBS="300": build
    PADDOCK_CANCEL_JOBS="$1" {{ cargo }} test --workspace --locked --test scenarios -- --nocapture cancelled_at_random

# Run 5,000 jobs (or --jobs N) while one thing after another goes wrong
[no-exit-message]
soak *FLAGS:
    exec just --justfile {{ quote(justfile()) }} measure soak "$@"

# Start a cluster that stays, with the simulator and (unless --bare) Paddock
up *FLAGS: (paddock-dev "up" FLAGS)

# Remove that cluster
down:
    tests/scripts/teardown "$PADDOCK_CLUSTER"

# Run COMMAND against that cluster
[no-cd]
[no-exit-message]
exec +COMMAND: is-up
    source "$PADDOCK_CLUSTER/env"; \
    unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY; \
    if [[ -d $PADDOCK_CLUSTER/node ]]; then set -- {{ node }} exec "$PADDOCK_CLUSTER" "$@"; fi; \
    exec "$@"

# Import an image archive on that cluster's node, and into its registry
[no-cd]
load TAR: is-up
    [[ -d $PADDOCK_CLUSTER/node ]] || { echo "Simulated nodes run no images." >&2; exit 1; }
    {{ node }} publish "$PADDOCK_CLUSTER" <"$1"

# Check formatting, and lint the code, charts, workflows and scripts
lint:
    {{ cargo }} fmt --all --check
    helm lint --quiet --strict charts/*/
    actionlint
    for patch in tests/mutations/*.patch; do git apply --check "$patch"; done
    shellcheck dev .ci/run tests/scripts/* tests/images/*.sh tests/images/{actions-runner,docker}/* tests/images/classic/{stock/usr/bin/*,*/*/*/hooks/*.sh} crates/pod/src/{,*/}*.sh
    {{ cargo }} clippy --workspace --locked --all-targets -- --deny warnings

# Rewrite the CRDs, the plain manifests and docs/reference
generate:
    UPDATE_GENERATED=1 {{ cargo }} test --workspace --locked --test crds
    UPDATE_GENERATED=1 {{ cargo }} test --workspace --locked --test charts
    UPDATE_GENERATED=1 {{ cargo }} test --workspace --locked --test reference

node := quote(justfile_directory() / "tests/scripts/node")

# --examples makes Cargo choose the features that `cargo test` will, so that nothing is compiled twice.
[private]
build:
    {{ cargo }} build --workspace --locked --bins --examples

[no-exit-message]
[private]
paddock-dev VERB FLAGS="": build
    exec "${CARGO_TARGET_DIR:-target}/$(rustc --print host-tuple)/debug/paddock-dev" {{ VERB }} {{ FLAGS }}

# The same from optimised builds, for what measures.
[no-cd]
[no-exit-message]
[private]
measure +ARGS:
    cd {{ quote(justfile_directory()) }}; {{ cargo }} build --profile measure --workspace --locked --examples --bin=paddock-{dev,sim,controller,listener,hookd,webhook,history} --bin=paddock
    built=$(cd {{ quote(justfile_directory()) }}; realpath "${CARGO_TARGET_DIR:-target}/$(rustc --print host-tuple)"); \
    exec "$built/measure/paddock-dev" "$@"

[no-exit-message]
[private]
is-up:
    [[ -e $PADDOCK_CLUSTER/env ]] || { echo "There is no cluster. Start one with ./dev up." >&2; exit 1; }

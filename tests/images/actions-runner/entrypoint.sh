#!/bin/bash
# What a classic runner's pod starts: it registers the runner from the pod's variables, and runs it.
set -e
cd /home/runner
report() { ! command -v update-status >/dev/null || update-status "$1"; }

scope=${RUNNER_ORG:-${RUNNER_REPO:-enterprises/$RUNNER_ENTERPRISE}}
flags=(--unattended --replace --disableupdate)
[[ $RUNNER_EPHEMERAL != true ]] || flags+=(--ephemeral)
report Registering
./config.sh "${flags[@]}" --url "${GITHUB_URL%/}/$scope" --token "$RUNNER_TOKEN" --name "$RUNNER_NAME" \
  --runnergroup "$RUNNER_GROUP" --labels "$RUNNER_LABELS" --work "$RUNNER_WORKDIR"
report Idle
unset RUNNER_TOKEN
exec ./run.sh

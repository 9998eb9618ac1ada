#!/bin/bash
# One image plays the plain variant and the rootless one that runs its own Docker.
if [[ ${DOCKERD_IN_RUNNER-} == true ]]; then
  export DOCKER_HOST=unix:///tmp/docker.sock
  dockerd --host "$DOCKER_HOST" &
fi
exec paddock-sim classic-runner "$@"

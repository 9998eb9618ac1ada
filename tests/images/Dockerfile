# The images that a test cluster needs beside Paddock's own. tests/scripts/images supplies the context `binaries`.

FROM scratch AS busybox
COPY --from=binaries /busybox /
ENV PATH=/usr/local/bin:/bin

FROM busybox AS pause
ENTRYPOINT ["/bin/sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]

FROM busybox AS simulator
COPY --from=binaries /paddock-sim /usr/local/bin/
COPY --from=binaries /links /

# Stands in for GitHub's runner image: its user, folders and variables, and no entry point.
FROM simulator AS runner
COPY --from=binaries /bash /bin/bash
COPY --from=binaries /ca-certificates.crt /etc/ssl/certs/
COPY etc /etc
COPY --from=binaries --chown=1001:1001 /home /home
COPY --chown=1001:1001 run.sh /home/runner/
ENV RUNNER_MANUALLY_TRAP_SIG=1 ACTIONS_RUNNER_PRINT_LOG_TO_STDOUT=1
USER runner
WORKDIR /home/runner

# Stands in for docker:dind.
FROM simulator AS dind
ENTRYPOINT ["paddock-sim", "dockerd"]

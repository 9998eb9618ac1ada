# paddock-runners: jobs can run `docker`, and use `container:` and `services:`.
# The Docker sidecar is privileged, so the namespace's pod security level must allow that.
githubConfigUrl: https://github.com/OWNER
githubConfigSecret: github-credentials
maxRunners: 20
containerMode:
  type: dind
  dind:
    # Docker's networks must not have a larger MTU than the pod's.
    extraArgs: [--mtu=1400, --default-network-opt=bridge=com.docker.network.driver.mtu=1400]
    # Job containers run inside the sidecar, so this is what they share.
    resources:
      requests: {cpu: "1", memory: 2Gi}

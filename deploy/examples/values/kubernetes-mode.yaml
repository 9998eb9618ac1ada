# paddock-runners: each job's containers run as pods, with nothing privileged. Jobs need a `container:`.
# Runners can create pods and read Secrets in their namespace, so give them one of their own, and keep the
# GitHub credential in Paddock's. First:
#   kubectl create secret generic github-credentials --namespace paddock-system --from-literal github_token=TOKEN
#   kubectl annotate secret github-credentials --namespace paddock-system \
#     paddock.run/shared-with=NAMESPACE paddock.run/shared-for=https://github.com/OWNER
githubConfigUrl: https://github.com/OWNER
githubConfigSecret: github-credentials
maxRunners: 20
containerMode:
  type: kubernetes
  kubernetesModeWorkVolumeClaim:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: 20Gi}

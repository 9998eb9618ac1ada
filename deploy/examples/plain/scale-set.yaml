# A scale set without Helm, for jobs with `runs-on: builders`. After namespace.yaml, first:
#   kubectl --namespace runners create secret generic github-credentials --from-literal github_token=TOKEN
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata:
  name: builders
  namespace: runners
spec:
  githubConfigUrl: https://github.com/OWNER
  githubConfigSecret: github-credentials
  minRunners: 1
  maxRunners: 10
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: runner
          image: ghcr.io/actions/actions-runner:latest
          command: [/home/runner/run.sh]

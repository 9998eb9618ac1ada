# Two runners with Docker, for jobs with `runs-on: [self-hosted, builders]`.
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata:
  name: builders
spec:
  replicas: 2
  template:
    spec:
      organization: OWNER
      labels: [builders]

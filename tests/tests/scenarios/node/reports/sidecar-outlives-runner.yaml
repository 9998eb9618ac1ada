# Under ARC, Docker ran on after the job, and finished pods stayed for hours.
kind: RunnerDeployment
metadata:
  name: builders
spec:
  replicas: 2
  template:
    spec:
      repository: acme/web
      labels: [builders]
      imagePullPolicy: IfNotPresent
      terminationGracePeriodSeconds: 2
      sidecarContainers:
        - {name: cache, image: "localhost/busybox:1", command: [sleep, "86400"]}

# Under ARC, these runners were replaced every two seconds for ever, and nothing said why.
kind: RunnerDeployment
metadata:
  name: custom
spec:
  replicas: 3
  template:
    spec:
      organization: acme
      group: platform
      labels: [custom]
      containers:
        - name: runner
          image: localhost/busybox:1
          imagePullPolicy: Never
          command: [sh, -c, "echo certificate signed by unknown authority >&2; exit 0"]
          securityContext: {privileged: true}

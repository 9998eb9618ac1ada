# Under ARC, this set's status hook was refused by the API server, and 2 runners grew to over 100.
kind: RunnerSet
metadata:
  name: sandbox
spec:
  organization: acme
  labels: [sandbox]
  replicas: 2
  ephemeral: true
  dockerdWithinRunnerContainer: true
  serviceName: sandbox
  selector:
    matchLabels: {app: sandbox}
  template:
    metadata:
      labels: {app: sandbox}
    spec:
      securityContext: {fsGroup: 1000}
      containers:
        - name: runner
          image: localhost/paddock-classic-runner:dev
          imagePullPolicy: Never
          env:
            - {name: RUNNER_GRACEFUL_STOP_TIMEOUT, value: "120"}

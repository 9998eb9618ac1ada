# Under ARC, this Runner's pod stayed for good after its job, and its token could be read in both.
kind: Runner
metadata:
  name: lone
spec:
  repository: acme/web
  labels: [lone]
  imagePullPolicy: IfNotPresent
  env: []

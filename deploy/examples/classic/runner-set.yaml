# Two runners that pass their Docker layers on, for jobs with `runs-on: [self-hosted, images]`.
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerSet
metadata:
  name: images
spec:
  replicas: 2
  repository: OWNER/REPO
  labels: [images]
  template:
    spec:
      containers:
        - name: docker
          volumeMounts:
            - name: layers
              mountPath: /var/lib/docker
  volumeClaimTemplates:
    - metadata:
        name: layers
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 50Gi

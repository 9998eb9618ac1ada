# paddock-runners: a GitHub Enterprise Server behind a proxy, with a certificate from a private CA.
# In the scale set's namespace, first:
#   kubectl create configmap private-ca --from-file ca.crt
#   kubectl create secret generic proxy-login --from-literal username=USER --from-literal password=PASSWORD
githubConfigUrl: https://github.example.com/OWNER
githubConfigSecret: github-credentials
proxy:
  https:
    url: http://proxy.example.com:3128
    credentialSecretRef: proxy-login
  noProxy: [.svc, .cluster.local]
githubServerTLS:
  certificateFrom:
    configMapKeyRef:
      name: private-ca
      key: ca.crt
  runnerMountPath: /usr/local/share/ca-certificates

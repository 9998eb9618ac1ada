# Values of charts/paddock for classic runners. First:
#   kubectl --namespace paddock-system create secret generic github-credentials --from-literal github_token=TOKEN
classic:
  enabled: true
  credentials: github-credentials
  statusHook: true

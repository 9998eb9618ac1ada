# paddock-runners: signs in as a GitHub App. Give the key with
#   --set-file githubConfigSecret.github_app_private_key=app.pem
githubConfigUrl: https://github.com/OWNER
githubConfigSecret:
  github_app_id: 1200000
  github_app_installation_id: 56000000
runnerGroup: builders
scaleSetLabels: [linux, x64]
minRunners: 2
maxRunners: 50

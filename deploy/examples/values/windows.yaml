# paddock-runners: Windows runners. Bring your own image, with the runner unpacked in C:\actions-runner.
githubConfigUrl: https://github.com/OWNER
githubConfigSecret: github-credentials
maxRunners: 10
template:
  spec:
    os:
      name: windows
    nodeSelector:
      kubernetes.io/os: windows
    containers:
      - name: runner
        image: registry.example.com/windows-runner:ltsc2022
        command: [cmd.exe, /c, 'C:\actions-runner\run.cmd']

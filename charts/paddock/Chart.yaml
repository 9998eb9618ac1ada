apiVersion: v2
name: paddock
description: Runs self-hosted GitHub Actions runners on Kubernetes, in place of actions-runner-controller
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
keywords: [github-actions, runners, autoscaling]
annotations:
  licenses: Apache-2.0

apiVersion: v2
name: paddock-runners
description: One scale set of self-hosted GitHub Actions runners, served by Paddock
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
keywords: [github-actions, runners, autoscaling]
annotations:
  licenses: Apache-2.0

# The daemon. For a CronJob in its place, use cronjob/. docs/install.md shows what to set.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - daemon

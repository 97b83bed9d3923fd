apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: aldente
resources:
  - ../base
  - lease-role.yaml
  - deployment.yaml
  - disruption-budget.yaml

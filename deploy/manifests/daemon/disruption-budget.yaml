# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: aldente
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: aldente
      app.kubernetes.io/component: daemon

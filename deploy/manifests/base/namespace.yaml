# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
apiVersion: v1
kind: Namespace
metadata:
  name: aldente
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted

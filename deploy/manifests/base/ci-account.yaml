# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
# For "aldente diff" and "aldente wait" in CI. It can write nothing.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: aldente-ci
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aldente-ci
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aldente-read
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente-ci

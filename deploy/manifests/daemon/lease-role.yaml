# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
# Lets the daemons elect the one that writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aldente-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aldente-lease
  labels:
    app.kubernetes.io/name: aldente
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aldente-lease
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente

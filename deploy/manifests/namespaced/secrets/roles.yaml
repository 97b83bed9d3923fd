# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
# aldente lists only the metadata of Secrets, but RBAC has no verb for that: "list" reads them all.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aldente-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch, create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aldente-secrets
  labels:
    app.kubernetes.io/name: aldente
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aldente-secrets
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente

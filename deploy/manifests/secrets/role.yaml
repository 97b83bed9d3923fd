# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
# aldente lists only the metadata of Secrets, but RBAC has no verb for that: "list" reads them all.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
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
kind: ClusterRoleBinding
metadata:
  name: aldente-secrets
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aldente-secrets
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente

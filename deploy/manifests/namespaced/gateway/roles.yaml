# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
# Only for a tree with HTTPRoutes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aldente-gateway-read
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aldente-gateway-read
  labels:
    app.kubernetes.io/name: aldente
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aldente-gateway-read
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente
  - kind: ServiceAccount
    namespace: aldente
    name: aldente-ci
---
# Only for a tree with HTTPRoutes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aldente-gateway-write
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aldente-gateway-write
  labels:
    app.kubernetes.io/name: aldente
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aldente-gateway-write
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente

# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: aldente
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aldente-read
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aldente-read
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aldente-write
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aldente-write
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aldente-paasta
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aldente-paasta
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aldente-wait
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aldente-wait
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente

# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
# Reads all that a plan needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aldente-read
rules:
  - apiGroups: [""]
    resources: [configmaps, services, serviceaccounts, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aldente-read
  labels:
    app.kubernetes.io/name: aldente
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aldente-read
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente
  - kind: ServiceAccount
    namespace: aldente
    name: aldente-ci
---
# Carries a plan out.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aldente-write
rules:
  - apiGroups: [""]
    resources: [configmaps, services, serviceaccounts]
    verbs: [create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [create, patch, delete]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [create, patch, delete]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aldente-write
  labels:
    app.kubernetes.io/name: aldente
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aldente-write
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente
---
# Follows pods and says why one failed: for rollouts, before_deploy, status, logs, job run and the page.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aldente-wait
rules:
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, controllerrevisions]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aldente-wait
  labels:
    app.kubernetes.io/name: aldente
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aldente-wait
subjects:
  - kind: ServiceAccount
    namespace: aldente
    name: aldente
---
# For people who change pods and run one-off Jobs by hand. Nothing here binds it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aldente-operate
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete]

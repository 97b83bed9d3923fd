# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
# Reads all that a plan needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aldente-read
rules:
  - apiGroups: [""]
    resources: [configmaps, services, serviceaccounts, namespaces, persistentvolumeclaims]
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
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [limitranges]
    resourceNames: [limit-mem-cpu-disk-per-container]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [paasta-api-server-per-namespace]
    verbs: [get, list, watch]
---
# Carries a plan out.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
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
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims]
    verbs: [create, patch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [create, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
# Only for the paasta profile, which gives each namespace a LimitRange and a RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aldente-paasta
rules:
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [paasta-api-server-per-namespace]
    verbs: [bind]
---
# Follows pods and says why one failed: for rollouts, before_deploy, status, logs, job run and the page.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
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
# For people who change pods and run one-off Jobs by hand. Nothing here binds it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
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

# Optional: lets the daemon or the CronJob sync secrets. docs/secrets.md shows how to add it, and the key.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - role.yaml
configMapGenerator:
  - name: aldente
    namespace: aldente
    behavior: merge
    literals:
      - ALDENTE_SYNC_SECRETS=true

# What the daemon and the CronJob share.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: aldente
resources:
  - namespace.yaml
  - roles.yaml
  - deployer-account.yaml
  - ci-account.yaml
configMapGenerator:
  - name: aldente
    literals:
      - ALDENTE_CLUSTER=prod
      - ALDENTE_SOA_DIR=/git/current/services
      - ALDENTE_MAX_BOUNCING=10%
  - name: git-sync
    literals:
      - GITSYNC_REPO=https://git.example.com/configs.git
      - GITSYNC_REF=main
      - GITSYNC_ROOT=/git
      - GITSYNC_LINK=current

# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: aldente
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 900
      template:
        metadata:
          labels:
            app.kubernetes.io/name: aldente
            app.kubernetes.io/component: reconcile
        spec:
          restartPolicy: Never
          serviceAccountName: aldente
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65533
            runAsGroup: 65533
            fsGroup: 65533
            seccompProfile:
              type: RuntimeDefault
          initContainers:
            - name: git-clone
              image: registry.k8s.io/git-sync/git-sync:v4.4.2
              args:
                - --one-time
              envFrom:
                - configMapRef:
                    name: git-sync
                - secretRef:
                    name: git-credentials
                    optional: true
              volumeMounts:
                - name: tree
                  mountPath: /git
                - name: git-home
                  mountPath: /tmp
              resources:
                requests:
                  cpu: 10m
                  memory: 64Mi
                limits:
                  memory: 512Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop:
                    - ALL
          containers:
            - name: aldente
              image: registry.example.com/aldente:0.2.0
              args:
                - reconcile
                - --timeout=10m
              envFrom:
                - configMapRef:
                    name: aldente
              volumeMounts:
                - name: tree
                  mountPath: /git
                  readOnly: true
              resources:
                requests:
                  cpu: 100m
                  memory: 256Mi
                limits:
                  memory: 1Gi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop:
                    - ALL
          volumes:
            - name: tree
              emptyDir: {}
            - name: git-home
              emptyDir: {}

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
      # The next run is the retry.
      backoffLimit: 0
      # A run that hangs would keep every later one from starting.
      activeDeadlineSeconds: 900
      template:
        metadata:
          labels: { app.kubernetes.io/name: aldente, app.kubernetes.io/component: reconcile }
        spec:
          restartPolicy: Never
          serviceAccountName: aldente
          # A Service's variables could be taken for ALDENTE_* settings.
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65533
            runAsGroup: 65533
            fsGroup: 65533
            seccompProfile: { type: RuntimeDefault }
          initContainers:
            - name: git-clone
              image: registry.k8s.io/git-sync/git-sync:v4.4.2
              args: [--one-time]
              envFrom:
                - configMapRef: { name: git-sync }
                - secretRef: { name: git-credentials, optional: true }
              volumeMounts:
                - { name: tree, mountPath: /git }
                - { name: git-home, mountPath: /tmp }
              resources:
                requests: { cpu: 10m, memory: 64Mi }
                limits: { memory: 512Mi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
          containers:
            - name: aldente
              image: registry.example.com/aldente:0.1.0
              args: [reconcile, --timeout=10m]
              envFrom:
                - configMapRef: { name: aldente }
              volumeMounts:
                - { name: tree, mountPath: /git, readOnly: true }
              resources:
                requests: { cpu: 100m, memory: 256Mi }
                limits: { memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
          volumes:
            - { name: tree, emptyDir: {} }
            - { name: git-home, emptyDir: {} }

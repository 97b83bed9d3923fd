# "make generate" writes this file from src/install and src/wrappers/kinds.ts.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aldente
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: aldente
      app.kubernetes.io/component: daemon
  template:
    metadata:
      labels:
        app.kubernetes.io/name: aldente
        app.kubernetes.io/component: daemon
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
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
            - daemon
            - --listen=:9464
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
          ports:
            - name: metrics
              containerPort: 9464
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
        - name: git-sync
          image: registry.k8s.io/git-sync/git-sync:v4.4.2
          args:
            - --period=10s
            - --max-failures=30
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
      volumes:
        - name: tree
          emptyDir: {}
        - name: git-home
          emptyDir: {}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: aldente
              app.kubernetes.io/component: daemon

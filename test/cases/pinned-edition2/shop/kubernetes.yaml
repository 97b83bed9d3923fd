bare: {cpus: null, mem: null, env: null}

web:
  name: shop
  labels: {tier: front}
  annotations: {prometheus.io/scrape: "true"}
  object_labels: {team: shop}
  force_bounce: 2026-01-01
  cmd: serve
  args: [--port, 8080]
  cpus: 0.25
  cpu_limit: 2
  mem: 1024
  mem_limit: 2Gi
  disk: 500M
  ports: {http: 8080, grpc: 9000, dns: 53/udp}
  readiness: /healthz
  liveness: {http: /live, scheme: https, headers: {Host: shop}, delay: 1m, period: 5, timeout: 2, failures: 6}
  startup: {grpc: grpc}
  env:
    PASSWORD: SECRET(db_password)
    URL: postgres://shop:$(PASSWORD)@db
    LICENSE: SHARED_SECRET(license)
    TOKEN: {secret: api, key: token, optional: true}
    THEME: {config_map: site}
    POD_IP: {field: status.podIP}
    HEAP: {resource: limits.memory, divisor: 1Mi}
  env_from: [{secret: api}, {config_map: site, prefix: SITE_}]
  mounts:
    /tmp: scratch
    /var/cache: {scratch: 1Gi}
    /var-cache: scratch
    /etc/nginx/nginx.conf: {file: conf/nginx.conf}
    /etc/shop: {file: conf, mode: "0555"}
    /etc/api: {secret: api, read_only: true}
    /etc/site: {config_map: site, name: site-config}
    /uploads: {claim: uploads, sub_path: shop}
  secret_volumes: [{secret_name: tls_key, container_path: /etc/tls, default_mode: "0440"}]
  security: restricted
  run_as: "1000:1000"
  read_only_root: true
  service_account: {name: shop, annotations: {example.com/identity: shop}}
  iam_role: arn:aws:iam::000000000000:role/shop
  init:
    warm: {cmd: [warm], mounts: {/tmp: scratch}}
  depends_on: []
  restart_with: []
  sidecars:
    exporter: {image: "registry.example.com/exporter:2", cpus: 10m, ports: {metrics: 9100}, liveness: tcp, run_as: 2000}
  expose:
    - {port: 80, host: shop.example.com, path: [/, /api], tls: true}
    - {name: shop-all, type: NodePort, labels: {scrape: "yes"}, spec: {sessionAffinity: ClientIP}}
  before_deploy: {cmd: migrate, timeout: 10m}
  min_instances: 2
  max_instances: 10
  autoscaling: {setpoint: 0.7, scaledown_policies: {stabilizationWindowSeconds: 60}}
  bounce_method: crossover
  bounce_margin_factor: 0.8
  bounce_overprovision_factor: 0.5
  bounce_health_params: {min_task_uptime: 10}
  unhealthy_pod_eviction_policy: AlwaysAllow
  container: {imagePullPolicy: Always}
  pod: {terminationGracePeriodSeconds: 60}
  workload: {revisionHistoryLimit: 3}

db:
  image: registry.example.com/postgres:17
  kind: StatefulSet
  namespace: data
  selector: {app: db}
  instances: 3
  container_port: 5432
  readiness: {cmd: pg_isready}
  expose: {headless: true}
  persistent_volumes: [{container_path: /var/lib/postgresql, size: 10, storage_class_name: fast}]
  pod_management_policy: Parallel
  disruption_budget: {min_available: 2}
  service_account_name: db
  gpus: 1
  node_selectors: {disk: ssd, instance_type: [large, huge], zone: [{operator: Exists}]}
  node_selectors_preferred: [{weight: 5, preferences: {rack: [a]}}]
  deploy_whitelist: [region, [west]]
  deploy_blacklist: [[rack, z]]
  anti_affinity: {instance: db}
  anti_affinity_preferred: {service: batch_jobs, weight: 10}
  topology_spread_constraints: [{topology_key: zone}]

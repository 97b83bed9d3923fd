smallest:
  image: ghcr.io/example/shop:1.4.2
autoscaled:
  image: ghcr.io/example/shop:1.4.2
  min_instances: 2
  max_instances: 10
  expose: {port: 80}
container:
  image: localhost:5000/app:v2@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  cmd: bin/run --fast
  cpus: 0.1
  cpu_burst_add: 0.2
  mem: 300
  gpus: 1
  cap_add: [NET_BIND_SERVICE]
  env: {VERSION: 1.10, TOKEN: SECRET(token), SHARED: SHARED_SECRET(key), GREETING: grüß}
  healthcheck_mode: https
  prometheus_port: 9100
  lifecycle: {pre_stop_drain_seconds: 5}
  iam_role: arn:aws:iam::123456789012:role/app
  force_bounce: 2030-01-01
storage:
  image: db:16
  fs_group: 999
  persistent_volumes: [{container_path: /data, size: 5}]
  extra_volumes: [{containerPath: /logs, hostPath: /var/log/db, mode: RW}]
  secret_volumes: [{secret_name: token, container_path: /etc/token, default_mode: "0440"}]
  projected_sa_volumes: [{audience: vault, container_path: /var/run/vault}]
placement:
  image: app
  pool: batch
  node_selectors: {region: [b, a], example.com/ssd: [{operator: Exists}], instance_type: large}
  anti_affinity_preferred: {service: pinned}
  topology_spread_constraints: [{topology_key: kubernetes.io/hostname}]
meshed:
  image: app:1

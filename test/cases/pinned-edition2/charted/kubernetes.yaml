web:
  image: example/charted:v1.2.0
  image_pull_policy: Always
  pull_secret: regcred
  container_name: app
  container_after: proxy
  sidecars: {proxy: {image: "example/proxy:1"}}
  working_dir: /srv
  disk: 1Gi
  disk_limit: 2Gi
  pre_stop: {sleep: 5}
  grace_period: 60
  non_root: true
  seccomp: RuntimeDefault
  cap_drop: [ALL]
  cap_add: [NET_BIND_SERVICE]
  privileged: false
  privilege_escalation: false
  container_security: {run_as: 1001}
  fs_group: 1001
  fs_group_change_policy: OnRootMismatch
  supplemental_groups: [2]
  share_processes: true
  service_links: false
  mount_token: false
  keep_apart: [{over: zones, weight: 5}]
  spread: nodes
  tolerations: [{operator: Exists}]
  priority_class: high
  bounce_max_surge: 1
  bounce_max_unavailable: 0
  progress_deadline: 300
  revision_history: 3
  labels: {app.kubernetes.io/version: "{version}"}
  workload_labels: {a: b}
  workload_annotations: {c: d}
  disruption_budget: null

db:
  image: example/db:1
  kind: StatefulSet
  update_strategy: OnDelete
  governing_service: peers
  disruption_budget: null

report:
  image: example/charted:v1.2.0
  schedule: "@daily"
  overlap: Replace
  restart_policy: OnFailure
  runs: {retries: 2}

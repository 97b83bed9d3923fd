# A Prometheus rule file. docs/operations.md says what to do for each alert.
# A daemon's series have no "command" label. "apply" is left out, as it runs only when someone asks.
groups:
  - name: aldente
    rules:
      - alert: AldenteAbsent
        expr: |
          absent(aldente_last_pass_timestamp_seconds)
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "Prometheus has no metrics from aldente."

      - alert: AldenteNotRunning
        expr: |
          time() - max by (job, cluster, instance_type, command, shard) (aldente_last_pass_timestamp_seconds{command!="apply"}) > 30 * 60
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No pass has ended for over 30 minutes."

      - alert: AldenteCannotRun
        expr: |
          max by (job, cluster, instance_type, command, shard) (aldente_last_pass_result{result="error", command!="apply"}) == 1
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "Passes cannot run, so nothing is deployed."

      - alert: AldenteNoLeader
        expr: |
          max by (job, cluster, instance_type, command, shard) (aldente_leader{command=""}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No daemon is the leader, so nothing is deployed."

      - alert: AldenteNoRecentSuccess
        expr: |
          time() - max by (job, cluster, instance_type, command, shard) (aldente_last_success_timestamp_seconds{command!="apply"}) > 30 * 60
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Passes have long ended with work left undone."

      - alert: AldenteInstancesFailing
        expr: |
          max by (job, cluster, instance_type, command, shard, outcome) (
            aldente_instances{outcome=~"failed|blocked", command!="apply"}
          ) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Instances that are {{ $labels.outcome }}: {{ $value }}."

      - alert: AldenteRolloutFailed
        expr: |
          max by (job, cluster, instance_type, command, shard) (aldente_rollouts_failed{command!="apply"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "Services whose rollout has failed, and is not yet mended: {{ $value }}."

      # A busy fleet always has some rollout open, but then it also deploys.
      - alert: AldenteRolloutsStuck
        expr: |
          max by (job, cluster, instance_type, command, shard) (aldente_rollouts_open{command!="apply"}) > 0
          unless max by (job, cluster, instance_type, command, shard) (aldente_canaries) > 0
          unless sum by (job, cluster, instance_type, command, shard) (increase(aldente_deploys_total{command=""}[5m])) > 0
          unless sum by (job, cluster, instance_type, command, shard) (max_over_time(aldente_deploys_total{command!=""}[5m])) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Services that are still rolling out an hour after the last deploy: {{ $value }}."

      - alert: AldenteSecretsFailing
        expr: |
          max by (job, cluster, instance_type, command, shard) (aldente_secrets{outcome=~"failed|blocked", command!="apply"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Some secrets cannot be synced, so the instances that use them wait."

      - alert: AldenteChecksBlocked
        expr: |
          max by (job, cluster, instance_type, command, shard) (aldente_checks_blocked{command!="apply"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Deploys whose checks give no verdict, and that wait for a person: {{ $value }}."

      - alert: AldenteResourcesFailing
        expr: |
          max by (job, cluster, instance_type, command, shard) (aldente_resources{outcome=~"failed|blocked", command!="apply"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Some custom resources have failed or are blocked."

      - alert: AldenteBouncesStuck
        expr: |
          max by (job, cluster, instance_type, command, shard) (
            aldente_instances{outcome="deferred", command!="apply"} > 0
            and aldente_instances >= aldente_instances offset 30m
            and ignoring (outcome) aldente_bounce_budget_used >= (aldente_bounce_budget_limit > 0)
          )
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The bounce budget is full, and the deferred instances ({{ $value }}) are not getting fewer."

      - alert: AldenteDrift
        expr: |
          max by (job, cluster, instance_type, command, shard) (aldente_drifted_instances{command!="apply"}) > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "Instances whose pod template was edited by hand: {{ $value }}."

      - alert: AldenteApiErrors
        expr: |
          sum by (job, cluster, instance_type, command, shard) (
            rate(aldente_api_requests_total{command="", code=~"401|403|429|5xx|none"}[10m])
          ) / sum by (job, cluster, instance_type, command, shard) (
            rate(aldente_api_requests_total{command=""}[10m])
          ) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Over a tenth of the daemon's API requests fail."

# promtool test rules rules.test.yaml
rule_files: [rules.yaml]
tests:
  - name: a healthy leader, its standby, and an old apply that failed
    interval: 1m
    input_series:
      - { series: 'aldente_leader{instance="a"}', values: 1+0x120 }
      - { series: 'aldente_leader{instance="b"}', values: 0+0x120 }
      - { series: 'aldente_last_pass_timestamp_seconds{instance="a"}', values: 0+60x120 }
      - { series: 'aldente_last_pass_timestamp_seconds{instance="b"}', values: 0+0x120 }
      - { series: 'aldente_last_success_timestamp_seconds{instance="a"}', values: 0+60x120 }
      - { series: 'aldente_last_success_timestamp_seconds{instance="b"}', values: 0+0x120 }
      - { series: 'aldente_api_requests_total{code="2xx"}', values: 0+20x120 }
      - { series: 'aldente_api_requests_total{code="404"}', values: 0+20x120 }
      - { series: 'aldente_leader{command="apply"}', values: 0+0x120 }
      - { series: 'aldente_last_pass_timestamp_seconds{command="apply"}', values: 1+0x120 }
      - { series: 'aldente_instances{command="apply", outcome="failed"}', values: 1+0x120 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 2h, exp_samples: [] }

  - name: nothing reports
    interval: 1m
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="AldenteAbsent"}', value: 1 }

  - name: cron has stopped, and its last run could not run
    interval: 1m
    input_series:
      - { series: 'aldente_last_pass_timestamp_seconds{command="reconcile"}', values: 60+0x120 }
      - { series: 'aldente_last_success_timestamp_seconds{command="reconcile"}', values: 1+0x120 }
      - { series: 'aldente_last_pass_result{command="reconcile", result="error"}', values: 1+0x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="AldenteCannotRun"}', value: 1 }
          - { labels: '{alertname="AldenteNotRunning"}', value: 1 }
          - { labels: '{alertname="AldenteNoRecentSuccess"}', value: 1 }

  - name: one shard is refused its lease
    interval: 1m
    input_series:
      - { series: 'aldente_last_pass_timestamp_seconds{shard="0"}', values: 0+60x30 }
      - { series: 'aldente_leader{shard="0"}', values: 1+0x30 }
      - { series: 'aldente_leader{shard="1"}', values: 0+0x30 }
      - { series: 'aldente_api_requests_total{shard="1", code="403"}', values: 0+20x30 }
    promql_expr_test:
      - expr: count by (alertname, shard) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="AldenteNoLeader", shard="1"}', value: 1 }
          - { labels: '{alertname="AldenteApiErrors", shard="1"}', value: 1 }

  - name: a bad change has filled the budget of one cluster, while the other works through its own
    interval: 1m
    input_series:
      - { series: 'aldente_last_pass_timestamp_seconds{cluster="a"}', values: 0+60x120 }
      - { series: 'aldente_instances{cluster="a", outcome="blocked"}', values: 2+0x120 }
      - { series: 'aldente_drifted_instances{cluster="a"}', values: 1+0x120 }
      - { series: 'aldente_secrets{cluster="a", outcome="failed"}', values: 1+0x120 }
      - { series: 'aldente_resources{cluster="a", outcome="blocked"}', values: 1+0x120 }
      - { series: 'aldente_instances{cluster="a", outcome="deferred"}', values: 40+0x120 }
      - { series: 'aldente_bounce_budget_used{cluster="a"}', values: 3+0x120 }
      - { series: 'aldente_bounce_budget_limit{cluster="a"}', values: 3+0x120 }
      - { series: 'aldente_instances{cluster="b", outcome="deferred"}', values: 400-1x120 }
      - { series: 'aldente_bounce_budget_used{cluster="b"}', values: 3+0x120 }
      - { series: 'aldente_bounce_budget_limit{cluster="b"}', values: 3+0x120 }
    promql_expr_test:
      - expr: count by (alertname, cluster) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="AldenteBouncesStuck", cluster="a"}', value: 1 }
          - { labels: '{alertname="AldenteInstancesFailing", cluster="a"}', value: 1 }
          - { labels: '{alertname="AldenteDrift", cluster="a"}', value: 1 }
          - { labels: '{alertname="AldenteSecretsFailing", cluster="a"}', value: 1 }
          - { labels: '{alertname="AldenteResourcesFailing", cluster="a"}', value: 1 }

  - name: a rollout fails and is mended, and an old apply has left one failed and one open
    interval: 1m
    input_series:
      - { series: 'aldente_last_pass_timestamp_seconds{cluster="a"}', values: 0+60x120 }
      - { series: 'aldente_rollouts_failed{cluster="a", instance="leader"}', values: 0x9 1x9 0x100 }
      - { series: 'aldente_rollouts_failed{cluster="a", instance="standby"}', values: 0x120 }
      - { series: 'aldente_rollouts_failed{command="apply"}', values: 1x120 }
      - { series: 'aldente_rollouts_open{command="apply"}', values: 1x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 9m, exp_samples: [] }
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="AldenteRolloutFailed"}', value: 1 }
      - { expr: *firing, eval_time: 2h, exp_samples: [] }

  - name: rollouts stay open in quiet clusters, and follow each other in busy ones
    interval: 1m
    input_series:
      - { series: 'aldente_last_pass_timestamp_seconds{cluster="quiet"}', values: 0+60x120 }
      - { series: 'aldente_rollouts_open{cluster="quiet"}', values: 1x120 }
      - { series: 'aldente_deploys_total{cluster="quiet"}', values: 7x120 }
      - { series: 'aldente_rollouts_open{cluster="quiet-cron", command="reconcile"}', values: 1x120 }
      - { series: 'aldente_deploys_total{cluster="quiet-cron", command="reconcile"}', values: 1 0x119 }
      - { series: 'aldente_rollouts_open{cluster="busy"}', values: 2x120 }
      - { series: 'aldente_deploys_total{cluster="busy"}', values: 0+1x120 }
      - { series: 'aldente_rollouts_open{cluster="busy-cron", command="reconcile"}', values: 2x120 }
      - { series: 'aldente_deploys_total{cluster="busy-cron", command="reconcile"}', values: 1x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 50m, exp_samples: [] }
      - expr: count by (alertname, cluster) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="AldenteRolloutsStuck", cluster="quiet"}', value: 1 }
          - { labels: '{alertname="AldenteRolloutsStuck", cluster="quiet-cron"}', value: 1 }

  - name: checks give no verdict, and a canary that waits for its approval is no stuck rollout
    interval: 1m
    input_series:
      - { series: 'aldente_last_pass_timestamp_seconds{cluster="a"}', values: 0+60x120 }
      - { series: 'aldente_checks_blocked{cluster="a"}', values: 1x20 0x100 }
      - { series: 'aldente_rollouts_open{cluster="a"}', values: 1x120 }
      - { series: 'aldente_canaries{cluster="a"}', values: 1x120 }
      - { series: 'aldente_deploys_total{cluster="a"}', values: 7x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 4m, exp_samples: [] }
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - { labels: '{alertname="AldenteChecksBlocked"}', value: 1 }
      - { expr: *firing, eval_time: 2h, exp_samples: [] }

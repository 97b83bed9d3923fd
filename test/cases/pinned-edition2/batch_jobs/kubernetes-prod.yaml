Nightly_Report:
  deploy_group: "{cluster}.all"
  desired_state: stop
  schedule: 0 3 * * *
  time_zone: Europe/Paris
  sidecars: {proxy: {image: "registry.example.com/proxy:3"}}
  on_failure: rollback
  rollout_timeout: 15m

edition: 2
tree: acme
clusters:
  prod:
    prometheus: {url: "http://prometheus.monitoring:9090"}
    defaults: {env: {STAGE: prod}}
namespace: "{service}-{cluster}"
docker_registry: registry.example.com
defaults: {cpus: 100m, mem: 256Mi}
ingress: {class: nginx, annotations: {example.com/team: shop}}
vars: {domain: example.com}
presets:
  common: {env_from: [{shared_file: common.env}]}

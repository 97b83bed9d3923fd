# yaml-language-server: $schema=../../schema/edition2/settings.json
edition: 2
tree: acme
clusters:
  dev: {context: acme-dev, group: nonprod}
  staging: {context: acme-staging, group: nonprod}
  prod: {context: acme-prod}

defaults: {cpus: 100m, mem: 256Mi, security: restricted, run_as: "1000:1000"}
ingress: {class: traefik, annotations: {cert-manager.io/cluster-issuer: letsencrypt}}
presets:
  await-db:
    init:
      await-db: {image: "postgres:17.2", cmd: until pg_isready -h postgres -U shop; do sleep 1; done}

# yaml-language-server: $schema=../../../schema/edition2/instances.json
web:
  ports: {http: 8080}
  readiness: /healthz
  expose: {port: 80, host: shop.example.com, tls: true}
  min_instances: 2
  max_instances: 10
  before_deploy: bin/migrate # The web server gets new code only after this has succeeded.
  use: [await-db] # The migration gets one try, so it waits too.

worker:
  cmd: [bin/worker, --queue, orders]

nightly:
  cmd: [bin/send-invoices]
  schedule: "0 3 * * *"
  time_zone: Europe/Paris

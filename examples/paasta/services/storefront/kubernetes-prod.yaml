_web: &web
  cpus: 0.5
  mem: 1024
  env:
    DB_PASSWORD: SECRET(db_password)
main:
  <<: *web
  min_instances: 3
  max_instances: 12
canary:
  <<: *web
  registrations: [storefront.main]

# yaml-language-server: $schema=../../../schema/edition2/instances.json
postgres:
  name: postgres
  namespace: shop
  image: postgres:17.2
  ports: {postgres: 5432}
  readiness: {cmd: [pg_isready, -U, shop]}
  expose: {headless: true}
  env:
    POSTGRES_USER: shop
    POSTGRES_PASSWORD: {secret: postgres, key: password}
    PGDATA: /var/lib/postgresql/data/pgdata
  persistent_volumes: # A claim makes this a StatefulSet.
    - {name: data, container_path: /var/lib/postgresql/data, size: 20Gi}
  run_as: "999:999"
  fs_group: 999

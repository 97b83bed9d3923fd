indexer:
  deploy_group: prod.everything
  cmd: bin/index --follow
  persistent_volumes:
    - {container_path: /var/index, size: 50, mode: RW}

meshed:
  proxy_port: 20001

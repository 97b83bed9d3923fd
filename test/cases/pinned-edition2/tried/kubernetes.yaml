web:
  image: example.com/tried:1
  canary: [1, 25%, manual]
  observe: 2m
  checks:
    errors: {query: 'sum(rate(errors_total{pod=~"$pods"}[$window]))', max: 0.5}
  after_deploy: bin/smoke

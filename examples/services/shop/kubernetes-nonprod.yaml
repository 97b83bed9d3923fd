# yaml-language-server: $schema=../../../schema/edition2/instances.json
web:
  instances: 1 # Only prod is autoscaled.
  expose: {host: "{cluster}.shop.example.com"}

nightly: null # Only prod sends invoices.

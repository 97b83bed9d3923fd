web:
  image: example/using:1
  use: [common]
  env: {URL: {format: "https://{service}.{domain}"}}
  disruption_budget: null

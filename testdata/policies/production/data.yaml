clusters:
  nonproduction: [staging, kind-dev]
  production_servers: ["https://prod.example.com"]
terraform:
  nonproduction: [staging]

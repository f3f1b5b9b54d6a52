clusters:
  nonproduction: [staging, kind-dev]

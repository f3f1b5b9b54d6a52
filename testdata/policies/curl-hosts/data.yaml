curl:
  hosts: [localhost, 127.0.0.1, "*.docs.example.com"]
  flags: [--silent, --show-error, --fail, --head, --include, --output, --max-time]

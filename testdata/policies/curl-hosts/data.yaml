curl:
  hosts: [localhost, 127.0.0.1, "*.docs.example.com"]
  flags: [-f, --fail, -s, --silent, -S, --show-error, -i, --head, --output, --max-time]

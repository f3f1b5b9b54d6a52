packages:
  registries: [default, "https://packages.example.com/"]
  # Each name has patterns for the version as it is written.
  allowed:
    npm:
      react: ["*"]
      lodash: ["4.17.21"]
    pypi:
      requests: ["*"]
      typing-extensions: ["*"]

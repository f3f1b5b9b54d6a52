release:
  refs: [refs/heads/main, "refs/heads/release/*", "refs/tags/v*"]
  # A name such as Europe/Berlin needs the time zone database on every machine.
  timezone: UTC
  days: [Monday, Tuesday, Wednesday, Thursday]
  from: 9
  until: 16

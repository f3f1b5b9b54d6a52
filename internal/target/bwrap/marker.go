package bwrap

// marker is a mount point in the sandbox's own /dev, which no command there can remove.
const marker = "/dev/.guardexec-sandbox"

// Inside reports whether this process runs in guardexec's sandbox.
func Inside() bool { return exists(marker) }

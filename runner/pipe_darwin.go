package runner

import "os"

// widen does nothing: macOS grows a busy pipe by itself.
func widen(*os.File) {}

// Package buildinfo tells which build of guardexec this is.
package buildinfo

import "runtime/debug"

// version is set by the linker in release builds.
var version string

// Version returns the release, or the module version that Go recorded.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

package buildinfo

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
)

// The two executables of one build, which lie in one directory.
const (
	Full = "guardexec"
	Hook = "guardexec-hook"
)

// Beside returns the path of the named executable in the directory of another.
func Beside(executable, name string) string { return filepath.Join(filepath.Dir(executable), name) }

// id is set by the linker, to a digest of every package that was compiled.
var id string

// ID is the same in two executables only if they were made from the same
// sources in the same way. It is empty if that cannot be known.
var ID = sync.OnceValue(func() string {
	if id != "" {
		return id
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return recordedID(info)
	}
	return ""
})

// recordedID goes by what Go records of a published module or of a clean checkout.
func recordedID(info *debug.BuildInfo) string {
	if v := info.Main.Version; !strings.HasPrefix(v, "v") || strings.HasSuffix(v, "+dirty") {
		return ""
	}
	for _, module := range info.Deps {
		if module.Sum == "" || module.Replace != nil { // a directory, which may hold anything
			return ""
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", info.GoVersion, info.Main.Version, info.Main.Sum, info.Settings)))
}

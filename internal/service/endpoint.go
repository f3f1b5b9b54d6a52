package service

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/mod/semver"

	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// formatVersion is the version of the files in the service's directory.
const formatVersion = 1

// files is the service's directory.
type files string

func filesOf(cfg *config.Config) files { return files(filepath.Join(cfg.Dirs.State, "service")) }

func (f files) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}
func (f files) lifeLock() string            { return f.path("service.lock") }
func (f files) startLock() string           { return f.path("start.lock") }
func (f files) endpoint() string            { return f.path("endpoint.json") }
func (f files) log() string                 { return f.path("service.log") }
func (f files) login(role Role) string      { return f.path(string(role) + ".nk") }
func (f files) admission(key string) string { return f.path("logins", key+".json") }

// Endpoint describes a service. The file outlives the process, so that the
// next one can take the same port.
type Endpoint struct {
	Version int `json:"v"`
	PID     int `json:"pid"`
	// Birth tells this process from a later one with the same pid.
	Birth string `json:"birth"`
	// Ready is set once clients can connect.
	Ready bool `json:"ready"`
	// URL is the NATS that the service uses, without credentials.
	URL string `json:"natsUrl"`
	// Port is that of the embedded server.
	Port int `json:"port"`
	// Host and Pin are set when that is a team's, and so has TLS and may not be on loopback.
	Host string `json:"host,omitempty"`
	Pin  string `json:"pin,omitempty"`
	// Team is a digest of the team that it serves or belongs to.
	Team string `json:"team,omitempty"`
	// Follows is set if it keeps the policy bundle fresh.
	Follows bool `json:"follows,omitempty"`
	// HTTP is the address of health and metrics, if they are served.
	HTTP     string    `json:"http"`
	Build    Build     `json:"build"`
	Started  time.Time `json:"started"`
	OnDemand bool      `json:"onDemand"`
	// Node is the name under which it runs commands, if it does.
	Node string `json:"node,omitempty"`
	// Settings is a digest of the configuration that only a restart can change.
	Settings string `json:"settings"`
}

// Build identifies an executable well enough to say which of two is newer.
type Build struct {
	Version  string    `json:"version"`
	Modified time.Time `json:"modified"`
	// File is the device and inode. While it runs, a file can be touched but not rewritten.
	File string `json:"file,omitempty"`
}

func thisBuild() Build {
	build := Build{Version: buildinfo.Version()}
	if info, err := os.Stat(runningImage()); err == nil {
		stat := info.Sys().(*syscall.Stat_t)
		build.Modified, build.File = info.ModTime().UTC(), fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
	}
	return build
}

// newerThan goes by version, and by the age of the file where versions cannot tell.
func (b Build) newerThan(other Build) bool {
	if mine, theirs := release(b.Version), release(other.Version); mine != "" && theirs != "" && mine != theirs {
		return semver.Compare(mine, theirs) > 0
	}
	return (b.File == "" || b.File != other.File) && b.Modified.After(other.Modified)
}

// release returns the semantic version in a build's, or "". It drops what git
// describe adds, which would sort a later commit before its tag.
func release(version string) string {
	version = "v" + strings.TrimPrefix(strings.TrimSuffix(version, "-dirty"), "v")
	if parts := strings.Split(version, "-"); len(parts) > 2 && strings.HasPrefix(parts[len(parts)-1], "g") {
		version = strings.Join(parts[:len(parts)-2], "-")
	}
	if strings.Count(version, ".") < 2 { // a commit's hash may be all digits
		return ""
	}
	return semver.Canonical(version)
}

func settingsDigest(cfg *config.Config) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %d %q %t %d",
		fmt.Sprint(cfg.NATS), cfg.Service.Port, cfg.Service.HTTP, cfg.Service.Broker, cfg.Service.Idle)))
}

// outdated reports whether the caller should replace this service. One that
// was started by hand keeps its settings until its operator restarts it.
func (e *Endpoint) outdated(cfg *config.Config) bool {
	mine := thisBuild()
	return mine.newerThan(e.Build) || e.OnDemand && e.Settings != settingsDigest(cfg) && !e.Build.newerThan(mine)
}

// suits reports whether a caller should use this service as it is. It never ends
// a node, since the service that it would start in its place is none.
func (e *Endpoint) suits(cfg *config.Config) bool { return e.Node != "" || !e.outdated(cfg) }

func (f files) writeEndpoint(endpoint *Endpoint) error {
	data, err := json.Marshal(endpoint)
	if err != nil {
		return err
	}
	return statefile.Replace(f.endpoint(), append(data, '\n'), 0o600)
}

// readEndpoint gives the zero Endpoint for a file that is missing or damaged,
// as the next service writes it afresh.
func (f files) readEndpoint() (*Endpoint, error) {
	data, err := os.ReadFile(f.endpoint())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, statefile.Explain(err)
	}
	var endpoint Endpoint
	_ = json.Unmarshal(data, &endpoint)
	if endpoint.Version > formatVersion {
		return nil, fmt.Errorf("%s has version %d, and this build of guardexec reads version %d: upgrade it",
			f.endpoint(), endpoint.Version, formatVersion)
	}
	return &endpoint, nil
}

// occupied reports whether a service holds the lock.
func (f files) occupied() bool {
	file, err := os.Open(f.lifeLock())
	if err != nil {
		return false
	}
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); err != nil {
		return errors.Is(err, syscall.EWOULDBLOCK)
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // closing does it too, unless a fork shares the file
	return false
}

// ErrNotRunning reports that the service is needed and does not run.
var ErrNotRunning = errors.New("the guardexec service is not running")

// Running describes the service, or returns ErrNotRunning. It changes nothing.
func Running(cfg *config.Config) (*Endpoint, error) {
	files := filesOf(cfg)
	if !files.occupied() {
		return nil, ErrNotRunning
	}
	endpoint, err := files.readEndpoint()
	if err != nil {
		return nil, err
	}
	if !endpoint.Ready {
		return nil, ErrNotRunning
	}
	return endpoint, nil
}

// HasRun reports whether a service ever ran for this home. If not, the
// embedded NATS holds nothing.
func HasRun(cfg *config.Config) bool {
	_, err := os.Stat(filesOf(cfg).lifeLock())
	return err == nil
}

// LogPath is where a service that started by itself writes its log.
func LogPath(cfg *config.Config) string { return filesOf(cfg).log() }

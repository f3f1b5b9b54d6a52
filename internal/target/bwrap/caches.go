package bwrap

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/target/stage"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// cacheInside is where a command finds its workspace's caches. They are kept
// apart from the host's, which builds outside the sandbox trust.
const cacheInside = "/tmp/.cache"

func (s Config) cacheRoot() string {
	base := s.Env.Get("XDG_CACHE_HOME")
	if !filepath.IsAbs(base) {
		base = filepath.Join(s.Home, ".cache")
	}
	return filepath.Join(base, "guardexec", "sandbox")
}

// The files in cacheRoot that stand in for hidden ones.
const emptyFile, sealedFile = "empty", "sealed"

func (s Config) cacheDir() string {
	var workspace string
	if len(s.Workspace) > 0 {
		workspace = s.Workspace[0]
	}
	sum := sha256.Sum256([]byte(workspace))
	return filepath.Join(s.cacheRoot(), hex.EncodeToString(sum[:8]))
}

// makeCache returns the workspace's cache directory.
func (s Config) makeCache() (string, error) {
	cache := s.cacheDir()
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	for name, mode := range map[string]fs.FileMode{emptyFile: 0o644, sealedFile: 0} {
		if err := makeFileWithMode(filepath.Join(s.cacheRoot(), name), mode); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	return cache, nil
}

// Redirect points temp and the caches of build tools at writable places. Where
// a tool can, it still reads what the host has downloaded: Go, Maven, Gradle and an
// offline Cargo do. The others start empty, and download once.
func (s Config) Redirect(env environ.List) environ.List {
	env = env.With("TMPDIR", "/tmp").With("XDG_CACHE_HOME", cacheInside)
	for name := range strings.FieldsSeq(`GOCACHE GOMODCACHE npm_config_cache PNPM_HOME YARN_CACHE_FOLDER YARN_GLOBAL_FOLDER
		BUN_INSTALL_CACHE_DIR DENO_DIR PIP_CACHE_DIR UV_CACHE_DIR POETRY_CACHE_DIR GRADLE_USER_HOME COMPOSER_CACHE_DIR NUGET_PACKAGES CCACHE_DIR`) {
		env, _ = env.Without(func(other string) bool { return strings.EqualFold(other, name) })
		env = env.With(name, filepath.Join(cacheInside, strings.ToLower(name)))
	}
	if proxy := s.goProxy(); proxy != "" {
		env = env.With("GOPROXY", proxy)
	}
	env = env.With("MAVEN_OPTS", strings.TrimSpace(env.Get("MAVEN_OPTS")+" -Dmaven.repo.local="+cacheInside+"/maven"))
	if host := filepath.Join(s.Home, ".m2/repository"); exists(host) && !strings.Contains(host, " ") {
		env = env.With("MAVEN_OPTS", env.Get("MAVEN_OPTS")+" -Dmaven.repo.local.tail="+host)
	}
	if host := filepath.Join(cmp.Or(s.Env.Get("GRADLE_USER_HOME"), filepath.Join(s.Home, ".gradle")), "caches"); exists(host) {
		env = env.With("GRADLE_RO_DEP_CACHE", host)
	}
	if s.Network { // offline, cargo builds from the host's registry as it is
		env = env.With("CARGO_HOME", cacheInside+"/cargo")
	}
	return env
}

// goProxy puts the host's module cache, which is laid out as a proxy, in front
// of the usual ones. It is empty if there is no cache.
func (s Config) goProxy() string {
	saved := readGoSettings(filepath.Join(cmp.Or(s.Env.Get("XDG_CONFIG_HOME"), filepath.Join(s.Home, ".config")), "go/env"))
	setting := func(name, fallback string) string { return cmp.Or(s.Env.Get(name), saved.Get(name), fallback) }
	goPath, _, _ := strings.Cut(setting("GOPATH", filepath.Join(s.Home, "go")), ":")
	downloads := filepath.Join(setting("GOMODCACHE", filepath.Join(goPath, "pkg/mod")), "cache/download")
	if !exists(downloads) {
		return ""
	}
	return (&url.URL{Scheme: "file", Path: downloads}).String() + "," + setting("GOPROXY", cmp.Or(s.goDefaults().Get("GOPROXY"), "direct"))
}

// goDefaults returns the settings that come with the Go toolchain.
func (s Config) goDefaults() environ.List {
	root := s.Env.Get("GOROOT")
	if program, found := stage.FindProgram("go", s.Env.Get("PATH"), s.Workspace); found && root == "" {
		root = filepath.Dir(filepath.Dir(realpath.Of(program)))
	}
	if root == "" {
		return nil
	}
	return readGoSettings(filepath.Join(root, "go.env"))
}

func readGoSettings(path string) environ.List {
	text, _ := textfile.Read(path, 1<<20) // a missing file sets nothing
	return strings.Split(string(text), "\n")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

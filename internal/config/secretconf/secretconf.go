// Package secretconf applies the configuration to secrets: where each comes
// from, which programs it is bound to, and which may not be used at all.
package secretconf

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/secrets"
)

// Resolver returns the resolver for a configuration and the operator's environment.
func Resolver(settings *config.Config, env []string) secrets.Resolver {
	sources := map[string]secrets.Source{}
	for name, table := range settings.Secrets {
		sources[name] = secrets.Source{
			File: string(table.File), Variable: table.Env, Command: table.Command, Timeout: time.Duration(table.Timeout),
		}
	}
	return secrets.Resolver{Store: secrets.Store{Dir: settings.Dirs.SecretsDir()}, Sources: sources, Env: env, HelperDir: "/"}
}

// CheckName refuses a name that is malformed, that would load code or redirect
// a tool, or that stands for one of guardexec's own credentials.
func CheckName(settings *config.Config, name string) error {
	if err := secrets.CheckName(name); err != nil {
		return err
	}
	switch file := string(settings.Secrets[name].File); {
	case name == "GUARDEXEC" || strings.HasPrefix(name, "GUARDEXEC_"):
		return fmt.Errorf("%s cannot be a secret: names that start with GUARDEXEC are guardexec's own", name)
	case name == "PATH" || name == "PWD" || !policy.SecretNameAllowed(name):
		return fmt.Errorf("%s cannot be a secret: a variable of that name can load code or redirect a tool", name)
	case file != "" && isOwnCredential(settings, file):
		return fmt.Errorf("secret %s is refused: guardexec's own configuration uses %s", name, file)
	}
	return nil
}

func isOwnCredential(settings *config.Config, file string) bool {
	nats := settings.NATS
	own := []config.Path{nats.Key, settings.Approvals.Key}
	for _, login := range nats.Logins() {
		own = append(own, login.Creds, login.NKey)
	}
	// The state directory holds the keys that guardexec makes for itself.
	paths := append(config.Strings(own), settings.Dirs.State, settings.Dirs.SystemFile(), settings.Dirs.UserFile())
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		file = resolved
	}
	for ; file != filepath.Dir(file); file = filepath.Dir(file) {
		if slices.ContainsFunc(paths, func(path string) bool { return sameFile(path, file) }) {
			return true
		}
	}
	return false
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Programs maps each of names to the programs that may use it unasked.
func Programs(settings *config.Config, names []string) map[string][]string {
	return bindings(names, func(name string) []string { return settings.Secrets[name].Programs })
}

func bindings(names []string, of func(name string) []string) map[string][]string {
	bound := map[string][]string{}
	for _, name := range names {
		if list := of(name); len(list) > 0 {
			bound[name] = list
		}
	}
	return bound
}

// Feeds reports whether an operator's variable is the source of a secret, in
// which case no command may inherit it.
func Feeds(settings *config.Config, variable string) bool {
	for _, table := range settings.Secrets {
		if table.Env != "" && table.Env == variable {
			return true
		}
	}
	return false
}

// Files lists the files that hold secrets, which commands must leave alone.
func Files(settings *config.Config) []string {
	var files []string
	for _, table := range settings.Secrets {
		if table.File != "" {
			files = append(files, string(table.File))
		}
	}
	slices.Sort(files)
	return files
}
